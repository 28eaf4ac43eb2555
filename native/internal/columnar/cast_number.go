package columnar

import (
	"math"
	"math/bits"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow/float16"

	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
)

func isUnsigned(t *schema.Type) bool {
	return t.Kind == schema.Uint8 || t.Kind == schema.Uint16 || t.Kind == schema.Uint32 || t.Kind == schema.Uint64
}

func isInexact(t *schema.Type) bool { return t.IsFloat() || t.Kind == schema.Float16 }

func isNumber(t *schema.Type) bool {
	return t.IsSigned() || isUnsigned(t) || isInexact(t) || t.Kind == schema.Decimal
}

// number casts through the widest form of each side: int64, float64 or a 128-bit decimal.
func (c caster) number(out, from *Column) (*Column, error) {
	have, want := from.Type, out.Type
	switch {
	case isUnsigned(want) || want.Kind == schema.Float16:
		return nil, c.mismatch(have, want)
	case isInexact(have):
		return c.fromFloats(out, Floats(c.arena, from))
	case have.Kind == schema.Decimal:
		return c.fromDecimals(out, Values[Int128](from), have.Scale)
	}
	integers := widen(c.arena, from.Data, have.Width(), isUnsigned(have))
	if want.IsSigned() && have.Kind != schema.Uint64 {
		return c.narrow(out, integers)
	}
	wide := widen128(c.arena, integers)
	if have.Kind == schema.Uint64 {
		for i := range wide {
			wide[i].Hi = 0
		}
	}
	return c.fromDecimals(out, wide, 0)
}

// widen reads integers of the given width. Those of 8 bytes are viewed as they are.
func widen(arena *offheap.Arena, data []byte, width int, unsigned bool) []int64 {
	switch {
	case width == 8:
		return offheap.Cast[int64](data)
	case width == 4 && unsigned:
		return convert[int64](arena, offheap.Cast[uint32](data))
	case width == 4:
		return convert[int64](arena, offheap.Cast[int32](data))
	case width == 2 && unsigned:
		return convert[int64](arena, offheap.Cast[uint16](data))
	case width == 2:
		return convert[int64](arena, offheap.Cast[int16](data))
	case unsigned:
		return convert[int64](arena, data)
	default:
		return convert[int64](arena, offheap.Cast[int8](data))
	}
}

// Integers returns the values of a signed integer, date, time, timestamp or boolean column. They
// may share its memory.
func Integers(arena *offheap.Arena, c *Column) []int64 {
	return widen(arena, c.Data, c.Type.Width(), false)
}

type scalar interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | float32 | float64
}

func convert[To, From scalar](arena *offheap.Arena, values []From) []To {
	out := offheap.Make[To](arena, len(values))
	for i, v := range values {
		out[i] = To(v)
	}
	return out
}

func widen128(arena *offheap.Arena, values []int64) []Int128 {
	out := offheap.Make[Int128](arena, len(values))
	for i, v := range values {
		out[i] = Wide(v)
	}
	return out
}

// Floats returns the values of a float column of any width. They may share its memory.
func Floats(arena *offheap.Arena, c *Column) []float64 {
	switch c.Type.Kind {
	case schema.Float64:
		return Values[float64](c)
	case schema.Float32:
		return convert[float64](arena, Values[float32](c))
	}
	out := offheap.Make[float64](arena, c.Len)
	for i, half := range Values[uint16](c) {
		if half&0x7c00 == 0 { // subnormal
			out[i] = math.Copysign(math.Ldexp(float64(half&0x3ff), -24), float64(int16(half)))
		} else {
			out[i] = float64(float16.FromBits(half).Float32())
		}
	}
	return out
}

// narrow stores integers at the width of out.
func (c caster) narrow(out *Column, values []int64) (*Column, error) {
	switch out.Type.Width() {
	case 1:
		return store[int8](c, out, values, "is out of its range")
	case 2:
		return store[int16](c, out, values, "is out of its range")
	case 4:
		return store[int32](c, out, values, "is out of its range")
	default:
		out.Data = offheap.Cast[byte](values)
		return out, nil
	}
}

