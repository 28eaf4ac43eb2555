package expr_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"lakeio/native/internal/schema"
)

// datum is a value of the naive model. A nil *datum is NULL.
type datum struct {
	stored []byte   // in the form of Column.Value; all that a string or a binary has
	number *big.Rat // nil if it is text or not finite
	rank   int      // -1 for -Inf, 1 for +Inf and 2 for NaN
}

func (d *datum) compare(other *datum) int {
	switch {
	case d.rank != 0 || other.rank != 0:
		return d.rank - other.rank
	case d.number != nil:
		return d.number.Cmp(other.number)
	default:
		return bytes.Compare(d.stored, other.stored)
	}
}

func floatDatum(x float64, stored []byte) *datum {
	d := &datum{stored: stored, number: new(big.Rat).SetFloat64(x)}
	if math.IsNaN(x) {
		d.rank = 2
	} else if math.IsInf(x, 0) {
		d.rank = int(math.Copysign(1, x))
	}
	return d
}

// modelType is a type with the worth of its stored 1. Types of one group compare with each other.
type modelType struct {
	*schema.Type
	group, unit string
}

var modelTypes = []modelType{
	{kind(schema.Bool), "bool", "1"},
	{kind(schema.Int8), "number", "1"},
	{kind(schema.Int16), "number", "1"},
	{kind(schema.Int32), "number", "1"},
	{kind(schema.Int64), "number", "1"},
	{kind(schema.Uint8), "number", "1"},
	{kind(schema.Uint16), "number", "1"},
	{kind(schema.Uint32), "number", "1"},
	{kind(schema.Uint64), "number", "1"},
	{&schema.Type{Kind: schema.Decimal, Precision: 38}, "number", "1"},
	{&schema.Type{Kind: schema.Decimal, Precision: 38, Scale: 1}, "number", "0.1"},
	{&schema.Type{Kind: schema.Decimal, Precision: 38, Scale: 38}, "number", "1e-38"},
	{kind(schema.Float16), "number", ""},
	{kind(schema.Float32), "number", ""},
	{kind(schema.Float64), "number", ""},
	{kind(schema.String), "string", ""},
	{kind(schema.Binary), "binary", ""},
	{&schema.Type{Kind: schema.FixedBinary, Length: 2}, "binary", ""},
	{kind(schema.Date), "moment", "86400"},
	{&schema.Type{Kind: schema.Timestamp, Unit: schema.Millis}, "moment", "1e-3"},
	{&schema.Type{Kind: schema.Timestamp, Unit: schema.Nanos, Zone: "UTC"}, "moment", "1e-9"},
	{&schema.Type{Kind: schema.Time, Unit: schema.Millis}, "time", "1e-3"},
	{&schema.Type{Kind: schema.Time, Unit: schema.Micros}, "time", "1e-6"},
}

func (t modelType) isFloat() bool { return t.group == "number" && t.unit == "" }

