package expr_test

import (
	"encoding/binary"
	"math"
	"math/big"
	"slices"
	"strings"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/schema"
)

// table is test data. It makes its columns with no help from the package under test.
type table struct {
	fields  []schema.Field
	columns []*columnar.Column
}

func (t *table) add(name string, c *columnar.Column) {
	t.fields = append(t.fields, schema.Field{Name: name, Type: c.Type, Nullable: true})
	t.columns = append(t.columns, c)
}

func (t *table) column(index int) *columnar.Column { return t.columns[index] }

// newColumn takes nil for NULL. It leaves junk under a NULL, and offsets that do not start at 0.
func newColumn(t *schema.Type, values ...[]byte) *columnar.Column {
	c := &columnar.Column{Type: t, Len: len(values), Data: make([]byte, 0, 64)}
	if t.IsBytes() {
		c.Data, c.Offsets = append(c.Data, "junk"...), []int32{4}
	}
	for _, value := range values {
		if c.Valid = append(c.Valid, 1); value == nil {
			c.Valid[len(c.Valid)-1], value = 0, []byte(strings.Repeat("\x01", t.Width()))
		}
		if c.Data = append(c.Data, value...); t.IsBytes() {
			c.Offsets = append(c.Offsets, int32(len(c.Data)))
		}
	}
	if !slices.Contains(c.Valid, 0) {
		c.Valid = nil
	}
	return c
}

func kind(k schema.Kind) *schema.Type { return &schema.Type{Kind: k} }

// twosComplement keeps the low bytes of n.
func twosComplement(n *big.Int, width int) []byte {
	value := new(big.Int).Mod(n, new(big.Int).Lsh(big.NewInt(1), uint(8*width))).FillBytes(make([]byte, width))
	slices.Reverse(value)
	return value
}

// The builders below put a NULL after the values that they are given.

func integers(t *schema.Type, numbers ...int64) *columnar.Column {
	values := make([][]byte, len(numbers)+1)
	for i, n := range numbers {
		values[i] = twosComplement(big.NewInt(n), t.Width())
	}
	return newColumn(t, values...)
}

func floats(t *schema.Type, numbers ...float64) *columnar.Column {
	values := make([][]byte, len(numbers)+1)
	for i, x := range numbers {
		values[i] = floatBytes(t, x)
	}
	return newColumn(t, values...)
}

func floatBytes(t *schema.Type, x float64) []byte {
	if t.Kind == schema.Float32 {
		return binary.LittleEndian.AppendUint32(nil, math.Float32bits(float32(x)))
	}
	return binary.LittleEndian.AppendUint64(nil, math.Float64bits(x))
}

func texts(t *schema.Type, strings ...string) *columnar.Column {
	values := make([][]byte, len(strings)+1)
	for i, s := range strings {
		values[i] = []byte(s)
	}
	return newColumn(t, values...)
}

// sample is the table that testdata/README.txt shows.
func sample() *table {
	const day = 86_400
	t := &table{}
	t.add("n", integers(kind(schema.Int8), -128, 0, 2, 3, 127))
	t.add("big", integers(kind(schema.Int64), math.MinInt64, 0, 1<<53+1, 3, math.MaxInt64))
	t.add("u", integers(kind(schema.Uint64), 0, 1, 2, 3, -1))
	t.add("price", integers(&schema.Type{Kind: schema.Decimal, Precision: 9, Scale: 2}, -1, 0, 10, 300, 1999))
	t.add("x", floats(kind(schema.Float64), math.Inf(-1), math.Copysign(0, -1), 1<<53, math.Inf(1), math.NaN()))
	t.add("f", floats(kind(schema.Float32), -1, 0, 0.1, 3, math.MaxFloat32))
	t.add("ok", integers(kind(schema.Bool), 1, 0, 1, 0, 0))
	t.add("name", texts(kind(schema.String), "", "it's", "10%", "żółw", `a\b`))
	t.add("raw", texts(kind(schema.Binary), "", "\x00", "\xff", "ab", "abc"))
	t.add("code", texts(&schema.Type{Kind: schema.FixedBinary, Length: 2}, "\x00\x00", "aa", "ab", "ac", "\xff\xff"))
	t.add("date", integers(kind(schema.Date), -1, 0, 1, 59, 365))
	t.add("time", integers(&schema.Type{Kind: schema.Time, Unit: schema.Millis}, 0, 1, 1000, 43_200_000, 86_399_999))
	t.add("wall", integers(&schema.Type{Kind: schema.Timestamp, Unit: schema.Millis}, -1, 0, 1, 3_600_000, 365*day*1e3))
	t.add("at", integers(&schema.Type{Kind: schema.Timestamp, Unit: schema.Nanos, Zone: "Europe/Oslo"}, -1, 0, 1e6, 3600e9, day*1e9))
	t.add("a.b \"c\"", integers(kind(schema.Int32), 1, 2, 3, 4, 5))
	t.add("nothing", newColumn(kind(schema.Null), make([][]byte, 6)...))

	city := newColumn(kind(schema.String), []byte("Oslo"), []byte("Lima"), nil, []byte("Oslo"), nil, nil)
	t.add("address", &columnar.Column{
		Type: &schema.Type{Kind: schema.Struct, Fields: []schema.Field{{Name: "city", Type: city.Type}}},
		Len:  6, Valid: []byte{1, 1, 1, 1, 0, 0}, Children: []*columnar.Column{city},
	})
	t.add("tags", &columnar.Column{
		Type: &schema.Type{Kind: schema.List, Fields: []schema.Field{{Name: "element", Type: city.Type}}},
		Len:  6, Valid: []byte{1, 0, 1, 1, 1, 0}, Offsets: make([]int32, 7), Children: []*columnar.Column{city},
	})
	return t
}
