package parquetio

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/snappy"
	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/stretchr/testify/require"

	"lakeio/native/internal/columnar/columnartest"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
	"lakeio/native/internal/simd/simdtest"
)

func newArena(t testing.TB) *offheap.Arena {
	arena := newBudget(t).NewArena()
	t.Cleanup(arena.Release)
	return arena
}

func TestSnappyDecodesTheLibrarysOutput(t *testing.T) {
	rng, arena := newRand(t), newArena(t)
	for range 40 {
		want := repetitiveBytes(rng, 1+rng.IntN(oneOf(rng, 100, 5000, 200_000)))
		src := offHeap(arena, oneOf(rng, s2.EncodeSnappy, snappy.Encode)(nil, want))
		got := arena.Bytes(len(want))
		require.NoError(t, decompressSnappy(got, src))
		require.True(t, slices.Equal(want, got))
		require.Error(t, decompressSnappy(got, src[:len(src)-1]))
	}
}

func TestMovesOfEveryLength(t *testing.T) {
	rng, arena := newRand(t), newArena(t)
	for longest := range 100 {
		var want, plain []byte
		offsets, starts := []int32{0}, []int32{}
		for range 20 {
			value := repetitiveBytes(rng, oneOf(rng, longest, rng.IntN(longest+1)))
			plain = binary.LittleEndian.AppendUint32(plain, uint32(len(value)))
			starts = append(starts, int32(len(plain)))
			want, plain = append(want, value...), append(plain, value...)
			offsets = append(offsets, int32(len(want)))
		}
		plain = offHeap(arena, plain)

		got, ends := arena.Zeroed(len(want)), make([]int32, len(starts)+1)
		moved, taken := movePlain(got[:0], len(got), ends, plain)
		require.Equal(t, []int{len(starts), len(plain)}, []int{moved, taken})
		require.Equal(t, offsets[1:], ends[:moved])
		require.Equal(t, string(want), string(got))

		clear(got)
		moveEntries(got, offsets, plain, starts, longest)
		require.Equal(t, string(want), string(got))
	}
}

func TestHybridRunsOfEveryWidth(t *testing.T) {
	rng, arena := newRand(t), newArena(t)
	for width := range 33 {
		var want []int32
		for len(want) < 500 {
			want = append(want, slices.Repeat([]int32{int32(rng.Uint64() >> (64 - width))}, oneOf(rng, 1, 1, 1, 30))...)
		}
		src, err := (&rle.Encoding{BitWidth: width}).EncodeInt32(nil, want)
		require.NoError(t, err)
		ints := hybridDecoder{src: offHeap(arena, src), width: width}
		narrow := ints
		for part := range slices.Chunk(want, 1+rng.IntN(40)) {
			got, bytes := make([]int32, len(part)), arena.Bytes(len(part))
			require.NoError(t, ints.readInts(got))
			require.Equal(t, part, got)
			if width <= 8 {
				require.NoError(t, narrow.readBytes(bytes, 255))
				require.True(t, slices.EqualFunc(part, bytes, func(a int32, b byte) bool { return a == int32(b) }))
			}
		}
		require.ErrorIs(t, ints.readInts(make([]int32, 8)), errShortPage)
	}
}

func TestLegacyLevels(t *testing.T) {
	arena := newArena(t)
	levels, got := legacyLevels(arena, []byte{0b00000101, 0b00111001, 0b01110111}, 3, 8), arena.Bytes(8)
	require.NoError(t, levels.readBytes(got, 7))
	require.Equal(t, []byte{0, 1, 2, 3, 4, 5, 6, 7}, got)
}

func TestDeltasOf33Bits(t *testing.T) {
	// 0, then steps of 2^31-1 and -(2^32-1), above the least of them: 3*2^31-2 and 0.
	src := binary.AppendVarint([]byte{0x80, 1, 4, 3, 0}, -(1<<32 - 1))
	src = binary.LittleEndian.AppendUint64(append(src, 33, 0, 0, 0), 3<<31-2)
	d, err := newDeltaDecoder(offHeap(newArena(t), append(src, 0)))
	require.NoError(t, err)
	got := make([]int32, 3)
	require.NoError(t, readDeltas(&d, got))
	require.Equal(t, []int32{0, 1<<31 - 1, -1 << 31}, got)
}

func TestAnImpossibleWidthIsRefusedBeforeAnyValueIsRead(t *testing.T) {
	_, err := must(newDeltaDecoder(append([]byte{0x80, 1, 4, 0x81, 1, 2, 0, 0, 0, 0, 65}, make([]byte, 400)...))).rest()
	require.ErrorIs(t, err, errBadDeltas)
}

