package parquetio

import "lakeio/native/internal/simd"

// skipGroupsBetween is skipBetween for leading groups of four values, where low is below high.
func skipGroupsBetween(data []byte, offsets []int32, low, high uint64) []int32 {
	if groups := (len(offsets) - 1) / 4; simd.Enabled && groups > 0 {
		return offsets[4*skipBetweenAVX2(data, &offsets[0], groups, low, high):]
	}
	return offsets
}

// skipBetweenAVX2 returns how many groups it passed. It reads nothing past the end of data.
//
//go:noescape
func skipBetweenAVX2(data []byte, offsets *int32, groups int, low, high uint64) (passed int)
