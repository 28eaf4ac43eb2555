package expr

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"math/big"

	"lakeio/native/internal/schema"
)

// family is a group of types that compare with each other. It is named for the literal that they
// take, and is "" for a type that has no order.
func family(t *schema.Type) literalKind {
	switch t.Kind {
	case schema.Bool:
		return boolLiteral
	case schema.String:
		return stringLiteral
	case schema.Binary, schema.FixedBinary:
		return binaryLiteral
	case schema.Date, schema.Timestamp:
		return timestampLiteral
	case schema.Time:
		return timeLiteral
	case schema.List, schema.Map, schema.Struct, schema.Null:
		return ""
	default:
		return numberLiteral
	}
}

func isText(t *schema.Type) bool { return t.IsBytes() || t.Kind == schema.FixedBinary }

func isFloat(t *schema.Type) bool { return t.IsFloat() || t.Kind == schema.Float16 }

func isUnsigned(t *schema.Type) bool {
	switch t.Kind {
	case schema.Bool, schema.Uint8, schema.Uint16, schema.Uint32, schema.Uint64:
		return true
	default:
		return false
	}
}

// tick returns what a stored 1 is worth, in the measure of literal.quantity.
func tick(t *schema.Type) *big.Rat {
	switch t.Kind {
	case schema.Date:
		return big.NewRat(24*60*60, 1)
	case schema.Time, schema.Timestamp:
		return big.NewRat(1, t.Unit.PerSecond())
	case schema.Decimal:
		power := func(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(n, 0))), nil) }
		return new(big.Rat).SetFrac(power(-t.Scale), power(t.Scale))
	default:
		return big.NewRat(1, 1)
	}
}

// compareValues orders two values of one type, in the form of Column.Value.
func compareValues(t *schema.Type, a, b []byte) int {
	switch {
	case isText(t):
		return bytes.Compare(a, b)
	case isFloat(t):
		return compareFloats(decodeFloat(a), decodeFloat(b))
	default:
		return decodeInteger(t, a).compare(decodeInteger(t, b))
	}
}

// compareFloats puts NaN above all else and equal to itself, and -0 equal to 0.
func compareFloats(a, b float64) int {
	return cmp.Compare(-b, -a) // cmp.Compare has NaN below all else
}

func decodeFloat(value []byte) float64 {
	switch len(value) {
	case 2:
		return halfToFloat(binary.LittleEndian.Uint16(value))
	case 4:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(value)))
	default:
		return math.Float64frombits(binary.LittleEndian.Uint64(value))
	}
}

const (
	halfSign     = 0x8000
	halfInfinity = 0x7c00
)

func halfToFloat(bits uint16) float64 {
	magnitude := uint64(bits &^ halfSign)
	wide := uint64(bits&halfSign)<<48 | magnitude<<42
	if magnitude >= halfInfinity {
		return math.Float64frombits(wide | 0x7ff<<52)
	}
	// The product corrects the exponent's bias, for subnormal halves too.
	return math.Float64frombits(wide) * 0x1p1008
}

// int128 has the layout of a decimal in a column.
type int128 struct {
	low  uint64
	high int64
}

func (a int128) compare(b int128) int {
	if a.high != b.high {
		return cmp.Compare(a.high, b.high)
	}
	return cmp.Compare(a.low, b.low)
}

// decodeInteger widens a value of any type that is neither a float nor text.
func decodeInteger(t *schema.Type, value []byte) int128 {
	var wide [16]byte
	if !isUnsigned(t) && value[len(value)-1] >= 0x80 {
		for i := range wide {
			wide[i] = 0xff
		}
	}
	copy(wide[:], value)
	return int128{low: binary.LittleEndian.Uint64(wide[:]), high: int64(binary.LittleEndian.Uint64(wide[8:]))}
}

// flag compiles to a set instruction, not a branch.
func flag(condition bool) byte {
	if condition {
		return 1
	}
	return 0
}