func store[To, From scalar](c caster, out *Column, values []From, how string) (*Column, error) {
	stored := convert[To](c.arena, values)
	for i, v := range values {
		if From(stored[i]) != v && !math.IsNaN(float64(v)) && !out.IsNull(i) {
			return nil, c.changed(out.Type, how)
		}
	}
	out.Data = offheap.Cast[byte](stored)
	return out, nil
}

func (c caster) fromFloats(out *Column, values []float64) (*Column, error) {
	switch out.Type.Kind {
	case schema.Float64:
		out.Data = offheap.Cast[byte](values)
		return out, nil
	case schema.Float32:
		return store[float32](c, out, values, "would lose digits")
	case schema.Decimal:
		decimals := offheap.Make[Int128](c.arena, out.Len)
		for i, v := range values {
			var exact bool
			if decimals[i], exact = shortestDecimal(v, out.Type.Scale); !exact && !out.IsNull(i) {
				return nil, c.changed(out.Type, "would lose digits")
			}
		}
		return c.fromDecimals(out, decimals, out.Type.Scale)
	}
	for i, v := range values {
		if (v != math.Trunc(v) || v < math.MinInt64 || v >= -math.MinInt64) && !out.IsNull(i) {
			return nil, c.changed(out.Type, "is not a whole number in its range")
		}
	}
	return c.narrow(out, convert[int64](c.arena, values))
}

// shortestDecimal reads a float as the digits that it prints as, so that 19.99 is 19.99.
func shortestDecimal(v float64, scale int) (Int128, bool) {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return Int128{}, false
	}
	var buffer [32]byte
	text := strconv.AppendFloat(buffer[:0], math.Abs(v), 'e', -1, 64)
	digits, count, at := int64(0), 0, 0
	for ; text[at] != 'e'; at++ {
		if text[at] != '.' {
			digits, count = digits*10+int64(text[at]-'0'), count+1
		}
	}
	exponent := 0
	for _, digit := range text[at+2:] {
		exponent = exponent*10 + int(digit-'0')
	}
	if text[at+1] == '-' {
		exponent = -exponent
	}
	if v < 0 {
		digits = -digits
	}
	return Wide(digits).Shift(exponent - (count - 1) + scale)
}

func (c caster) fromDecimals(out *Column, values []Int128, scale int) (*Column, error) {
	want := out.Type
	if scale != want.Scale {
		shifted := offheap.Make[Int128](c.arena, out.Len)
		for i, v := range values {
			var exact bool
			if shifted[i], exact = v.Shift(want.Scale - scale); !exact && !out.IsNull(i) {
				return nil, c.changed(want, "would lose digits")
			}
		}
		values = shifted
	}
	switch {
	case want.Kind == schema.Decimal:
		for i, v := range values {
			if !v.Fits(want.Precision) && !out.IsNull(i) {
				return nil, c.changed(want, "has too many digits")
			}
		}
		out.Data = offheap.Cast[byte](values)
		return out, nil
	case want.IsFloat():
		return c.wholeToFloats(out, values)
	}
	integers := offheap.Make[int64](c.arena, out.Len)
	for i, v := range values {
		var fits bool
		if integers[i], fits = v.Int64(); !fits && !out.IsNull(i) {
			return nil, c.changed(want, "is out of its range")
		}
	}
	return c.narrow(out, integers)
}

func (c caster) wholeToFloats(out *Column, values []Int128) (*Column, error) {
	const mantissaBits = 53
	converted := offheap.Make[float64](c.arena, out.Len)
	for i, v := range values {
		sign := float64(v.Hi>>63 | 1)
		if v.Hi < 0 {
			v = v.Neg()
		}
		if (v.Hi != 0 || bits.Len64(v.Lo)-bits.TrailingZeros64(v.Lo) > mantissaBits) && !out.IsNull(i) {
			return nil, c.changed(out.Type, "would lose digits")
		}
		converted[i] = sign * float64(v.Lo)
	}
	return c.fromFloats(out, converted)
}
