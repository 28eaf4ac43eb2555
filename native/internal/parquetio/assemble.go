package parquetio

import (
	"bytes"
	"slices"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
)

var errBadNesting = corrupt("the levels of a nested column contradict each other")

// assemble builds a piece's column from the leaf upwards.
func (e *entries) assemble(arena *offheap.Arena, leaf *node) (*columnar.Column, error) {
	if leaf.lists > 0 && !e.levelsAgree(leaf) {
		return nil, errBadNesting
	}
	column := e.outline(arena, leaf)
	if err := e.placeValues(arena, leaf, column); err != nil {
		return nil, err
	}
	for n := leaf.parent; n.parent != nil; n = n.parent {
		parent := e.outline(arena, n)
		parent.Children = []*columnar.Column{column}
		if n.typ.Kind != schema.Struct {
			parent.Offsets = e.listOffsets(arena, n, parent.Len)
		}
		column = parent
	}
	return column, nil
}

// levelsAgree reports whether every entry that continues a list is in it, as is the entry before.
func (e *entries) levelsAgree(leaf *node) bool {
	var inList [256]byte // the definition level of an element, by repetition level
	for n := leaf; n != nil; n = n.parent {
		inList[n.lists] = n.slot
	}
	defs := e.defs.bytes[:len(e.reps.bytes)]
	shortfall, last := 0, 0
	for i, rep := range e.reps.bytes {
		def, need := int(defs[i]), int(inList[rep])
		shortfall |= (def - need) | (last - need)
		last = def
	}
	return shortfall >= 0
}

// atLeast is 1 if a >= b and otherwise 0, without a branch.
func atLeast(a, b byte) int { return int(uint(int(b)-int(a)-1) >> 63) }

// outline returns a field's column with its length and validity.
func (e *entries) outline(arena *offheap.Arena, n *node) *columnar.Column {
	c := &columnar.Column{Type: n.typ, Len: e.count}
	defs, reps := e.defs.bytes, e.reps.bytes
	switch {
	case len(reps) > 0:
		valid, rows := arena.Bytes(e.count+1), 0
		slot, present, lists := n.slot, n.present, n.lists
		for i, def := range defs[:len(reps)] {
			valid[rows] = byte(atLeast(def, present))
			rows += atLeast(def, slot) & atLeast(lists, reps[i])
		}
		c.Len, c.Valid = rows, valid[:rows]
	case n.present == 0 || e.values.count == e.count:
	case n.present == 1 && n.children == nil:
		c.Valid = e.defs.keepIn(arena)
	default:
		c.Valid = arena.Bytes(e.count)
		for i, def := range defs {
			c.Valid[i] = byte(atLeast(def, n.present))
		}
	}
	if bytes.IndexByte(c.Valid, 0) < 0 {
		c.Valid = nil
	}
	return c
}

func (e *entries) listOffsets(arena *offheap.Arena, list *node, rows int) []int32 {
	offsets := offheap.Make[int32](arena, rows+1)
	outer, inner := list.levels, list.inList()
	defs := e.defs.bytes[:len(e.reps.bytes)]
	row, elements := 0, 0
	for i, rep := range e.reps.bytes {
		offsets[row] = int32(elements) // stays only if this entry starts the row
		row += atLeast(defs[i], outer.slot) & atLeast(outer.lists, rep)
		elements += atLeast(defs[i], inner.slot) & atLeast(inner.lists, rep)
	}
	offsets[rows] = int32(elements)
	return offsets
}