func rational(text string) *big.Rat {
	r, _ := new(big.Rat).SetString(text)
	return r
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomText(r *rand.Rand, length int, alphabet ...string) string {
	var text strings.Builder
	for range length {
		text.WriteString(pick(r, alphabet...))
	}
	return text.String()
}

// value draws from few values, so that they often meet, and from the ends of the type.
func (t modelType) value(r *rand.Rand) *datum {
	switch {
	case t.group == "string":
		return &datum{stored: []byte(randomText(r, r.IntN(5), "a", "a", "b", "é", "%", "'"))}
	case t.group == "binary":
		return &datum{stored: []byte(randomText(r, max(t.Length, r.IntN(3)), "\x00", "a", "\xff"))}
	case t.Kind == schema.Float16:
		bits := pick[uint16](r, 0, 1, 0x3ff, 0x2e66, 0x3c00, 0x4000, 0x4100, 0x7bff, 0x7c00, 0x7e01) | pick[uint16](r, 0, 0x8000)
		return floatDatum(half(bits), binary.LittleEndian.AppendUint16(nil, bits))
	case t.isFloat():
		x := pick(r, 0, 0.1, 1, 2, 2.5, 5e-324, 1<<31, 1<<63, 1<<64, 1e38, math.Inf(1), math.NaN())
		if x = math.Copysign(x, pick(r, 1.0, -1)); t.Kind == schema.Float32 {
			x = float64(float32(x))
		}
		return floatDatum(x, floatBytes(t.Type, x))
	}
	unsigned := strings.HasPrefix(string(t.Kind), "uint")
	n := big.NewInt(pick[int64](r, 0, 1, 2, 3, 10, 25, -1, -2))
	switch {
	case t.group == "bool":
		n.SetInt64(r.Int64N(2))
	case t.group == "time":
		n.SetInt64(pick[int64](r, 0, 1, 2, 1000, 2000, 86_399_999))
	case t.group == "moment":
		n.Mul(n, big.NewInt(pick[int64](r, 1, 1, 1e6)))
	case r.IntN(4) == 0:
		n.Add(n, new(big.Int).Lsh(big.NewInt(1), uint(8*t.Width()-1)))
	}
	stored := twosComplement(n, t.Width())
	bigEndian := slices.Clone(stored)
	slices.Reverse(bigEndian)
	if n.SetBytes(bigEndian); !unsigned && bigEndian[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*t.Width())))
	}
	number := new(big.Rat).SetInt(n)
	return &datum{stored: stored, number: number.Mul(number, rational(t.unit))}
}

func half(bits uint16) float64 {
	sign, exponent, fraction := 1-2*float64(bits>>15), int(bits>>10&31), float64(bits&1023)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 31:
		return sign * math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		return math.Inf(int(sign))
	default:
		return math.NaN()
	}
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// literal returns a value of the type, or one just beside it or far outside it, and its SQL.
func (t modelType) literal(r *rand.Rand) (*datum, string) {
	d := t.value(r)
	switch {
	case r.IntN(15) == 0:
		return nil, "NULL"
	case t.group == "bool":
		return d, strconv.FormatBool(d.stored[0] == 1)
	case t.group == "string":
		return d, quote(string(d.stored))
	case t.group == "binary":
		d.stored = d.stored[:len(d.stored)-r.IntN(len(d.stored)+1)/2]
		return d, fmt.Sprintf("X'%x'", d.stored)
	case d.rank != 0:
		return d, map[int]string{-1: "'-Infinity'", 1: "'Infinity'", 2: "'NaN'"}[d.rank]
	case t.group != "number":
		d.number.Add(d.number, rational(pick(r, "0", "0", "1e-12", "1e-4")))
		whole := new(big.Int).Div(d.number.Num(), d.number.Denom())
		fraction := new(big.Rat).Sub(d.number, new(big.Rat).SetInt(whole)).FloatString(12)[1:]
		layout := map[string]string{"time": time.TimeOnly, "moment": time.DateTime}[t.group]
		return d, quote(time.Unix(whole.Int64(), 0).UTC().Format(layout) + fraction)
	}
	text := d.number.Add(d.number, rational(pick(r, "0", "0", "0", "0", "1e-60", "-1e-60", "0.5", "1", "-1", "1e50", "-1e50"))).FloatString(70)
	if d.number = rational(text); t.isFloat() {
		if x := t.round(text); x != 0 && !math.IsInf(x, 0) {
			d.number.SetFloat64(x)
		}
	}
	return d, text
}

func (t modelType) round(text string) float64 {
	x, _ := strconv.ParseFloat(text, 8*t.Width())
	if t.Kind != schema.Float16 {
		return x
	}
	_, exponent := math.Frexp(x)
	step := math.Ldexp(1, max(exponent-11, -24))
	if x = math.RoundToEven(x/step) * step; math.Abs(x) > 65504 {
		return math.Inf(1)
	}
	return x
}
