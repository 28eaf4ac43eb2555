package parquetio

import "lakeio/native/internal/simd"

// sumGroups is accumulate for the leading groups of eight values. It returns how many values it
// did, and a number that none of them was above, taken as unsigned.
func sumGroups(values []int32, last, step int32) (done int, bound uint32) {
	if done = len(values) &^ 7; done == 0 || !simd.Enabled {
		return 0, 0
	}
	return done, sumAVX2(values[:done], last, step)
}

//go:noescape
func sumAVX2(values []int32, last, step int32) (bound uint32)

// A narrow block has the usual shape, a least delta of at most two bytes, and deltas of at most 16 bits.
const (
	maxNarrowWidth = 16
	maxNarrowBytes = 2 + usualMiniblocks + usualBlock*maxNarrowWidth/8
)

// unpacking says, for each of eight packed values, which bytes hold it and from which bit.
type unpacking struct {
	bytes  [8][4]byte
	shifts [8]uint32
	mask   uint32
}

var unpackings = func() (widths [maxNarrowWidth + 1]unpacking) {
	for width := range widths {
		u := &widths[width]
		for i := range u.bytes {
			at := byte(i * width / 8)
			u.bytes[i], u.shifts[i] = [4]byte{at, at + 1, at + 2, at + 3}, uint32(i*width%8)
		}
		u.mask = 1<<width - 1
	}
	return widths
}()

// readNarrowBlocks decodes the leading blocks of src that are narrow, fit dst, and are not near the end
// of src. It returns how many values they have, and how many bytes.
func readNarrowBlocks(dst []int32, src []byte, last int32) (done, taken int) {
	if !simd.Enabled || len(dst) < usualBlock || len(src) < maxNarrowBytes {
		return 0, 0
	}
	return deltaBlocksAVX2(dst, src, last, &unpackings)
}

// deltaBlocksAVX2 reads up to 16 bytes past a block.
//
//go:noescape
func deltaBlocksAVX2(dst []int32, src []byte, last int32, widths *[maxNarrowWidth + 1]unpacking) (done, taken int)
