package columnar

import (
	"bytes"
	"runtime"
	"sync"

	"lakeio/native/internal/offheap"
	"lakeio/native/internal/parallel"
	"lakeio/native/internal/schema"
)

// Pick names one row of one of several sources.
type Pick struct{ Source, Row uint32 }

// Gather copies the picked rows of one or more columns of a type into the arena.
func Gather(arena *offheap.Arena, sources []*Column, picks []Pick) (*Column, error) {
	out := &Column{Type: sources[0].Type, Len: len(picks)}
	if anyValidity(sources) {
		out.Valid = gatherValid(arena, sources, picks)
	}
	var err error
	switch out.Type.Kind {
	case schema.String, schema.Binary:
		err = gatherBytes(arena, out, sources, picks)
	case schema.List, schema.Map:
		scratch := arena.Sibling()
		defer scratch.Release()
		out.Offsets = offheap.Make[int32](arena, len(picks)+1)
		if picks, err = gatherRanges(scratch, out, sources, picks); err == nil {
			err = gatherChildren(arena, out, sources, picks)
		}
	case schema.Struct:
		err = gatherChildren(arena, out, sources, picks)
	default:
		gatherFixed(arena, out, sources, picks)
	}
	return out, err
}

// Permute is Gather for all the rows of one column, in any order. It first reads the column from front
// to back, which fills the cache far more quickly than the gather's own misses would.
func Permute(arena *offheap.Arena, c *Column, picks []Pick) (*Column, error) {
	runtime.KeepAlive(touch(c))
	return Gather(arena, []*Column{c}, picks)
}

// touch reads a byte of each line of the cache that the rows of a flat column take.
func touch(c *Column) (sum byte) {
	const line = 64
	data := c.Data
	if c.Type.IsBytes() {
		data = data[c.Offsets[0]:c.Offsets[c.Len]]
	}
	for _, buffer := range [...][]byte{data, offheap.Cast[byte](c.Offsets), c.Valid} {
		for at := 0; at < len(buffer); at += line {
			sum += buffer[at]
		}
	}
	return sum
}

// GatherBatch gathers every column, on the idle threads of the pool. sources[c] lists the sources
// of column c.
func GatherBatch(budget *offheap.Budget, pool *parallel.Pool, sources [][]*Column, picks []Pick) (*Batch, error) {
	return Build(budget, pool, len(picks), len(sources), func(arena *offheap.Arena, c int) (*Column, error) {
		return Gather(arena, sources[c], picks)
	})
}

// Build makes a batch in a new arena, one column at a time, on the idle threads of the pool.
func Build(
	budget *offheap.Budget, pool *parallel.Pool, rows, columns int,
	column func(arena *offheap.Arena, c int) (*Column, error),
) (*Batch, error) {
	out := &Batch{Len: rows, Columns: make([]*Column, columns), Arena: budget.NewArena()}
	err := pool.ForRows(rows, columns, func(c int) (err error) {
		out.Columns[c], err = column(out.Arena, c)
		return err
	})
	if err != nil {
		out.Release()
		return nil, err
	}
	return out, nil
}

// Transpose lists, for each of the first n columns, that column of every batch.
func Transpose(batches []*Batch, n int) [][]*Column {
	sources := make([][]*Column, n)
	for c := range sources {
		sources[c] = make([]*Column, len(batches))
		for i, b := range batches {
			sources[c][i] = b.Columns[c]
		}
	}
	return sources
}

// ones stands in for the validity of a source that has none.
var ones = sync.OnceValue(func() []byte {
	b := make([]byte, 1<<16)
	Fill(b, 1)
	return b
})

func gatherValid(arena *offheap.Arena, sources []*Column, picks []Pick) []byte {
	tables := make([][]byte, len(sources))
	filled := ones()
	for i, s := range sources {
		if tables[i] = s.Valid; s.Valid == nil {
			if s.Len > len(filled) {
				filled = arena.Bytes(s.Len)
				Fill(filled, 1)
			}
			tables[i] = filled
		}
	}
	valid := arena.Bytes(len(picks))
	pickValues(valid, tables, picks)
	return valid
}

