package columnar_test

import (
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/columnar/columnartest"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/parallel"
	"lakeio/native/internal/schema"
)

var (
	budget = offheap.NewBudget(1 << 30)
	pool   = parallel.NewPool(2)
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func rowsOf(b *columnar.Batch) [][]any {
	defer b.Release()
	return columnartest.Rows(b)
}

func TestGatherCopyAndArrowKeepEveryValue(t *testing.T) {
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		fields := columnartest.Fields(rng, 3, 3)
		var parts []*columnar.Batch
		var rows [][][]any
		for range 3 {
			whole := columnartest.Batch(rng, budget, fields, 30)
			parts = append(parts, whole.Slice(rng.IntN(12), 15+rng.IntN(15)))
			rows = append(rows, columnartest.Rows(parts[len(parts)-1]))
			whole.Release()
		}
		require.Equal(t, slices.Concat(rows...), rowsOf(must(columnar.Copy(budget, pool, parts...))), "seed %d", seed)

		picks, want := make([]columnar.Pick, 50), make([][]any, 50)
		for i := range picks {
			source := rng.IntN(len(parts))
			picks[i] = columnar.Pick{Source: uint32(source), Row: uint32(rng.IntN(parts[source].Len))}
			want[i] = rows[source][picks[i].Row]
		}
		require.Equal(t, want, rowsOf(must(columnar.GatherBatch(budget, pool, columnar.Transpose(parts, 3), picks))), "seed %d", seed)

		// Imported strings have no slack after them, so this gather takes the plain twin of the moves.
		record := columnar.ToArrow(parts[0], schema.ToArrow(fields))
		tail := record.NewSlice(1, record.NumRows())
		imported := must(columnar.FromArrow(budget.NewArena(), tail, fields))
		all := columnar.Selected(nil, slices.Repeat([]byte{1}, imported.Len))
		require.Equal(t, rows[0][1:], rowsOf(must(columnar.GatherBatch(budget, pool, columnar.Transpose([]*columnar.Batch{imported}, 3), all))), "seed %d", seed)
		tail.Release()
		record.Release()
		columnar.ReleaseAll(append(parts, imported))
	}
	require.Zero(t, offheap.InUse())
}

