package parquetio

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"unicode/utf8"
	"unsafe"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
)

// maxBoundBytes is the length that bounds of strings are cut to.
const maxBoundBytes = 64

// bounds are a Stats.Min and a Stats.Max on the Go heap. min is nil if there is no value to bound;
// max is nil then too, and when no short string is large enough.
type bounds struct{ min, max []byte }

func (b *bounds) add(t *schema.Type, other bounds) {
	switch {
	case other.min == nil:
	case b.min == nil:
		*b = other
	default:
		if compareValues(t, other.min, b.min) < 0 {
			b.min = other.min
		}
		if b.max != nil && (other.max == nil || compareValues(t, other.max, b.max) > 0) {
			b.max = other.max
		}
	}
}

// boundsOf bounds a column that has no NULL.
func boundsOf(c *columnar.Column) bounds {
	if c.Len == 0 || c.Type.Length > maxBoundBytes {
		return bounds{}
	}
	switch c.Type.Kind {
	case schema.String, schema.Binary:
		low, high := extremeStrings(c.Data, c.Offsets)
		isText := c.Type.Kind == schema.String
		return bounds{shortenDown(low, isText), shortenUp(high, isText)}
	case schema.Bool, schema.Uint8:
		return integerBounds[uint8](c)
	case schema.Uint16:
		return integerBounds[uint16](c)
	case schema.Uint32:
		return integerBounds[uint32](c)
	case schema.Uint64:
		return integerBounds[uint64](c)
	case schema.Int8:
		return integerBounds[int8](c)
	case schema.Int16:
		return integerBounds[int16](c)
	case schema.Float32:
		return floatBounds[float32](c)
	case schema.Float64:
		return floatBounds[float64](c)
	case schema.Decimal:
		return decimalBounds(c)
	case schema.Float16, schema.FixedBinary:
		return otherBounds(c)
	}
	if c.Type.Width() == 4 {
		return integerBounds[int32](c)
	}
	return integerBounds[int64](c)
}

func boundsFrom[T any](low, high T) bounds {
	return bounds{offheap.Cast[byte]([]T{low}), offheap.Cast[byte]([]T{high})}
}

func integerBounds[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64](c *columnar.Column) bounds {
	values := columnar.Values[T](c)
	low, high := values[0], values[0]
	for _, v := range values {
		low, high = min(low, v), max(high, v)
	}
	return boundsFrom(low, high)
}

func floatBounds[T float32 | float64](c *columnar.Column) bounds {
	low, high := T(math.Inf(1)), T(math.Inf(-1))
	for _, v := range columnar.Values[T](c) {
		// Unlike min and max, these pass over NaN.
		if v < low {
			low = v
		}
		if v > high {
			high = v
		}
	}
	if low > high {
		return bounds{}
	}
	b := boundsFrom(low, high)
	widenZeros(c.Type, b.min, b.max)
	return b
}

func decimalBounds(c *columnar.Column) bounds {
	values := columnar.Values[columnar.Int128](c)
	low, high := values[0], values[0]
	for _, v := range values {
		if v.Less(low) {
			low = v
		} else if high.Less(v) {
			high = v
		}
	}
	return boundsFrom(low, high)
}

func otherBounds(c *columnar.Column) bounds {
	var b bounds
	for value := range slices.Chunk(c.Data, c.Type.Width()) {
		if !isNaN(c.Type, value) {
			b.add(c.Type, bounds{value, value})
		}
	}
	if b.min != nil {
		b = bounds{bytes.Clone(b.min), bytes.Clone(b.max)}
		widenZeros(c.Type, b.min, b.max)
	}
	return b
}

// extremeStrings returns the least and the greatest value.
func extremeStrings(data []byte, offsets []int32) (low, high []byte) {
	data = slices.Clip(data)
	// In a sorted column these are already the answer.
	low, high = data[offsets[0]:offsets[1]], data[offsets[len(offsets)-2]:offsets[len(offsets)-1]]
	lowWord, highWord := firstWord(low), firstWord(high)
	for ; ; offsets = offsets[1:] {
		if offsets = skipBetween(data, offsets, lowWord, highWord); len(offsets) < 2 {
			return low, high
		}
		value := data[offsets[0]:offsets[1]]
		word := firstWord(value)
		if word <= lowWord && string(value) < string(low) {
			low, lowWord = value, word
		}
		if word >= highWord && string(value) > string(high) {
			high, highWord = value, word
		}
	}
}

// prefixMasks keep the first 0 to 8 bytes of a big-endian word.
var prefixMasks = [16]uint64{0, 0xff << 56, 0xffff << 48, 0xffffff << 40, 0xffffffff << 32,
	0xffffffffff << 24, 0xffffffffffff << 16, 0xffffffffffffff << 8, math.MaxUint64}

// firstWord is the first 8 bytes, filled up with zeros. Where two differ, they order their values.
func firstWord(value []byte) uint64 {
	var word [8]byte
	if cap(value) < len(word) {
		copy(word[:], value)
		return binary.BigEndian.Uint64(word[:])
	}
	return binary.BigEndian.Uint64(value[:8]) & prefixMasks[min(len(value), 8)&15]
}

// skipBetween drops leading values whose first words are above low and below high, as most are.
func skipBetween(data []byte, offsets []int32, low, high uint64) []int32 {
	if low >= high {
		return offsets
	}
	offsets = skipGroupsBetween(data, offsets, low, high)
	start, last, from := base(data), len(data)-8, int(offsets[0])
	low, room := low+1, high-low-1
	for i, to := range offsets[1:] {
		if from > last || binary.BigEndian.Uint64((*[8]byte)(unsafe.Add(start, from))[:])&prefixMasks[min(int(to)-from, 8)&15]-low >= room {
			return offsets[i:]
		}
		from = int(to)
	}
	return nil
}

// shortenDown returns a short copy of value that is not above it. Text stays UTF-8.
func shortenDown(value []byte, isText bool) []byte {
	n := min(len(value), maxBoundBytes)
	for isText && n > 0 && n < len(value) && !utf8.RuneStart(value[n]) {
		n--
	}
	return append([]byte{}, value[:n]...)
}

// shortenUp returns a short string that is not below value, or nil if there is none.
func shortenUp(value []byte, isText bool) []byte {
	short := shortenDown(value, isText)
	if len(short) == len(value) {
		return short
	}
	for len(short) > 0 {
		last, size := utf8.DecodeLastRune(short)
		if !isText {
			last, size = rune(short[len(short)-1]), 1
		}
		short = short[:len(short)-size]
		switch {
		case !isText && last < 0xff:
			return append(short, byte(last+1))
		case isText && utf8.RuneLen(last+1) == size:
			return utf8.AppendRune(short, last+1)
		}
	}
	return nil
}