func gatherFixed(arena *offheap.Arena, out *Column, sources []*Column, picks []Pick) {
	width := out.Type.Width()
	out.Data = arena.Bytes(len(picks) * width)
	switch width {
	case 1:
		gatherAs[uint8](out, sources, picks)
	case 2:
		gatherAs[uint16](out, sources, picks)
	case 4:
		gatherAs[uint32](out, sources, picks)
	case 8:
		gatherAs[uint64](out, sources, picks)
	case 16:
		gatherAs[[16]byte](out, sources, picks)
	default:
		for i, p := range picks {
			copy(out.Data[i*width:], sources[p.Source].Data[int(p.Row)*width:][:width])
		}
	}
}

func gatherAs[T any](out *Column, sources []*Column, picks []Pick) {
	pickValues(Values[T](out), Tables[T](sources), picks)
}

// Tables views each of the fixed-width columns as values of T.
func Tables[T any](columns []*Column) [][]T {
	tables := make([][]T, len(columns))
	for i, c := range columns {
		tables[i] = Values[T](c)
	}
	return tables
}

func pickValues[T any](out []T, tables [][]T, picks []Pick) {
	out = out[:len(picks)]
	for i, p := range picks {
		out[i] = tables[p.Source][p.Row]
	}
}

// gatherRanges fills in the offsets of a list or a map, and returns the picks of its children.
func gatherRanges(scratch *offheap.Arena, out *Column, sources []*Column, picks []Pick) ([]Pick, error) {
	starts := offheap.Make[int32](scratch, len(picks))
	out.Offsets[0] = 0
	total, _ := locate(out.Offsets, starts, sources, picks)
	if total > maxOffset {
		return nil, ErrTooLarge
	}
	// Each list gets four picks whatever its length, which spares short ones a branch that is hard
	// to predict. The next list overwrites the excess.
	inner := offheap.Make[Pick](scratch, total+4)
	for i, p := range picks {
		row, at, end := uint32(starts[i]), int(out.Offsets[i]), int(out.Offsets[i+1])
		for more := true; more; more = at < end {
			four := (*[4]Pick)(inner[at:])
			four[0], four[1], four[2], four[3] = Pick{p.Source, row}, Pick{p.Source, row + 1}, Pick{p.Source, row + 2}, Pick{p.Source, row + 3}
			row, at = row+4, at+4
		}
	}
	return inner[:total], nil
}

func gatherChildren(arena *offheap.Arena, out *Column, sources []*Column, picks []Pick) error {
	children := make([]*Column, len(sources))
	for i := range out.Type.Fields {
		for j, s := range sources {
			children[j] = s.Children[i]
		}
		child, err := Gather(arena, children, picks)
		if err != nil {
			return err
		}
		out.Children = append(out.Children, child)
	}
	return nil
}

// Selected appends a pick from source 0 for each row whose mask is 1. The others must be 0.
func Selected(picks []Pick, mask []byte) []Pick {
	n := len(picks)
	picks = append(picks, make([]Pick, len(mask))...)
	for row, keep := range mask {
		picks[n] = Pick{Row: uint32(row)}
		n += int(keep)
	}
	return picks[:n]
}

// Mask returns the column with NULL wherever keep is 0. The other bytes of keep must be 1.
func Mask(arena *offheap.Arena, c *Column, keep []byte) (*Column, error) {
	if bytes.IndexByte(keep, 0) < 0 {
		return c, nil
	}
	picks := make([]Pick, len(keep))
	for row, kept := range keep {
		picks[row] = Pick{Source: uint32(1 - kept), Row: uint32(row) * uint32(kept)}
	}
	return Gather(arena, []*Column{c, Nulls(arena, c.Type, 1)}, picks)
}

// Filter returns the rows whose mask is 1, in the first n columns, or nil if there are none. The
// result has a reference of its own.
func Filter(budget *offheap.Budget, pool *parallel.Pool, b *Batch, n int, mask []byte) (*Batch, error) {
	switch bytes.Count(mask, []byte{1}) {
	case 0:
		return nil, nil
	case b.Len:
		b.Arena.Retain()
		return &Batch{Len: b.Len, Columns: b.Columns[:n:n], Arena: b.Arena}, nil
	default:
		return GatherBatch(budget, pool, Transpose([]*Batch{b}, n), Selected(nil, mask))
	}
}

// Repeat returns the first row of a column n times.
func Repeat(arena *offheap.Arena, c *Column, n int) (*Column, error) {
	return Gather(arena, []*Column{c}, make([]Pick, n))
}
