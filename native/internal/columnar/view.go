package columnar

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"lakeio/native/internal/errs"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
)

// viewer turns any of Arrow's layouts into a Column of the type that schema.FromArrow gives it.
// The plain layouts are checked but not copied.
type viewer struct {
	arena *offheap.Arena
	path  string
}

func (v viewer) malformed(cause string) error {
	return errs.New(errs.InvalidInput, "column %q is not a valid Arrow array: %s", v.path, cause)
}

// view returns n rows of data from row first. Rows whose parent is 0 become NULL.
func (v viewer) view(data arrow.ArrayData, t *schema.Type, first, n int, parent []byte) (*Column, error) {
	if first+n > data.Len() {
		return nil, v.malformed("it is shorter than its parent says")
	}
	if n == 0 || t.Kind == schema.Null {
		return Nulls(v.arena, t, n), nil
	}
	layout := data.DataType()
	if extension, ok := layout.(arrow.ExtensionType); ok {
		layout = extension.StorageType()
	}
	first += data.Offset()
	out := &Column{Type: t, Len: n, Valid: v.validity(data, first, n, parent)}
	switch layout := layout.(type) {
	case *arrow.DictionaryType:
		return v.dictionary(out, data, layout, first)
	case *arrow.RunEndEncodedType:
		return v.runs(out, data, first)
	case *arrow.BooleanType:
		out.Data = unpackBits(v.arena, buffer[byte](data, 1), first, n)
		return out, nil
	case *arrow.StringViewType, *arrow.BinaryViewType:
		return out, v.stringViews(out, data, first)
	case *arrow.StructType:
		return out, v.children(out, data.Children(), first, n, out.Valid)
	case arrow.FixedWidthDataType:
		return v.fixed(out, buffer[byte](data, 1)[first*layout.Bytes():][:n*layout.Bytes()], layout)
	case *arrow.LargeStringType, *arrow.LargeBinaryType, *arrow.LargeListType:
		return ranges(v, out, data, buffer[int64](data, 1)[first:][:n+1])
	case *arrow.FixedSizeListType:
		offsets := offheap.Make[int64](v.arena, n+1)
		for i := range offsets {
			offsets[i] = int64(first+i) * int64(layout.Len())
		}
		return ranges(v, out, data, offsets)
	case *arrow.ListViewType:
		return listViews(v, out, data, buffer[int32](data, 1)[first:], buffer[int32](data, 2)[first:])
	case *arrow.LargeListViewType:
		return listViews(v, out, data, buffer[int64](data, 1)[first:], buffer[int64](data, 2)[first:])
	default:
		return ranges(v, out, data, buffer[int32](data, 1)[first:][:n+1])
	}
}

func buffer[T any](data arrow.ArrayData, i int) []T {
	b := data.Buffers()[i]
	if b == nil {
		return nil
	}
	// The memory after the buffer is not ours to read.
	return offheap.Cast[T](b.Bytes()[:b.Len():b.Len()])
}

func (v viewer) validity(data arrow.ArrayData, first, n int, parent []byte) []byte {
	if data.NullN() == 0 || len(data.Buffers()) == 0 || len(buffer[byte](data, 0)) == 0 {
		return parent
	}
	valid := unpackBits(v.arena, buffer[byte](data, 0), first, n)
	for i, present := range parent {
		valid[i] &= present
	}
	if bytes.IndexByte(valid, 0) < 0 {
		return nil
	}
	return valid
}

func (v viewer) children(out *Column, children []arrow.ArrayData, first, n int, parent []byte) error {
	for i, f := range out.Type.Fields {
		child, err := viewer{v.arena, schema.Path(v.path, f.Name)}.view(children[i], f.Type, first, n, parent)
		if err != nil {
			return err
		}
		out.Children = append(out.Children, child)
	}
	return nil
}

