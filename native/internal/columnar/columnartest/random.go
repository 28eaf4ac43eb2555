// Package columnartest makes seeded random schemas and rows, and turns columns into plain Go
// values that tests can compare.
package columnartest

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
)

// FlatTypes has every type of a table that is not nested, with each physical form of decimal.
var FlatTypes = []*schema.Type{
	{Kind: schema.Bool},
	{Kind: schema.Int8},
	{Kind: schema.Int16},
	{Kind: schema.Int32},
	{Kind: schema.Int64},
	{Kind: schema.Float32},
	{Kind: schema.Float64},
	{Kind: schema.Decimal, Precision: 7, Scale: 2},
	{Kind: schema.Decimal, Precision: 18, Scale: 0},
	{Kind: schema.Decimal, Precision: 38, Scale: 10},
	{Kind: schema.String},
	{Kind: schema.Binary},
	{Kind: schema.FixedBinary, Length: 5},
	{Kind: schema.FixedBinary, Length: 16},
	{Kind: schema.Date},
	{Kind: schema.Time, Unit: schema.Millis},
	{Kind: schema.Time, Unit: schema.Micros},
	{Kind: schema.Time, Unit: schema.Nanos},
	{Kind: schema.Timestamp, Unit: schema.Millis},
	{Kind: schema.Timestamp, Unit: schema.Micros, Zone: "UTC"},
	{Kind: schema.Timestamp, Unit: schema.Nanos},
}

// Fields returns n random fields with ids, nested to at most the given depth (0 for flat).
func Fields(rng *rand.Rand, n, depth int) []schema.Field {
	var last schema.FieldID
	fields, err := schema.ForTable(randomFields(rng, n, depth), &last)
	if err != nil {
		panic(err)
	}
	return fields
}

func randomFields(rng *rand.Rand, n, depth int) []schema.Field {
	fields := make([]schema.Field, n)
	for i := range fields {
		fields[i] = schema.Field{Name: fmt.Sprint("c", i), Type: randomType(rng, depth), Nullable: rng.IntN(3) > 0}
	}
	return fields
}

func randomType(rng *rand.Rand, depth int) *schema.Type {
	if depth == 0 || rng.IntN(2) == 0 {
		return FlatTypes[rng.IntN(len(FlatTypes))]
	}
	fields := randomFields(rng, 1+rng.IntN(3), depth-1)
	switch rng.IntN(3) {
	case 0:
		fields[0].Name = "element"
		return &schema.Type{Kind: schema.List, Fields: fields[:1]}
	case 1:
		fields[0].Name = "value"
		key := schema.Field{Name: "key", Type: randomType(rng, 0)}
		return &schema.Type{Kind: schema.Map, Fields: []schema.Field{key, fields[0]}}
	default:
		return &schema.Type{Kind: schema.Struct, Fields: fields}
	}
}

// Batch returns n random rows in a new arena. Some columns repeat a few values, and some do not.
func Batch(rng *rand.Rand, budget *offheap.Budget, fields []schema.Field, n int) *columnar.Batch {
	out := &columnar.Batch{Len: n, Arena: budget.NewArena()}
	for _, f := range fields {
		cells := make([]any, n)
		var few []any
		if rng.IntN(2) == 0 {
			for range 1 + rng.IntN(20) {
				few = append(few, Cell(rng, f))
			}
		}
		for i := range cells {
			if few != nil {
				cells[i] = few[rng.IntN(len(few))]
			} else {
				cells[i] = Cell(rng, f)
			}
		}
		out.Columns = append(out.Columns, FromCells(out.Arena, f.Type, cells))
	}
	return out
}

// Cell returns a random value of the field, in the form that Cells gives, often an extreme one.
func Cell(rng *rand.Rand, f schema.Field) any {
	if f.Nullable && rng.IntN(5) == 0 {
		return nil
	}
	t := f.Type
	if !t.IsNested() {
		return string(randomValue(rng, t))
	}
	members := func() any {
		cells := make([]any, len(t.Fields))
		for i, child := range t.Fields {
			cells[i] = Cell(rng, child)
		}
		return cells
	}
	if t.Kind == schema.Struct {
		return members()
	}
	entries := make([]any, rng.IntN(4))
	for i := range entries {
		entries[i] = members()
	}
	return entries
}

var (
	fragments = []string{"", "a", "b", "\x00", "é", "湖", "🌊", " ", "0123456789", strings.Repeat("long ", 14)}
	extremes  = []float64{0, math.Copysign(0, -1), math.NaN(), math.Inf(1), math.Inf(-1), 1, -1}
)

func randomValue(rng *rand.Rand, t *schema.Type) []byte {
	word := uint64(int64(rng.Uint64()) >> rng.IntN(64))
	float := rng.NormFloat64() * 1e3
	if rng.IntN(8) == 0 {
		float = extremes[rng.IntN(len(extremes))]
	}
	switch t.Kind {
	case schema.Bool:
		word &= 1
	case schema.Float32:
		word = uint64(math.Float32bits(float32(float)))
	case schema.Float64:
		word = math.Float64bits(float)
	case schema.Time:
		word %= uint64(t.Unit.PerSecond()) * 86_400
	case schema.Decimal:
		v := columnar.Int128{Lo: rng.Uint64(), Hi: int64(word)}
		for !v.Fits(t.Precision) {
			v = columnar.Int128{Lo: v.Lo>>3 | uint64(v.Hi)<<61, Hi: v.Hi >> 3}
		}
		return offheap.Cast[byte]([]columnar.Int128{v})
	case schema.String:
		var text []byte
		for range rng.IntN(5) {
			text = append(text, fragments[rng.IntN(len(fragments))]...)
		}
		return text
	case schema.Binary, schema.FixedBinary:
		value := make([]byte, t.Length)
		if t.Kind == schema.Binary {
			value = make([]byte, rng.IntN(20))
		}
		for i := range value {
			value[i] = []byte{0, 1, 0xff, byte(rng.Uint32())}[rng.IntN(4)]
		}
		return value
	}
	return binary.LittleEndian.AppendUint64(nil, word)[:t.Width()]
}
