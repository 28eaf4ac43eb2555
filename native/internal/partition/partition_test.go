package partition

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/columnar/columnartest"
	"lakeio/native/internal/keys"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
)

var budget = offheap.NewBudget(1 << 30)

func TestTransformsGiveIcebergsValues(t *testing.T) {
	long := func(v int64) []byte { return binary.LittleEndian.AppendUint64(nil, uint64(v)) }
	micros, money := &schema.Type{Kind: schema.Timestamp, Unit: schema.Micros}, &schema.Type{Kind: schema.Decimal, Precision: 9, Scale: 2}
	for _, c := range []struct {
		term  string
		t     *schema.Type
		value []byte
		want  string
	}{
		{"year(c)", micros, long(-1), "1969"},
		{"month(c)", micros, long(-1), "1969-12"},
		{"day(c)", micros, long(1510871468000000), "2017-11-16"},
		{"hour(c)", micros, long(-1), "1969-12-31 23:00"},
		{"month(c)", &schema.Type{Kind: schema.Date}, long(17486)[:4], "2017-11"},
		{"bucket(16, c)", int64Type, long(34), "3"},
		{"truncate(10, c)", int64Type, long(-1), "-10"},
		{"truncate(10, c)", int64Type, long(math.MinInt64), "-9223372036854775808"},
		{"truncate(50, c)", money, append(long(1065), long(0)...), "10.5"},
		{"truncate(50, c)", money, append(long(-1), long(-1)...), "-0.5"},
		{"truncate(2, c)", &schema.Type{Kind: schema.String}, []byte("湖仓一体"), `"湖仓"`},
	} {
		fields := []schema.Field{{ID: 1, Name: "c", Type: c.t}}
		spec, err := Parse([]string{c.term}, fields)
		require.NoError(t, err)
		arena := budget.NewArena()
		values, err := spec.Values(arena, []*columnar.Column{columnar.FromValues(arena, c.t, c.value)})
		require.NoError(t, err)
		bound, _ := spec.Bind(fields)
		require.Equal(t, c.term+"="+c.want, bound.Describe(budget, values.Value(0)))
		arena.Release()
	}
}

func TestEveryValueLiesWithinTheBoundsOfItsPartition(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 5))
	for _, source := range columnartest.FlatTypes {
		for _, f := range []Field{{1, Identity, 0}, {1, Year, 0}, {1, Month, 0}, {1, Day, 0}, {1, Hour, 0}, {1, Truncate, 3}, {1, Truncate, 1000}} {
			if !f.accepts(source) {
				continue
			}
			b := columnartest.Batch(rng, budget, []schema.Field{{Type: source}}, 300)
			parts := f.apply(b.Arena, b.Columns[0])
			for row := range b.Len {
				value, stats := b.Columns[0].Value(row), f.bounds(parts.Value(row), source)
				for _, pair := range [][2][]byte{{stats.Min, value}, {value, stats.Max}} {
					if pair[0] != nil && pair[1] != nil {
						encoded, err := keys.Encode(b.Arena, []*columnar.Column{columnar.FromValues(b.Arena, source, pair[:]...)})
						require.NoError(t, err)
						require.LessOrEqual(t, string(encoded.Value(0)), string(encoded.Value(1)), "%v of %s %x", f, source, value)
					}
				}
			}
			b.Release()
		}
	}
}
