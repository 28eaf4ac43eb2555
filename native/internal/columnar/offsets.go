package columnar

import (
	"bytes"

	"lakeio/native/internal/offheap"
)

// shiftOffsets sets each of to to that of from plus by. It reports whether none of from is negative
// or less than the one before.
func shiftOffsets[T int32 | int64](to []int32, from []T, by T) (rising bool) {
	done, signs := 0, from[0]
	if narrow, is32 := any(&from).(*[]int32); is32 {
		var narrowSigns int32
		done, narrowSigns = shiftGroups(to[:len(from)], *narrow, int32(by))
		signs |= T(narrowSigns)
	}
	previous := from[done]
	for i, offset := range from[done:] {
		signs |= offset | (offset - previous)
		to[done+i], previous = int32(offset+by), offset
	}
	return signs >= 0
}

// Lengths fills in the distance from each offset to the next.
func Lengths(lengths, offsets []int32) {
	offsets = offsets[:len(lengths)+1]
	for i := subtractGroups(lengths, offsets); i < len(lengths); i++ {
		lengths[i] = offsets[i+1] - offsets[i]
	}
}

// offsetsBlock is how many offsets are worked on at a time, so that they stay in the first cache.
const offsetsBlock = 512

// Steps fills in the offsets after the first, each a stride beyond the one before.
func Steps(offsets []int32, stride int) {
	done := min(len(offsets), 32)
	for i := 1; i < done; i++ {
		offsets[i] = offsets[i-1] + int32(stride)
	}
	for done < len(offsets) {
		n := min(done, offsetsBlock+1, len(offsets)-done)
		shiftOffsets(offsets[done:], offsets[:n], int32(done*stride))
		done += n
	}
}

// StrideOf returns the distance between the offsets if it is always the same, and otherwise 0.
func StrideOf(offsets []int32) int {
	n := len(offsets) - 1
	if n < 1 || int(offsets[n]-offsets[0]) != n*int(offsets[1]-offsets[0]) {
		return 0
	}
	stride := offsets[1] - offsets[0]
	var block [offsetsBlock]int32
	for len(offsets) > 1 {
		lengths := block[:min(len(block), len(offsets)-1)]
		Lengths(lengths, offsets)
		if lengths[0] != stride || !bytes.Equal(offheap.Cast[byte](lengths[1:]), offheap.Cast[byte](lengths[:len(lengths)-1])) {
			return 0
		}
		offsets = offsets[len(lengths):]
	}
	return int(stride)
}
