package columnar

import (
	"math/bits"

	"lakeio/native/internal/schema"
)

// Int128 is a decimal's unscaled value, laid out as in Column.Data. Arrow's own type goes through
// math/big to scale, and does not report overflow.
type Int128 struct {
	Lo uint64
	Hi int64
}

// Wide extends v to 128 bits.
func Wide(v int64) Int128 { return Int128{uint64(v), v >> 63} }

// Int64 returns the value, and whether it fits.
func (a Int128) Int64() (int64, bool) { return int64(a.Lo), a.Hi == int64(a.Lo)>>63 }

// Add returns a+b modulo 2^128, and +1 or -1 if the true sum lies above or below the range.
func (a Int128) Add(b Int128) (sum Int128, wrapped int) {
	lo, carry := bits.Add64(a.Lo, b.Lo, 0)
	hi := a.Hi + b.Hi + int64(carry)
	if (a.Hi^hi)&(b.Hi^hi) < 0 {
		wrapped = int(a.Hi>>63) | 1
	}
	return Int128{lo, hi}, wrapped
}

// Neg returns -a.
func (a Int128) Neg() Int128 {
	lo, borrow := bits.Sub64(0, a.Lo, 0)
	return Int128{lo, -a.Hi - int64(borrow)}
}

// Less reports whether a < b.
func (a Int128) Less(b Int128) bool { return a.Hi < b.Hi || a.Hi == b.Hi && a.Lo < b.Lo }

// Fits reports whether a has at most this many digits, up to schema.MaxPrecision.
func (a Int128) Fits(digits int) bool {
	limit := powersOfTen[digits]
	return a.Less(limit) && limit.Neg().Less(a)
}

// Shift multiplies by 10^digits, which may be negative, and reports whether that was exact.
func (a Int128) Shift(digits int) (Int128, bool) {
	negative := a.Hi < 0
	if negative {
		a = a.Neg()
	}
	hi, lo := uint64(a.Hi), a.Lo
	for digits != 0 && hi|lo != 0 {
		var lost uint64
		if step := min(digits, 18); step > 0 {
			var carry uint64
			lost, hi = bits.Mul64(hi, powersOfTen[step].Lo)
			carry, lo = bits.Mul64(lo, powersOfTen[step].Lo)
			hi, carry = bits.Add64(hi, carry, 0)
			lost |= carry | hi>>63
			digits -= step
		} else {
			step = min(-digits, 18)
			hi, lost = bits.Div64(0, hi, powersOfTen[step].Lo)
			lo, lost = bits.Div64(lost, lo, powersOfTen[step].Lo)
			digits += step
		}
		if lost != 0 {
			return Int128{}, false
		}
	}
	if a = (Int128{lo, int64(hi)}); negative {
		a = a.Neg()
	}
	return a, true
}

var powersOfTen = func() (powers [schema.MaxPrecision + 1]Int128) {
	powers[0] = Wide(1)
	for i := 1; i < len(powers); i++ {
		carry, lo := bits.Mul64(powers[i-1].Lo, 10)
		powers[i] = Int128{lo, powers[i-1].Hi*10 + int64(carry)}
	}
	return powers
}()
