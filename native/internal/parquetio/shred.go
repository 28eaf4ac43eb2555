package parquetio

import (
	"bytes"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
)

var errNullNotEmpty = errs.New(errs.Internal, "this is a bug in lakeio; please report it: a NULL has contents")

// shredded is a field's column, with an entry for each of its rows and for each list above it that
// is NULL or empty.
type shredded struct {
	column *columnar.Column
	count  int
	reps   []byte // nil outside lists
	defs   []byte // nil if every entry has the field's highest level
}

// shred walks from a stripe's top-level columns down to a field.
func shred(arena *offheap.Arena, n *node, columns []*columnar.Column) (s shredded, err error) {
	if n.parent.parent == nil {
		s = shredded{column: columns[n.index], count: columns[n.index].Len}
	} else {
		if s, err = shred(arena, n.parent, columns); err != nil {
			return s, err
		}
		if parent := s.column; parent.Offsets == nil {
			s.column = parent.Children[n.index]
		} else {
			if err := s.expand(arena, n.parent); err != nil {
				return s, err
			}
			s.column = parent.Children[n.index].Slice(int(parent.Offsets[0]), int(parent.Offsets[parent.Len]))
		}
	}
	return s, s.define(arena, n)
}

// define raises the level of the entries in which the field is not NULL.
func (s *shredded) define(arena *offheap.Arena, n *node) error {
	above, valid := n.present, s.column.Valid // above is the level at which the parent is not NULL
	if n.optional() {
		above--
	}
	if bytes.IndexByte(valid, 0) < 0 {
		valid = nil
	}
	switch {
	case valid == nil && (s.defs == nil || !n.optional()):
	case valid == nil:
		defs := arena.Bytes(s.count)
		for i, def := range s.defs {
			defs[i] = def + byte(atLeast(def, above))
		}
		s.defs = defs
	case s.defs == nil && n.optional() && above == 0:
		s.defs = valid
	default:
		from, defs := s.levels(arena, above), arena.Bytes(s.count)
		step, row, nulls := n.present-above, 0, byte(0)
		for i, def := range from {
			live, ok := byte(atLeast(def, above)), valid[min(row, len(valid)-1)]
			defs[i] = def + live&ok&step
			nulls |= live &^ ok
			row += atLeast(def, n.slot)
		}
		if s.defs = defs; nulls != 0 && !n.optional() {
			return columnar.ErrNull(n.path())
		}
	}
	return nil
}

// levels returns the definition levels written out, given the highest.
func (s *shredded) levels(arena *offheap.Arena, highest byte) []byte {
	if s.defs == nil {
		s.defs = arena.Bytes(s.count)
		columnar.Fill(s.defs, highest)
	}
	return s.defs
}

// expand replaces the entry of each list that has elements by one for each element.
func (s *shredded) expand(arena *offheap.Arena, list *node) error {
	offsets, inner := s.column.Offsets, list.inList()
	most := s.count + int(offsets[len(offsets)-1]-offsets[0])
	defs, reps := arena.Bytes(most), arena.Bytes(most)
	columnar.Fill(defs, inner.present)
	columnar.Fill(reps, inner.lists)
	if s.reps == nil {
		s.reps = arena.Zeroed(s.count)
	}
	at := 0
	for i, def := range s.levels(arena, list.present) {
		length := 0
		if def >= list.slot {
			length, offsets = int(offsets[1]-offsets[0]), offsets[1:]
		}
		reps[at] = s.reps[i]
		if length == 0 {
			defs[at], length = def, 1
		} else if def < list.present {
			return errNullNotEmpty
		}
		at += length
	}
	s.count, s.defs, s.reps = at, defs[:at], reps[:at]
	return nil
}

// dense returns a leaf's values without the NULLs.
func (s *shredded) dense(arena *offheap.Arena, leaf *node) (*columnar.Column, error) {
	c := s.column
	out := &columnar.Column{Type: c.Type, Len: c.Len, Offsets: c.Offsets, Stride: c.Stride, Data: c.Data}
	if s.defs != nil {
		out.Len = bytes.Count(s.defs, []byte{leaf.present})
	}
	width := c.Type.Width()
	switch {
	case out.Len != c.Len-c.NullCount() || c.Type.Kind == schema.Null && out.Len > 0:
		return nil, errNullNotEmpty
	case out.Len == c.Len && c.Offsets == nil:
		out.Data = c.Data[:c.Len*width]
	case out.Len == c.Len:
	case c.Offsets != nil:
		out.Offsets = offheap.Make[int32](arena, out.Len+2)
		if !packOffsets(out.Offsets, c.Offsets, c.Valid) {
			return nil, errNullNotEmpty
		}
		out.Offsets = out.Offsets[:out.Len+1]
	default:
		out.Data = arena.Bytes(out.Len * width)
		pack(out.Data, c.Data, c.Valid, width)
	}
	return out, nil
}

// packOffsets leaves out the offsets of NULLs, and reports whether those were all empty. dst has
// room for one more.
func packOffsets(dst, offsets []int32, valid []byte) bool {
	dst[0] = offsets[0]
	next, last, stray := 1, offsets[0], int32(0)
	for i, end := range offsets[1:][:len(valid)] {
		dst[next] = end
		next += int(valid[i])
		stray |= (end - last) & (int32(valid[i]) - 1)
		last = end
	}
	return stray == 0
}

// pack is the inverse of spread.
func pack(dst, src, valid []byte, width int) {
	switch width {
	case 1:
		packWords[uint8](dst, src, valid)
	case 2:
		packWords[uint16](dst, src, valid)
	case 4:
		packWords[uint32](dst, src, valid)
	case 8:
		packWords[uint64](dst, src, valid)
	case 16:
		packWords[columnar.Int128](dst, src, valid)
	default:
		for i, ok := range valid {
			if ok == 1 {
				dst = dst[copy(dst, src[i*width:][:width]):]
			}
		}
	}
}

func packWords[T any](dst, src, valid []byte) {
	to := offheap.Cast[T](dst)
	to = to[:len(to)+1] // a NULL after the last value lands in the slack
	next := 0
	for i, v := range offheap.Cast[T](src)[:len(valid)] {
		to[next] = v
		next += int(valid[i])
	}
}
