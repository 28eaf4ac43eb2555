package keys

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/stretchr/testify/require"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/columnar/columnartest"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
	"lakeio/native/internal/simd/simdtest"
)

var budget = offheap.NewBudget(1 << 30)

func newArena(t testing.TB) *offheap.Arena {
	arena := budget.NewArena()
	t.Cleanup(arena.Release)
	return arena
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parseValue(arena *offheap.Arena, kind, text string) *columnar.Column {
	name, parameters, _ := strings.Cut(strings.TrimSuffix(kind, ")"), "(")
	t := &schema.Type{Kind: schema.Kind(name)}
	var word uint64
	switch t.Kind {
	case schema.String:
		return columnar.FromValues(arena, t, []byte(text))
	case schema.Binary:
		return columnar.FromValues(arena, t, must(hex.DecodeString(text)))
	case schema.Decimal:
		must(fmt.Sscanf(parameters, "%d, %d", &t.Precision, &t.Scale))
		v := must(decimal128.FromString(strings.Replace(text, ".", "", 1), 38, 0))
		return columnar.FromValues(arena, t, offheap.Cast[byte]([]columnar.Int128{{Lo: v.LowBits(), Hi: v.HighBits()}}))
	case schema.Float32:
		word = uint64(math.Float32bits(float32(must(strconv.ParseFloat(text, 32)))))
	case schema.Float64:
		word = math.Float64bits(must(strconv.ParseFloat(text, 64)))
	case schema.Bool:
		word = map[string]uint64{"true": 1}[text]
	default:
		t.Unit, word = schema.Unit(parameters), uint64(must(strconv.ParseInt(text, 10, 64)))
	}
	return columnar.FromValues(arena, t, binary.LittleEndian.AppendUint64(nil, word)[:t.Width()])
}

func TestHashMatchesTheSharedVectors(t *testing.T) {
	var vectors []struct {
		Key             []struct{ Type, Value string }
		Hash            int32
		Buckets, Bucket int
	}
	require.NoError(t, json.Unmarshal(must(os.ReadFile("../../../testdata/bucket-hash.json")), &vectors))
	require.NotEmpty(t, vectors)
	arena := newArena(t)
	for _, v := range vectors {
		var columns []*columnar.Column
		for _, part := range v.Key {
			columns = append(columns, parseValue(arena, part.Type, part.Value))
		}
		hash := Hash(arena, columns)[0]
		require.Equal(t, v.Hash, int32(hash), v.Key)
		require.Equal(t, v.Bucket, Bucket(hash, v.Buckets), v.Key)
	}
}

// compareRows orders two rows by their values, NULL first and NaN last.
func compareRows(arena *offheap.Arena, columns []*columnar.Column, i, j int) int {
	for _, c := range columns {
		var order int
		switch pair := must(columnar.Concat(arena, c.Slice(i, i+1), c.Slice(j, j+1))); {
		case pair.NullCount() > 0:
			order = cmp.Compare(pair.Valid[0], pair.Valid[1])
		case c.Type.IsBytes() || c.Type.Kind == schema.FixedBinary:
			order = bytes.Compare(pair.Value(0), pair.Value(1))
		case c.Type.IsFloat():
			order = cmp.Compare(-columnar.Floats(arena, pair)[1], -columnar.Floats(arena, pair)[0])
		case c.Type.Kind == schema.Decimal:
			v := columnar.Values[columnar.Int128](pair)
			order = cmp.Or(cmp.Compare(v[0].Hi, v[1].Hi), cmp.Compare(v[0].Lo, v[1].Lo))
		default:
			order = cmp.Compare(columnar.Integers(arena, pair)[0], columnar.Integers(arena, pair)[1])
		}
		if order != 0 {
			return order
		}
	}
	return 0
}

func TestHashOfManyRowsIsThatOfEach(t *testing.T) {
	simdtest.Both(t, func(t *testing.T) {
		rng, arena := rand.New(rand.NewPCG(1, 1)), newArena(t)
		for length := 1; length < 70; length++ {
			texts, numbers := make([][]byte, 1+rng.IntN(60)), [][]byte{}
			for row := range texts {
				for range length {
					texts[row] = append(texts[row], byte(rng.Uint32()))
				}
				numbers = append(numbers, offheap.Cast[byte]([]int64{rng.Int64() >> 12}))
			}
			number := []*schema.Type{{Kind: schema.Int64}, {Kind: schema.Timestamp, Unit: schema.Millis}, {Kind: schema.Timestamp, Unit: schema.Nanos}}[length%3]
			key := &columnar.Batch{Len: len(texts), Arena: arena, Columns: []*columnar.Column{
				columnar.FromValues(arena, number, numbers...), must(columnar.Concat(arena, columnar.FromValues(arena, binaryType, texts...))),
			}}
			for row, hash := range Hash(arena, key.Columns) {
				one := key.Slice(row, row+1)
				require.Equal(t, Hash(arena, one.Columns)[0], hash, "row %d of %d bytes", row, length)
				one.Release()
			}
		}
	})
}

func TestEncodedRowsCompareAsTheirValuesAndDecode(t *testing.T) {
	for seed := range uint64(150) {
		rng := rand.New(rand.NewPCG(seed, 0))
		fields := columnartest.Fields(rng, 1+rng.IntN(3), 0)
		b := columnartest.Batch(rng, budget, fields, 40)
		encoded := must(EncodeNullable(b.Arena, b.Columns))
		var types []*schema.Type
		for _, f := range fields {
			types = append(types, f.Type)
		}
		for i := range b.Len {
			j := rng.IntN(b.Len)
			require.Equal(t, compareRows(b.Arena, b.Columns, i, j), bytes.Compare(encoded.Value(i), encoded.Value(j)), "seed %d", seed)

			values, ok := DecodeNullable(encoded.Value(i), types)
			require.True(t, ok, "seed %d", seed)
			for c, value := range values {
				require.Equal(t, b.Columns[c].IsNull(i), value == nil, "seed %d", seed)
				if value != nil {
					pair := columnar.FromValues(b.Arena, types[c], value, b.Columns[c].Value(i))
					require.Zero(t, compareRows(b.Arena, []*columnar.Column{pair}, 0, 1), "seed %d", seed)
				}
			}
		}
		b.Release()
	}
}

func TestWideningChangesNoKey(t *testing.T) {
	arena := newArena(t)
	for _, pair := range [][3]string{{"int8", "int64", "-7"}, {"float", "double", "-1.5"}, {"decimal(5, 2)", "decimal(30, 2)", "-1.50"}} {
		narrow, wide := []*columnar.Column{parseValue(arena, pair[0], pair[2])}, []*columnar.Column{parseValue(arena, pair[1], pair[2])}
		require.Equal(t, must(Encode(arena, narrow)).Value(0), must(Encode(arena, wide)).Value(0))
		require.Equal(t, Hash(arena, narrow), Hash(arena, wide))
	}
}

func TestBoundsOfLongKeys(t *testing.T) {
	for _, key := range [][]byte{{}, []byte("short"), bytes.Repeat([]byte("k"), 999), bytes.Repeat([]byte{0xff}, 999)} {
		require.LessOrEqual(t, bytes.Compare(LowerBound(key), key), 0)
		require.GreaterOrEqual(t, bytes.Compare(UpperBound(key), key), 0)
	}
	require.Len(t, UpperBound(bytes.Repeat([]byte("k"), 999)), maxBound)
}

func TestSortAndMergeAreStableAndMarkKeys(t *testing.T) { simdtest.Both(t, sortAndMerge) }

func sortAndMerge(t *testing.T) {
	for seed := range uint64(120) {
		rng, arena := rand.New(rand.NewPCG(seed, 1)), newArena(t)
		alphabet := []string{"\x00\x01\xff", "0123456789abcdef", "\x00"}[seed%3]
		shared, longest := strings.Repeat("p", rng.IntN(20)), 1+rng.IntN(24)
		// Keys may have one length, and a stretch after their first bytes that hides their differences.
		even, middle := seed%4 == 0, strings.Repeat("m", rng.IntN(2)*rng.IntN(80))
		var sorter Sorter
		var entries []Entry
		bounds := []int{0}
		for source := range 1 + rng.IntN(12) {
			values := make([][]byte, 1+rng.IntN(1<<rng.IntN(12)))
			for row := range values {
				values[row] = []byte(shared)
				length := longest
				if !even {
					length = rng.IntN(longest)
				}
				for at := range length {
					if values[row] = append(values[row], alphabet[rng.IntN(len(alphabet))]); at == 1 {
						values[row] = append(values[row], middle...)
					}
				}
				entries = append(entries, Entry{Pick: columnar.Pick{Source: uint32(source), Row: uint32(row)}})
			}
			sorter.Keys, bounds = append(sorter.Keys, columnar.FromValues(arena, binaryType, values...)), append(bounds, len(entries))
		}
		byKey := func(a, b Entry) int { return bytes.Compare(sorter.key(a), sorter.key(b)) }
		want := slices.SortedStableFunc(slices.Values(entries), byKey)
		for i := range want {
			if i == 0 || byKey(want[i-1], want[i]) != 0 {
				want[i].Word = 1
			}
		}
		got, scratch := slices.Clone(entries), make([]Entry, len(entries))
		sorter.Sort(got, scratch)
		require.True(t, slices.Equal(want, got), "sort, seed %d", seed)

		var stretches []Stretch
		var sorted Sorter
		for i := range sorter.Keys {
			rows := entries[bounds[i]:bounds[i+1]]
			slices.SortStableFunc(rows, byKey)
			values := [][]byte{[]byte("before the stretch")}
			for _, e := range rows {
				values = append(values, sorter.key(e))
			}
			if even {
				values[0] = make([]byte, len(values[1]))
			}
			sorted.Keys = append(sorted.Keys, must(columnar.Concat(arena, columnar.FromValues(arena, binaryType, values...))))
			require.True(t, !even || sorted.Keys[i].Stride > 0)
			stretches = append(stretches, Stretch{Source: uint32(i), From: 1, To: uint32(len(values))})
		}
		sorted.Merge(got, scratch, stretches)
		for i, e := range got {
			got[i].Pick = entries[bounds[e.Pick.Source]+int(e.Pick.Row)-1].Pick
		}
		require.True(t, slices.Equal(want, got), "merge, seed %d", seed)
	}
}

// A file that is out of order must not make the kernel leave its slices.
func TestMergeOfUnsortedInputStaysInBounds(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		n, guard := 2+rng.IntN(40), Entry{Word: 99}
		in, out := slices.Repeat([]Entry{guard}, n+2), make([]Entry, n+2)
		for i := range n {
			in[1+i].Word = 1 + rng.Uint64N(8)
		}
		mergeStretches(in[1:n+1], out[1:n+1], []int{0, 1 + rng.IntN(n-1), n}, true)
		require.NotContains(t, out, guard)
		require.Equal(t, []Entry{{}, {}}, []Entry{out[0], out[n+1]})
	}
}