// ranges views strings, binaries, lists and maps, with offsets that start at 0.
func ranges[T int32 | int64](v viewer, out *Column, data arrow.ArrayData, offsets []T) (*Column, error) {
	first, last := offsets[0], offsets[out.Len]
	out.Offsets = offheap.Make[int32](v.arena, len(offsets))
	switch {
	case !shiftOffsets(out.Offsets, offsets, -first):
		return nil, v.malformed("its offsets decrease")
	case last-first > maxOffset:
		return nil, ErrTooLarge
	case out.Type.IsBytes():
		all := buffer[byte](data, 2)
		if int(last) > len(all) {
			return nil, v.malformed("its offsets pass the end of its data")
		}
		out.Data = all[first:last]
		return v.emptyNulls(out)
	}
	children, from := data.Children(), int(first)
	if out.Type.Kind == schema.Map {
		children, from = children[0].Children(), from+children[0].Offset()
	}
	if err := v.children(out, children, from, int(last-first), nil); err != nil {
		return nil, err
	}
	return v.emptyNulls(out)
}

// emptyNulls drops the bytes or elements that Arrow allows under a NULL.
func (v viewer) emptyNulls(c *Column) (*Column, error) {
	var hidden int32
	for i, valid := range c.Valid {
		hidden |= (c.Offsets[i+1] - c.Offsets[i]) & (int32(valid) - 1)
	}
	if hidden == 0 {
		return c, nil
	}
	return v.take(c, c, func(i int) int { return i })
}

// take gathers values[row(i)] for each row i of like that is not NULL.
func (v viewer) take(like, values *Column, row func(i int) int) (*Column, error) {
	picks := offheap.Make[Pick](v.arena, like.Len)
	sources := []*Column{values}
	if like.Valid != nil {
		sources = append(sources, Nulls(v.arena, like.Type, 1))
	}
	for i := range picks {
		if like.IsNull(i) {
			picks[i] = Pick{Source: 1}
			continue
		}
		at := row(i)
		if at < 0 || at >= values.Len {
			return nil, v.malformed("an index is out of range")
		}
		picks[i] = Pick{Row: uint32(at)}
	}
	return Gather(v.arena, sources, picks)
}

func (v viewer) dictionary(like *Column, data arrow.ArrayData, t *arrow.DictionaryType, first int) (*Column, error) {
	indexes := v.integers(buffer[byte](data, 1), t.IndexType, first, like.Len)
	// Only the entries in use are viewed, which keeps a slice of a large dictionary cheap.
	low, high := int64(math.MaxInt64), int64(-1)
	for i, index := range indexes {
		if !like.IsNull(i) {
			low, high = min(low, index), max(high, index)
		}
	}
	switch {
	case low < 0 || high >= int64(data.Dictionary().Len()):
		return nil, v.malformed("an index is out of range")
	case high < 0:
		return Nulls(v.arena, like.Type, like.Len), nil
	}
	values, err := v.view(data.Dictionary(), like.Type, int(low), int(high-low+1), nil)
	if err != nil {
		return nil, err
	}
	return v.take(like, values, func(i int) int { return int(indexes[i] - low) })
}

func (v viewer) runs(like *Column, data arrow.ArrayData, first int) (*Column, error) {
	endData, valueData := data.Children()[0], data.Children()[1]
	ends := v.integers(buffer[byte](endData, 1), endData.DataType(), endData.Offset(), endData.Len())
	values, err := v.view(valueData, like.Type, 0, len(ends), nil)
	if err != nil {
		return nil, err
	}
	run := 0
	return v.take(like, values, func(i int) int {
		for run < len(ends) && ends[run] <= int64(first+i) {
			run++
		}
		return run
	})
}

// integers widens n dictionary indexes or run ends.
func (v viewer) integers(data []byte, t arrow.DataType, first, n int) []int64 {
	width := t.Layout().Buffers[1].ByteWidth
	return widen(v.arena, data[first*width:][:n*width], width, arrow.IsUnsignedInteger(t.ID()))
}