// placeValues converts the values and spreads them over the column's rows that are not NULL.
func (e *entries) placeValues(arena *offheap.Arena, leaf *node, c *columnar.Column) error {
	v, width := &e.values, leaf.typ.Width()
	if leaf.typ.IsBytes() {
		if c.Valid != nil {
			v.offsets.extend(4 * (c.Len - v.count))
			spreadOffsets(offheap.Cast[int32](v.offsets.bytes), c.Valid, v.count)
		}
		c.Data, c.Offsets = v.data.keepIn(arena), offheap.Cast[int32](v.offsets.keepIn(arena))
		c.Stride = columnar.StrideOf(c.Offsets)
		return nil
	}
	dense := v.data.bytes
	switch {
	case leaf.converts():
		c.Data = arena.Bytes(c.Len * width)
		dense = c.Data[:v.count*width]
		if err := leaf.fromPhysical(dense, v.data.bytes, offheap.Cast[int32](v.offsets.bytes)); err != nil {
			return err
		}
	case c.Valid == nil:
		c.Data = v.data.keepIn(arena)
	default:
		c.Data = arena.Bytes(c.Len * width)
	}
	if c.Valid != nil {
		spread(c.Data, dense, c.Valid, width)
	}
	return nil
}

// spreadOffsets turns the offsets of count values into those of all rows, in place.
func spreadOffsets(offsets []int32, valid []byte, count int) {
	ends := offsets[1:][:len(valid)]
	for i, ok := range slices.Backward(valid) {
		ends[i] = offsets[count]
		count -= int(ok)
	}
}

// spread moves dense values to their rows, last first so that dst may start where dense does. It
// zeroes NULLs, which would otherwise show the host what the memory held before.
func spread(dst, dense, valid []byte, width int) {
	switch {
	case len(dense) == 0:
		clear(dst)
	case width == 1:
		spreadWords[uint8](dst, dense, valid)
	case width == 2:
		spreadWords[uint16](dst, dense, valid)
	case width == 4:
		spreadWords[uint32](dst, dense, valid)
	case width == 8:
		spreadWords[uint64](dst, dense, valid)
	default:
		for i, ok := range slices.Backward(valid) {
			if row := dst[i*width:][:width]; ok == 0 {
				clear(row)
			} else {
				copy(row, dense[len(dense)-width:])
				dense = dense[:len(dense)-width]
			}
		}
	}
}

func spreadWords[T uint8 | uint16 | uint32 | uint64](dst, dense, valid []byte) {
	to, from := offheap.Cast[T](dst)[:len(valid)], offheap.Cast[T](dense)
	next := len(from)
	from = from[:next+1] // a NULL after the last value reads the slack
	for i, ok := range slices.Backward(valid) {
		next -= int(ok)
		to[i] = from[next] * T(ok)
	}
}

// join makes a field's column from the same rows of the pieces of its leaves.
func join(arena *offheap.Arena, n *node, parts []*columnar.Column) (*columnar.Column, error) {
	first := parts[0]
	if n.children == nil {
		return first, nil
	}
	out := &columnar.Column{Type: n.typ, Len: first.Len, Valid: first.Valid, Offsets: first.Offsets}
	if first.Offsets != nil && first.Offsets[0] != 0 {
		out.Offsets = offheap.Make[int32](arena, len(first.Offsets))
		for i, offset := range first.Offsets {
			out.Offsets[i] = offset - first.Offsets[0]
		}
	}
	inner := make([]*columnar.Column, len(parts))
	for i, part := range parts {
		if i > 0 && !sameShape(out, part) {
			return nil, errBadNesting
		}
		if inner[i] = part.Children[0]; part.Offsets != nil {
			inner[i] = inner[i].Slice(int(part.Offsets[0]), int(part.Offsets[part.Len]))
		}
	}
	for _, child := range n.children {
		column, err := join(arena, child, inner[:len(child.leaves)])
		if err != nil {
			return nil, err
		}
		out.Children, inner = append(out.Children, column), inner[len(child.leaves):]
	}
	if n.typ.Kind == schema.Map && out.Children[0].NullCount() > 0 {
		return nil, corrupt("a map has a NULL key")
	}
	return out, nil
}

// sameShape compares the validity and the list lengths of two columns. Those of a start at 0.
func sameShape(a, b *columnar.Column) bool {
	for i, offset := range a.Offsets {
		if b.Offsets[i]-b.Offsets[0] != offset {
			return false
		}
	}
	return bytes.Equal(a.Valid, b.Valid) || a.NullCount() == 0 && b.NullCount() == 0
}
