package render

import (
	"encoding/base64"
	"math"
	"math/bits"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// A cell appends the text of one row of a column. It is chosen once for each record, keeps no
// state, and allocates nothing.
type cell func(dst []byte, row int) []byte

// orNull spells the column's NULLs as the given text.
func orNull(column arrow.Array, null string, value cell) cell {
	if column.NullN() == 0 {
		return value
	}
	valid, offset := column.NullBitmapBytes(), column.Data().Offset()
	return func(dst []byte, row int) []byte {
		if at := offset + row; valid[at>>3]>>(at&7)&1 == 0 {
			return append(dst, null...)
		}
		return value(dst, row)
	}
}

// scalar spells the values whose text no format needs to escape. It returns nil for strings and
// nested types.
func scalar(column arrow.Array) cell {
	switch c := column.(type) {
	case *array.Boolean:
		return func(dst []byte, row int) []byte { return strconv.AppendBool(dst, c.Value(row)) }
	case *array.Int8:
		return integers(c.Int8Values())
	case *array.Int16:
		return integers(c.Int16Values())
	case *array.Int32:
		return integers(c.Int32Values())
	case *array.Int64:
		return integers(c.Int64Values())
	case *array.Float32:
		return floats(c.Float32Values(), 32)
	case *array.Float64:
		return floats(c.Float64Values(), 64)
	case *array.Decimal128:
		values, scale := c.Values(), int(c.DataType().(*arrow.Decimal128Type).Scale)
		return func(dst []byte, row int) []byte { return appendDecimal(dst, values[row], scale) }
	case binaries:
		return func(dst []byte, row int) []byte { return base64.StdEncoding.AppendEncode(dst, c.Value(row)) }
	default:
		return temporal(column, 'T')
	}
}

// binaries is a column of binary or fixed binary.
type binaries interface{ Value(row int) []byte }

func integers[T int8 | int16 | int32 | int64](values []T) cell {
	return func(dst []byte, row int) []byte { return strconv.AppendInt(dst, int64(values[row]), 10) }
}

// floats gives the fewest digits that read back as the same value, and always a point or an
// exponent, so that a reader which guesses types sees a float.
func floats[T float32 | float64](values []T, size int) cell {
	return func(dst []byte, row int) []byte {
		value := float64(values[row])
		switch magnitude := math.Abs(value); {
		case math.IsNaN(value):
			return append(dst, "NaN"...)
		case math.IsInf(value, 1):
			return append(dst, "Infinity"...)
		case math.IsInf(value, -1):
			return append(dst, "-Infinity"...)
		case magnitude != 0 && (magnitude < 1e-5 || magnitude >= 1e16):
			return strconv.AppendFloat(dst, value, 'e', -1, size)
		case value == math.Trunc(value):
			return append(strconv.AppendFloat(dst, value, 'f', -1, size), ".0"...)
		default:
			return strconv.AppendFloat(dst, value, 'f', -1, size)
		}
	}
}

func appendDecimal(dst []byte, value decimal128.Num, scale int) []byte {
	if value.Sign() < 0 {
		dst, value = append(dst, '-'), value.Negate()
	}
	var buffer [40]byte
	digits := buffer[:0]
	if high, low := uint64(value.HighBits()), value.LowBits(); high == 0 {
		digits = strconv.AppendUint(digits, low, 10)
	} else {
		// high is at most 2^63, which is less than the divisor, so the quotient fits.
		upper, lower := bits.Div64(high, low, 1e19)
		digits = appendPadded(strconv.AppendUint(digits, upper, 10), lower, 19)
	}
	whole := len(digits) - scale
	if whole <= 0 {
		dst = append(dst, "0."...)
		for range -whole {
			dst = append(dst, '0')
		}
		return append(dst, digits...)
	}
	if dst = append(dst, digits[:whole]...); scale > 0 {
		dst = append(append(dst, '.'), digits[whole:]...)
	}
	return dst
}

// appendPadded appends the last so many digits of n, up to 19.
func appendPadded(dst []byte, n uint64, digits int) []byte {
	dst = append(dst, "0000000000000000000"[:digits]...)
	for at := len(dst) - 1; at >= len(dst)-digits && n > 0; at-- {
		dst[at] = '0' + byte(n%10)
		n /= 10
	}
	return dst
}
