// Package keys orders and hashes rows by some of their columns. Both are part of the table format.
package keys

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
)

var binaryType = &schema.Type{Kind: schema.Binary}

const signBit = 1 << 63

// Encode returns, for each row, bytes that compare as its values do from left to right. The
// columns are flat and hold no NULL. The result has offheap.Slack, and may be the column itself.
//
// Integers of every width take 8 bytes and floats are widened, so that widening a key column
// changes no key. -0 equals 0, and NaN equals itself and is the greatest.
func Encode(arena *offheap.Arena, columns []*columnar.Column) (*columnar.Column, error) {
	if c := columns[0]; len(columns) == 1 && c.Type.IsBytes() && cap(c.Data)-int(c.Offsets[c.Len]) >= offheap.Slack {
		return c, nil
	}
	if !slices.ContainsFunc(columns, func(c *columnar.Column) bool { return !isLong(c.Type) }) {
		return encodeLongs(arena, columns)
	}
	return encode(arena, columns, false, len(columns)-1)
}

func isLong(t *schema.Type) bool {
	return encodedWidth(t) == 8 && t.Kind != schema.FixedBinary && !t.IsFloat()
}

// encodeLongs is encode for keys of integers, whose places are known without a pass for their sizes.
func encodeLongs(arena *offheap.Arena, columns []*columnar.Column) (*columnar.Column, error) {
	rows, width := columns[0].Len, 8*len(columns)
	if rows*width > math.MaxInt32 {
		return nil, columnar.ErrTooLarge
	}
	offsets, data := offheap.Make[int32](arena, rows+1), arena.Bytes(rows*width)
	offsets[0] = 0
	columnar.Steps(offsets, width)
	for i, c := range columns {
		for row, v := range columnar.Integers(arena, c)[:rows] {
			binary.BigEndian.PutUint64(data[row*width+8*i:], uint64(v)^signBit)
		}
	}
	return &columnar.Column{Type: binaryType, Len: rows, Offsets: offsets, Stride: width, Data: data}, nil
}

// EncodePrefix returns how Encode starts for a key that has more columns after these.
func EncodePrefix(arena *offheap.Arena, columns []*columnar.Column) (*columnar.Column, error) {
	return encode(arena, columns, false, -1)
}

// EncodeNullable is Encode with a byte before each value: 1, or 0 and nothing more for a NULL.
func EncodeNullable(arena *offheap.Arena, columns []*columnar.Column) (*columnar.Column, error) {
	return encode(arena, columns, true, len(columns)-1)
}

func encode(arena *offheap.Arena, columns []*columnar.Column, nullable bool, last int) (*columnar.Column, error) {
	rows := columns[0].Len
	cursors := offheap.Cast[int](arena.Zeroed(8 * rows))
	for i, c := range columns {
		addSizes(cursors, c, nullable, i == last)
	}
	out := &columnar.Column{Type: binaryType, Len: rows, Offsets: offheap.Make[int32](arena, rows+1)}
	total := 0
	for row, size := range cursors {
		out.Offsets[row], cursors[row] = int32(total), total
		total += size
	}
	if total > math.MaxInt32 {
		return nil, columnar.ErrTooLarge
	}
	out.Offsets[rows], out.Data = int32(total), arena.Bytes(total)
	for i, c := range columns {
		if nullable {
			for row, at := range cursors {
				out.Data[at] = 1
				if c.IsNull(row) {
					out.Data[at] = 0
				}
				cursors[row]++
			}
		}
		putValues(arena, out.Data, cursors, c, i == last)
	}
	return out, nil
}

// encodedWidth is the size of a value, or 0 if that varies.
func encodedWidth(t *schema.Type) int {
	if t.IsBytes() || t.Kind == schema.Decimal || t.Kind == schema.FixedBinary {
		return t.Width()
	}
	return 8
}

func addSizes(sizes []int, c *columnar.Column, nullable, last bool) {
	width := encodedWidth(c.Type)
	escaped := width == 0 && !last && bytes.IndexByte(c.Data[c.Offsets[0]:c.Offsets[c.Len]], 0) >= 0
	for row := range sizes {
		if nullable {
			sizes[row]++
		}
		switch {
		case c.IsNull(row):
		case width > 0:
			sizes[row] += width
		case last:
			sizes[row] += len(c.Value(row))
		case escaped:
			sizes[row] += len(c.Value(row)) + 2 + bytes.Count(c.Value(row), []byte{0})
		default:
			sizes[row] += len(c.Value(row)) + 2
		}
	}
}

func putValues(arena *offheap.Arena, out []byte, cursors []int, c *columnar.Column, last bool) {
	switch {
	case c.Type.Kind == schema.Decimal:
		for row, v := range columnar.Values[columnar.Int128](c) {
			if !c.IsNull(row) {
				binary.BigEndian.PutUint64(out[cursors[row]:], uint64(v.Hi)^signBit)
				binary.BigEndian.PutUint64(out[cursors[row]+8:], v.Lo)
				cursors[row] += 16
			}
		}
	case c.Type.IsBytes() && !last:
		for row, at := range cursors {
			if !c.IsNull(row) {
				cursors[row] = len(appendEscaped(out[:at], c.Value(row)))
			}
		}
	case c.Type.IsBytes() || c.Type.Kind == schema.FixedBinary:
		for row, at := range cursors {
			if !c.IsNull(row) {
				cursors[row] += copy(out[at:], c.Value(row))
			}
		}
	default:
		float := c.Type.IsFloat()
		for row, v := range longs(arena, c) {
			if c.IsNull(row) {
				continue
			}
			if float && v < 0 {
				v ^= math.MaxInt64
			}
			binary.BigEndian.PutUint64(out[cursors[row]:], uint64(v)^signBit)
			cursors[row] += 8
		}
	}
}

// appendEscaped writes each 0 as 0, 255 and ends with 0, 0, so that a prefix sorts first whatever
// column follows.
func appendEscaped(out, value []byte) []byte {
	for {
		zero := bytes.IndexByte(value, 0)
		if zero < 0 {
			return append(append(out, value...), 0, 0)
		}
		out = append(append(out, value[:zero]...), 0, 0xff)
		value = value[zero+1:]
	}
}

// longs returns integers as they are, and floats as the bits of a double with one zero and one NaN.
func longs(arena *offheap.Arena, c *columnar.Column) []int64 {
	if !c.Type.IsFloat() {
		return columnar.Integers(arena, c)
	}
	const canonicalNaN = 0x7ff8000000000000
	out := offheap.Make[int64](arena, c.Len)
	for row, v := range columnar.Floats(arena, c) {
		switch {
		case math.IsNaN(v):
			out[row] = canonicalNaN
		case v == 0:
			out[row] = 0
		default:
			out[row] = int64(math.Float64bits(v))
		}
	}
	return out
}

// maxBound keeps long keys out of the catalog.
const maxBound = 256

// LowerBound returns a short copy of the key that is not greater than it.
func LowerBound(key []byte) []byte { return append([]byte{}, key[:min(len(key), maxBound)]...) }

// UpperBound returns a copy of the key, short if that can be, that is not less than it.
func UpperBound(key []byte) []byte {
	for end := maxBound; end > 0 && len(key) > maxBound; end-- {
		if key[end-1] < 0xff {
			return append(bytes.Clone(key[:end-1]), key[end-1]+1)
		}
	}
	return append([]byte{}, key...)
}
