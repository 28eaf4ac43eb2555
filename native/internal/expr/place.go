package expr

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"sort"
	"strings"

	"lakeio/native/internal/schema"
)

// place is where a literal falls among the values of a type. That turns a literal which the type
// cannot hold, such as 2.5 or 1e30 for an integer, into an exact comparison with one that it can.
type place struct {
	value []byte // in the form of Column.Value

	// side is 0 if the literal is value. It is 1 if the literal is above value and below the type's
	// next, and -1 for the reverse.
	side int

	// nan marks NaN, whose place is above the value +Inf.
	nan bool
}

func locate(t *schema.Type, l *literal) (place, error) {
	kind, want := l.kind, family(t)
	if kind == dateLiteral {
		kind = timestampLiteral
	}
	switch {
	case kind == stringLiteral && (want == timestampLiteral || want == timeLiteral):
		typed, err := newLiteral(want, l.text)
		if err != nil {
			return place{}, err
		}
		l = typed.literal
	case kind == stringLiteral && isFloat(t):
		return locateSpecial(t, l.text)
	case isText(t) && (kind == want || kind == stringLiteral):
		return place{value: l.bytes()}, nil
	case kind != want:
		return place{}, wrongKind(t)
	}
	quantity, zoned := l.quantity()
	if zoned && t.Zone == "" {
		return place{}, errors.New("the column has no time zone; leave the zone out")
	}
	if isFloat(t) {
		return locateFloat(t, quantity), nil
	}
	return locateInteger(t, quantity), nil
}

func wrongKind(t *schema.Type) error {
	example := map[literalKind]string{
		boolLiteral:      "TRUE or FALSE",
		numberLiteral:    "a number, without quotes",
		stringLiteral:    "a string in single quotes",
		binaryLiteral:    "X'00ff' or a string",
		timeLiteral:      "TIME '23:59:59'",
		timestampLiteral: "DATE '2026-01-31' or TIMESTAMP '2026-01-31 23:59:59'",
	}[family(t)]
	return fmt.Errorf("write %s", example)
}

func locateInteger(t *schema.Type, quantity *big.Rat) place {
	ticks := quantity.Quo(quantity, tick(t))
	floor, side := new(big.Int).Div(ticks.Num(), ticks.Denom()), int(flag(!ticks.IsInt()))

	count := new(big.Int).Lsh(big.NewInt(1), uint(8*t.Width()))
	lowest := new(big.Int)
	if !isUnsigned(t) {
		lowest.Neg(lowest.Rsh(count, 1))
	}
	if beyond := new(big.Int).Add(lowest, count); floor.Cmp(beyond) >= 0 {
		floor, side = beyond.Sub(beyond, big.NewInt(1)), 1
	} else if floor.Cmp(lowest) < 0 {
		floor, side = lowest, -1
	}
	value := floor.Mod(floor, count).FillBytes(make([]byte, t.Width()))
	slices.Reverse(value)
	return place{value: value, side: side}
}

// locateFloat rounds to the column's type, so that a column to which 0.1 was written equals 0.1. It
// never rounds to zero or to infinity.
func locateFloat(t *schema.Type, quantity *big.Rat) place {
	nearest, _ := quantity.Float64()
	if t.Kind == schema.Float32 {
		narrow, _ := quantity.Float32()
		nearest = float64(narrow)
	}
	at := place{value: encodeFloat(t, nearest)}
	if rounded := decodeFloat(at.value); math.IsInf(rounded, 0) {
		at.side = -quantity.Sign()
	} else if rounded == 0 {
		at.side = quantity.Sign()
	}
	return at
}

func locateSpecial(t *schema.Type, text string) (place, error) {
	switch strings.ToLower(text) {
	case "nan":
		return place{value: encodeFloat(t, math.Inf(1)), side: 1, nan: true}, nil
	case "inf", "+inf", "infinity", "+infinity":
		return place{value: encodeFloat(t, math.Inf(1))}, nil
	case "-inf", "-infinity":
		return place{value: encodeFloat(t, math.Inf(-1))}, nil
	default:
		return place{}, fmt.Errorf("%w, or 'NaN', 'Infinity' or '-Infinity'", wrongKind(t))
	}
}

func encodeFloat(t *schema.Type, value float64) []byte {
	switch t.Kind {
	case schema.Float16:
		return binary.LittleEndian.AppendUint16(nil, nearestHalf(value))
	case schema.Float32:
		return binary.LittleEndian.AppendUint32(nil, math.Float32bits(float32(value)))
	default:
		return binary.LittleEndian.AppendUint64(nil, math.Float64bits(value))
	}
}

// nearestHalf rounds ties to even. Positive halves are in the order of their bits.
func nearestHalf(value float64) uint16 {
	magnitude := math.Abs(value)
	bits := uint16(sort.Search(halfInfinity, func(i int) bool {
		midpoint := (halfToFloat(uint16(i)) + min(halfToFloat(uint16(i+1)), 1<<16)) / 2
		return magnitude < midpoint || (magnitude == midpoint && i%2 == 0)
	}))
	if value < 0 {
		bits |= halfSign
	}
	return bits
}
