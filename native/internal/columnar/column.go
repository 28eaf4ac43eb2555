// Package columnar holds rows as columns in off-heap memory, and slices, copies and gathers them.
//
// The layout is Arrow's with one change: validity and booleans take a byte for each value, not a
// bit. Slices then need no offset, gathers need no bit arithmetic, and the validity of a flat
// column is its Parquet definition levels. Bits are packed once, on the way out.
package columnar

import (
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
)

// Column is Len values of one type. It does not own its memory, and is never changed once shared.
//
// A NULL string, binary, list or map is empty. Under a NULL struct every member is NULL, even one
// that is not nullable. The bytes of a NULL of fixed width mean nothing.
type Column struct {
	Type *schema.Type
	Len  int

	// Valid holds 1 for a value and 0 for a NULL. It may be nil if there is no NULL.
	Valid []byte

	// Offsets has Len+1 positions in Data (String, Binary) or in the children (List, Map). The
	// first need not be 0.
	Offsets []int32

	// Stride, if not 0, is the length of every string or binary, as with most keys. It may be 0 even so.
	Stride int

	// Data holds the bytes of strings and binaries, or Len values of Type.Width() bytes, little
	// endian. A Bool is 0 or 1, and a Decimal is a 128-bit two's complement integer.
	Data []byte

	// Children match Type.Fields. Those of a Struct have Len values each.
	Children []*Column
}

// Values views the data of a fixed-width column as values of T, which must have its width.
func Values[T any](c *Column) []T { return offheap.Cast[T](c.Data) }

// IsNull reports whether row i is NULL.
func (c *Column) IsNull(i int) bool { return c.Valid != nil && c.Valid[i] == 0 }

// Value returns the bytes of row i of a column that is not nested.
func (c *Column) Value(i int) []byte {
	if c.Offsets != nil {
		return c.Data[c.Offsets[i]:c.Offsets[i+1]]
	}
	width := c.Type.Width()
	return c.Data[i*width : (i+1)*width]
}

// Slice returns rows [from, to), over the same memory.
func (c *Column) Slice(from, to int) *Column {
	if from == 0 && to == c.Len {
		return c
	}
	out := *c
	out.Len = to - from
	if c.Valid != nil {
		out.Valid = c.Valid[from:to]
	}
	switch {
	case c.Offsets != nil:
		out.Offsets = c.Offsets[from : to+1]
	case c.Type.Kind == schema.Struct:
		out.Children = make([]*Column, len(c.Children))
		for i, child := range c.Children {
			out.Children[i] = child.Slice(from, to)
		}
	default:
		width := c.Type.Width()
		out.Data = c.Data[from*width : to*width]
	}
	return &out
}

// Size returns the bytes that rows [from, to) take in memory.
func (c *Column) Size(from, to int) int {
	size := (to - from) * c.Type.Width()
	if c.Valid != nil {
		size += to - from
	}
	if c.Offsets != nil {
		size += 4 * (to - from)
		from, to = int(c.Offsets[from]), int(c.Offsets[to])
		if c.Type.IsBytes() {
			size += to - from
		}
	}
	for _, child := range c.Children {
		size += child.Size(from, to)
	}
	return size
}

// Nulls returns a column of n NULLs.
func Nulls(arena *offheap.Arena, t *schema.Type, n int) *Column {
	out := &Column{Type: t, Len: n, Valid: arena.Zeroed(n), Data: arena.Zeroed(n * t.Width())}
	if t.IsBytes() || t.Kind == schema.List || t.Kind == schema.Map {
		out.Offsets = offheap.Cast[int32](arena.Zeroed(4 * (n + 1)))
		n = 0
	}
	for _, f := range t.Fields {
		out.Children = append(out.Children, Nulls(arena, f.Type, n))
	}
	return out
}

// Batch is Len rows. Its owner holds one reference to Arena, which keeps the columns alive.
type Batch struct {
	Len     int
	Columns []*Column
	Arena   *offheap.Arena
}

// Release gives up the owner's reference.
func (b *Batch) Release() { b.Arena.Release() }

// Slice returns rows [from, to), over the same memory and with a reference of its own.
func (b *Batch) Slice(from, to int) *Batch {
	b.Arena.Retain()
	out := &Batch{Len: to - from, Columns: make([]*Column, len(b.Columns)), Arena: b.Arena}
	for i, c := range b.Columns {
		out.Columns[i] = c.Slice(from, to)
	}
	return out
}

// Size returns the bytes that rows [from, to) take in memory.
func (b *Batch) Size(from, to int) int {
	size := 0
	for _, c := range b.Columns {
		size += c.Size(from, to)
	}
	return size
}

// Stream yields batches in order, to one goroutine at a time.
type Stream interface {
	// Next returns a batch of at least one row, which the caller then owns, or io.EOF.
	Next() (*Batch, error)
	// Close stops background work, waits for it and frees what the stream still holds.
	Close()
}

// Stats bounds the values of a column that is not nested, in some range of rows.
type Stats struct {
	// Min and Max are bounds in the form of Column.Value, and need not occur. Each is nil if it is
	// unknown; an empty string is empty, not nil. They leave out NULL and NaN.
	Min, Max []byte
	Nulls    int64 // -1 if unknown
	Rows     int64
}