func TestACastKeepsTheValueOrRefusesIt(t *testing.T) {
	p := arrow.PrimitiveTypes
	decimal := func(precision, scale int32) arrow.DataType {
		return &arrow.Decimal128Type{Precision: precision, Scale: scale}
	}
	stamp := func(unit arrow.TimeUnit, zone string) arrow.DataType {
		return &arrow.TimestampType{Unit: unit, TimeZone: zone}
	}
	member := func(name string, nullable bool) arrow.DataType {
		return arrow.StructOf(arrow.Field{Name: name, Type: p.Int8, Nullable: nullable})
	}
	for _, c := range []struct {
		from, to    arrow.DataType
		value, want string // want starts with ! for the words of a refusal
	}{
		{p.Int64, p.Int8, "-128", "-128"},
		{p.Int64, p.Int8, "128", "!out of its range"},
		{p.Uint64, decimal(20, 0), "18446744073709551615", "18446744073709551615"},
		{p.Uint64, p.Int64, "9223372036854775808", "!out of its range"},
		{p.Int64, p.Float64, "9007199254740993", "!lose digits"},
		{p.Int32, p.Float32, "-16777216", "-1.6777216e+07"},
		{p.Int32, p.Float32, "16777217", "!lose digits"},
		{p.Float64, p.Float32, "0.5", "0.5"},
		{p.Float64, p.Float32, "0.1", "!lose digits"},
		{p.Float64, p.Int32, "7", "7"},
		{p.Float64, p.Int64, "7.5", "!not a whole number"},
		{p.Float64, p.Int64, "1e19", "!not a whole number"},
		{p.Float64, decimal(6, 2), "-19.99", "-19.99"},
		{p.Float64, decimal(6, 2), "0.001", "!lose digits"},
		{decimal(9, 3), decimal(5, 1), `"12.300"`, "12.3"},
		{decimal(9, 3), decimal(5, 1), `"12.340"`, "!lose digits"},
		{decimal(9, 3), decimal(5, 2), `"1234.000"`, "!too many digits"},
		{&arrow.Decimal32Type{Precision: 5, Scale: 1}, p.Int16, `"-12.0"`, "-12"},
		{&arrow.Decimal256Type{Precision: 50}, decimal(38, 0), `"1e45"`, "!over 38 digits"},
		{stamp(arrow.Second, ""), stamp(arrow.Microsecond, ""), "-1", "1969-12-31T23:59:59"},
		{stamp(arrow.Nanosecond, ""), stamp(arrow.Millisecond, ""), "1", "!finer than its unit"},
		{stamp(arrow.Second, ""), stamp(arrow.Nanosecond, ""), "99999999999", "!out of its range"},
		{stamp(arrow.Second, "UTC"), stamp(arrow.Millisecond, ""), "1", "!zone"},
		{arrow.FixedWidthTypes.Date64, arrow.FixedWidthTypes.Date32, `"1969-12-31"`, "1969-12-31"},
		{arrow.BinaryTypes.Binary, arrow.BinaryTypes.String, `"/w=="`, "!not UTF-8"},
		{arrow.BinaryTypes.LargeString, &arrow.FixedSizeBinaryType{ByteWidth: 2}, `"abc"`, "!another length"},
		{arrow.BinaryTypes.StringView, arrow.BinaryTypes.String, `"longer than twelve bytes"`, "longer than twelve bytes"},
		{arrow.BinaryTypes.String, p.Int64, `"7"`, "!the input has string"},
		{arrow.FixedSizeListOf(2, p.Int64), arrow.ListOf(p.Int8), "[1, null]", "[1,null]"},
		{arrow.ListViewOf(p.Int64), arrow.ListOf(p.Int8), "[1, 300]", "!c.item"},
		{arrow.RunEndEncodedOf(p.Int32, p.Int8), p.Int64, "5", "5"},
		{member("a", true), member("a", false), `{"a": null}`, "!c.a"},
		{member("a", true), member("b", true), `{"a": 1}`, "!the nearest is"},
	} {
		values, _, err := array.FromJSON(memory.DefaultAllocator, c.from, strings.NewReader("[null, "+c.value+"]"))
		require.NoError(t, err, c)
		input := array.NewRecordBatch(arrow.NewSchema([]arrow.Field{{Name: "c", Type: c.from, Nullable: true}}, nil), []arrow.Array{values}, 2)
		want := arrow.NewSchema([]arrow.Field{{Name: "c", Type: c.to, Nullable: true}}, nil)
		arena := budget.NewArena()
		b, err := columnar.FromArrow(arena, input, must(schema.FromArrow(want)))
		if words, refuses := strings.CutPrefix(c.want, "!"); refuses {
			require.ErrorIs(t, err, errs.InvalidInput, c)
			require.ErrorContains(t, err, words, c)
		} else {
			require.NoError(t, err, c)
			output := columnar.ToArrow(b, want)
			require.True(t, output.Column(0).IsNull(0), c)
			require.Equal(t, c.want, output.Column(0).ValueStr(1), c)
			output.Release()
		}
		arena.Release()
	}
}

func TestACharacterSplitBetweenTwoValuesIsNotText(t *testing.T) {
	arena := budget.NewArena()
	defer arena.Release()
	text := &schema.Type{Kind: schema.String}
	require.True(t, columnar.ValidUTF8(columnar.FromValues(arena, text, []byte("é"), nil, []byte("湖"), nil)))
	require.False(t, columnar.ValidUTF8(columnar.FromValues(arena, text, []byte("é")[:1], []byte("é")[1:])))
}

func TestInt128AgreesWithBigIntegers(t *testing.T) {
	toBig := func(v columnar.Int128) *big.Int {
		high := new(big.Int).Lsh(big.NewInt(v.Hi), 64)
		return high.Add(high, new(big.Int).SetUint64(v.Lo))
	}
	power := func(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }
	rng := rand.New(rand.NewPCG(7, 7))
	random := func() columnar.Int128 {
		if rng.IntN(2) == 0 {
			return columnar.Wide(int64(rng.Uint64()) >> rng.IntN(64))
		}
		return columnar.Int128{Lo: rng.Uint64(), Hi: int64(rng.Uint64()) >> rng.IntN(3)}
	}
	for range 5000 {
		a, b, digits := random(), random(), rng.IntN(39)
		sum, wrapped := a.Add(b)
		excess := new(big.Int).Lsh(big.NewInt(int64(wrapped)), 128)
		require.Zero(t, excess.Add(excess, toBig(sum)).Cmp(new(big.Int).Add(toBig(a), toBig(b))))
		require.Equal(t, toBig(a).CmpAbs(power(digits)) < 0, a.Fits(digits))

		want := new(big.Int).Mul(toBig(a), power(digits))
		scaled, exact := a.Shift(digits)
		require.Equal(t, want.BitLen() < 128, exact)
		if exact {
			require.Zero(t, want.Cmp(toBig(scaled)))
			back, exact := scaled.Shift(-digits)
			require.True(t, exact && back == a)
		}
		_, exact = a.Shift(-digits)
		require.Equal(t, new(big.Int).Rem(toBig(a), power(digits)).Sign() == 0, exact)
	}
}