func TestDeltasOfEveryWidthInAnyPortions(t *testing.T) {
	simdtest.Both(t, func(t *testing.T) {
		rng, arena := newRand(t), newArena(t)
		for round := range 300 {
			want, step := make([]int32, 1+rng.IntN(2000)), rng.Int32()>>rng.IntN(32)*oneOf[int32](rng, 0, 1, -1)
			width := 0
			for i := range want {
				if i%32 == 1 {
					width = rng.IntN(1 + round%20)
				}
				want[i] = want[max(0, i-1)] + step + rng.Int32N(1<<width)
			}
			after := make([]byte, rng.IntN(300))
			d := must(newDeltaDecoder(offHeap(arena, append(must(new(delta.BinaryPackedEncoding).EncodeInt32(nil, want)), after...))))
			require.Len(t, must(d.rest()), len(after))
			got := make([]int32, len(want))
			for part := range slices.Chunk(got, 1+rng.IntN(oneOf(rng, 300, 3000))) {
				require.NoError(t, readDeltas(&d, part))
			}
			require.Equal(t, want, got)
		}
	})
}

func TestRepeatedLengthsAreReadByTheLibraryAndRecognised(t *testing.T) {
	for _, n := range []int{1, 2, 128, 129, 130, PageRows} {
		encoded := appendRepeated(nil, 300, n)
		require.Equal(t, slices.Repeat([]int32{300}, n), must(new(delta.BinaryPackedEncoding).DecodeInt32(nil, encoded)))
		rest, repeats := must(newDeltaDecoder(append(encoded, 0, 7))).skipRepeats()
		require.True(t, repeats)
		require.Equal(t, []byte{0, 7}, rest)
		if _, repeats = must(newDeltaDecoder(append(encoded[:len(encoded)-1], 1))).skipRepeats(); n > 1 {
			require.False(t, repeats)
		}
	}
}

func TestInternerNumbersLikeAMap(t *testing.T) {
	rng, arena := newRand(t), newArena(t)
	var cells []any
	var want []int32
	numbers := map[string]int32{}
	for range 20_000 {
		value := strings.Repeat("\x00", rng.IntN(40)) + string(repetitiveBytes(rng, rng.IntN(2)))
		if _, ok := numbers[value]; !ok {
			numbers[value] = int32(len(numbers))
		}
		cells, want = append(cells, value), append(want, numbers[value])
	}
	c := columnartest.FromCells(arena, &schema.Type{Kind: schema.Binary}, cells)
	table := newInterner(offheap.NewBudget(testLimit), true, 0)
	defer table.release()
	got := make([]int32, c.Len)
	table.number(got, c.Data, c.Offsets)
	require.Greater(t, table.count, cachedEntries)
	require.Equal(t, want, got)

	count, size := leastDistinct(arena, c.Data, c.Offsets)
	require.True(t, count <= table.count && size <= table.valueBytes())
	require.InEpsilon(t, table.count, count, 0.03)
}

func TestExtremeStringsAgreeWithASort(t *testing.T) { simdtest.Both(t, extremesOfRandomStrings) }

func extremesOfRandomStrings(t *testing.T) {
	rng := newRand(t)
	for range 2000 {
		prefix, values := strings.Repeat("p", rng.IntN(10)), make([]string, 1+rng.IntN(oneOf(rng, 12, 100)))
		for i := range values {
			values[i] = prefix[rng.IntN(2)*rng.IntN(len(prefix)+1):]
			for range rng.IntN(4) {
				values[i] += oneOf(rng, "\x00", "a", "q", "\xff")
			}
		}
		offsets := []int32{0}
		for _, value := range values {
			offsets = append(offsets, offsets[len(offsets)-1]+int32(len(value)))
		}
		low, high := extremeStrings([]byte(strings.Join(values, "")), offsets)
		require.Equal(t, []string{slices.Min(values), slices.Max(values)}, []string{string(low), string(high)}, "%q", values)
	}
}

func TestRunningSums(t *testing.T) {
	simdtest.Both(t, func(t *testing.T) {
		rng := newRand(t)
		for n := range 400 {
			shift, start, step := rng.IntN(32), rng.Int32()>>rng.IntN(32), int32(rng.Uint32())
			var input, values, offsets []int32
			last, end := start, int(start)
			for range n % 50 {
				v := rng.Uint32() >> shift
				last, end = last+int32(v)+step, end+int(v)
				input, values, offsets = append(input, int32(v)), append(values, last), append(offsets, int32(end))
			}
			got := slices.Clone(input)
			require.Equal(t, last, accumulate(got, start, step))
			require.Equal(t, values, got)
			require.Equal(t, end, sumLengths(input, int(start)))
			require.Equal(t, offsets, input)
		}
	})
}
