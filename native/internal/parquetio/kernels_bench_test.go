package parquetio

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/stretchr/testify/require"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/columnar/columnartest"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
	"lakeio/native/internal/simd/simdtest"
)

// eachTextPage times a kernel on a page of each of three of the contest's columns.
func eachTextPage(b *testing.B, prepare func(page *columnar.Column) func(*offheap.Arena)) {
	budget := offheap.NewBudget(testLimit)
	rows := columnartest.FromRows(budget, contestFields, contestRows(PageRows))
	defer rows.Release()
	for _, name := range []string{"uuid", "city", "job"} {
		b.Run(name, func(b *testing.B) {
			columnartest.Measure(b, budget, PageRows, prepare(rows.Columns[schema.Index(contestFields, name)]))
		})
	}
}

func BenchmarkBounds(b *testing.B) {
	simdtest.Both(b, func(b *testing.B) {
		eachTextPage(b, func(page *columnar.Column) func(*offheap.Arena) { return func(*offheap.Arena) { boundsOf(page) } })
	})
}

func BenchmarkLeastDistinct(b *testing.B) {
	eachTextPage(b, func(page *columnar.Column) func(*offheap.Arena) {
		return func(arena *offheap.Arena) { leastDistinct(arena, page.Data, page.Offsets) }
	})
}

func BenchmarkIntern(b *testing.B) {
	budget := offheap.NewBudget(testLimit)
	eachTextPage(b, func(page *columnar.Column) func(*offheap.Arena) {
		return func(arena *offheap.Arena) {
			table := newInterner(budget, true, 0)
			table.number(offheap.Make[int32](arena, page.Len), page.Data, page.Offsets)
			table.release()
		}
	})
}

func BenchmarkSnappy(b *testing.B) {
	memory := newArena(b)
	eachTextPage(b, func(page *columnar.Column) func(*offheap.Arena) {
		src := offHeap(memory, s2.EncodeSnappy(nil, page.Data))
		return func(arena *offheap.Arena) { require.NoError(b, decompressSnappy(arena.Bytes(len(page.Data)), src)) }
	})
}

// eachWidth times a decoder on a page of random integers of a few sizes.
func eachWidth(b *testing.B, encode func(width int, values []int32) ([]byte, error), decode func(width int, dst []int32, src []byte) error) {
	rng, values := rand.New(rand.NewPCG(1, 1)), make([]int32, PageRows)
	for _, width := range []int{3, 10, 20} {
		for i := range values {
			values[i] = rng.Int32N(1 << width)
		}
		src := offHeap(newArena(b), must(encode(width, values)))
		b.Run(fmt.Sprintf("bits=%d", width), func(b *testing.B) {
			simdtest.Both(b, func(b *testing.B) {
				columnartest.Measure(b, offheap.NewBudget(testLimit), PageRows, func(arena *offheap.Arena) {
					require.NoError(b, decode(width, offheap.Make[int32](arena, PageRows), src))
				})
			})
		})
	}
}

func BenchmarkDeltas(b *testing.B) {
	eachWidth(b, func(_ int, values []int32) ([]byte, error) {
		return new(delta.BinaryPackedEncoding).EncodeInt32(nil, values)
	}, func(_ int, dst []int32, src []byte) error {
		return readDeltas(new(must(newDeltaDecoder(src))), dst)
	})
}

func BenchmarkSumLengths(b *testing.B) {
	lengths := make([]int32, PageRows)
	simdtest.Both(b, func(b *testing.B) {
		columnartest.Measure(b, offheap.NewBudget(testLimit), PageRows, func(*offheap.Arena) { sumLengths(lengths, 0) })
	})
}

func BenchmarkHybridRuns(b *testing.B) {
	eachWidth(b, func(width int, values []int32) ([]byte, error) {
		return (&rle.Encoding{BitWidth: width}).EncodeInt32(nil, values)
	}, func(width int, dst []int32, src []byte) error {
		return (&hybridDecoder{src: src, width: width}).readInts(dst)
	})
}
