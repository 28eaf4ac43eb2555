package columnar

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/simd/simdtest"
)

func risingOffsets(rng *rand.Rand, values int) (offsets, lengths []int32) {
	offsets, lengths = []int32{1 + rng.Int32N(100)}, make([]int32, values)
	for i := range lengths {
		lengths[i] = rng.Int32N(20)
		offsets = append(offsets, offsets[i]+lengths[i])
	}
	return offsets, lengths
}

func TestOffsetsAreShiftedCheckedAndSubtracted(t *testing.T) {
	simdtest.Both(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(1, 1))
		for values := range 40 {
			offsets, want := risingOffsets(rng, values)
			shifted, lengths := make([]int32, values+1), make([]int32, values)
			require.True(t, shiftOffsets(shifted, offsets, -offsets[0]))
			require.Zero(t, shifted[0])
			Lengths(lengths, shifted)
			require.Equal(t, want, lengths)

			for at := range offsets {
				for _, wrong := range []int32{-1, math.MinInt32, offsets[max(0, at-1)] - 1} {
					damaged := slices.Clone(offsets)
					damaged[at] = wrong
					require.Equal(t, at == 0 && wrong >= 0, shiftOffsets(shifted, damaged, 0), "%v", damaged)
				}
			}
		}
	})
}

func TestEvenOffsetsAreMadeAndRecognised(t *testing.T) {
	simdtest.Both(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(3, 3))
		for _, values := range []int{1, 2, 3, 30, 31, 32, 33, 511, 512, 513, 514, 1025, 3000} {
			stride, offsets := 1+rng.IntN(50), make([]int32, values+1)
			offsets[0] = rng.Int32N(100)
			Steps(offsets, stride)
			for i, offset := range offsets {
				require.Equal(t, offsets[0]+int32(i*stride), offset)
			}
			require.Equal(t, stride, StrideOf(offsets))
			for at := 1; at < values; at++ {
				offsets[at]++
				require.Zero(t, StrideOf(offsets), "offset %d of %d", at, values)
				offsets[at]--
			}
		}
		require.Zero(t, StrideOf([]int32{7}))
		require.Zero(t, StrideOf([]int32{7, 7, 7}))
	})
}

func BenchmarkOffsets(b *testing.B) {
	offsets, lengths := risingOffsets(rand.New(rand.NewPCG(2, 2)), 8192)
	shifted := slices.Clone(offsets)
	simdtest.Both(b, func(b *testing.B) {
		for b.SetBytes(int64(4 * len(offsets))); b.Loop(); {
			shiftOffsets(shifted, offsets, 7)
			Lengths(lengths, shifted)
		}
	})
}