func (v viewer) stringViews(out *Column, data arrow.ArrayData, first int) error {
	const inline = 12
	views := buffer[[16]byte](data, 1)[first:][:out.Len]
	out.Offsets = offheap.Make[int32](v.arena, out.Len+1)
	out.Offsets[0] = 0
	total := 0
	for i := range views {
		if !out.IsNull(i) {
			total += int(binary.LittleEndian.Uint32(views[i][:]))
		}
		out.Offsets[i+1] = int32(total)
	}
	if total > maxOffset {
		return ErrTooLarge
	}
	buffers := make([][]byte, len(data.Buffers())-2)
	for i := range buffers {
		buffers[i] = buffer[byte](data, i+2)
	}
	out.Data = v.arena.Bytes(total)
	for i := range views {
		start, n := int(out.Offsets[i]), int(out.Offsets[i+1]-out.Offsets[i])
		if n <= inline {
			*(*[inline]byte)(out.Data[start : start+inline]) = [inline]byte(views[i][4:])
			continue
		}
		index, offset := int(binary.LittleEndian.Uint32(views[i][8:])), int(binary.LittleEndian.Uint32(views[i][12:]))
		if index >= len(buffers) || offset+n > len(buffers[index]) {
			return v.malformed("a view points outside its buffers")
		}
		copy(out.Data[start:start+n], buffers[index][offset:])
	}
	return nil
}

func listViews[T int32 | int64](v viewer, out *Column, data arrow.ArrayData, starts, sizes []T) (*Column, error) {
	all := data.Children()[0].Len()
	if err := v.children(out, data.Children(), 0, all, nil); err != nil {
		return nil, err
	}
	out.Offsets = offheap.Make[int32](v.arena, out.Len+1)
	out.Offsets[0] = 0
	var picks []Pick
	for i := range out.Len {
		if !out.IsNull(i) {
			start, size := int(starts[i]), int(sizes[i])
			if start < 0 || size < 0 || size > all-start {
				return nil, v.malformed("a view points outside its elements")
			}
			if len(picks)+size > maxOffset {
				return nil, ErrTooLarge
			}
			for row := range size {
				picks = append(picks, Pick{Row: uint32(start + row)})
			}
		}
		out.Offsets[i+1] = int32(len(picks))
	}
	elements, err := Gather(v.arena, out.Children, picks)
	out.Children[0] = elements
	return out, err
}

// fixed views fixed-width values, and converts those whose unit or width a Column does not have.
func (v viewer) fixed(out *Column, data []byte, layout arrow.FixedWidthDataType) (*Column, error) {
	c := caster(v)
	inSeconds := false
	if temporal, ok := layout.(arrow.TemporalWithUnit); ok {
		inSeconds = temporal.TimeUnit() == arrow.Second
	}
	switch {
	case inSeconds:
		return c.rescale(out, widen(v.arena, data, layout.Bytes(), false), 1000, 1)
	case layout.ID() == arrow.DATE64:
		return c.rescale(out, offheap.Cast[int64](data), 1, 1000*secondsPerDay)
	case layout.ID() == arrow.DECIMAL256:
		out.Data = v.arena.Bytes(out.Len * 16)
		narrow := Values[Int128](out)
		for i, words := range offheap.Cast[[4]int64](data) {
			narrow[i] = Int128{uint64(words[0]), words[1]}
			if sign := words[1] >> 63; (words[2] != sign || words[3] != sign) && !out.IsNull(i) {
				return nil, c.changed(out.Type, "has over 38 digits")
			}
		}
	case out.Type.Kind == schema.Decimal && layout.Bytes() < 16:
		out.Data = offheap.Cast[byte](widen128(v.arena, widen(v.arena, data, layout.Bytes(), false)))
	default:
		out.Data = data
	}
	return out, nil
}
