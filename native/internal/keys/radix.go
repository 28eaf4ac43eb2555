package keys

import (
	"math/bits"

	"lakeio/native/internal/offheap"
)

const (
	insertionSort = 32
	maxDigitBits  = 15

	// A digit comes from so many bytes of a word, from the first that varies.
	digitBytes = 4
)

// sortWords is a stable MSD radix sort of from, which is as long as other. The result is in other
// if toOther is set, and otherwise in from.
func (s *Sorter) sortWords(from, other []Entry, toOther bool) {
	var differing uint64
	if len(from) > insertionSort {
		differing = unsortedBits(from)
	}
	if differing == 0 {
		if toOther {
			insert(other, from)
		} else {
			insert(from, from)
		}
		return
	}
	base := len(s.counts)
	counts := s.distribute(from, other, differing)

	// Neighbouring small buckets are finished together, by one insertion sort.
	var start, previous int32
	finishSmall := func(end int32) {
		if toOther {
			insert(other[start:end], other[start:end])
		} else {
			insert(from[start:end], other[start:end])
		}
	}
	for _, end := range counts {
		if end-previous > insertionSort {
			finishSmall(previous)
			s.sortWords(other[previous:end], from[previous:end], !toOther)
			start = end
		}
		previous = end
	}
	finishSmall(previous)
	s.counts = s.counts[:base]
}

// distribute copies the entries in the order of a digit of their words. It returns where the entries
// of each digit end, which it leaves on top of s.counts.
func (s *Sorter) distribute(from, to []Entry, differing uint64) []int32 {
	top := bits.Len64(differing)
	width := min(top, maxDigitBits, bits.Len(uint(len(from)))+1)
	base := len(s.counts)
	s.counts = append(s.counts, make([]int32, 1<<width)...)
	counts := s.counts[base:]

	s.digits = append(s.digits[:0], make([]uint16, len(from))...)
	digits := s.digits[:len(from)]
	// If all the bits vary, they are no text.
	if shift, mask := uint(top-width)&63, uint64(1)<<width-1; len(from) < minRankedEntries || differing>>shift == mask {
		for i := range from {
			digits[i] = uint16(from[i].Word >> shift & mask)
			counts[digits[i]]++
		}
	} else {
		skip := uint(bits.LeadingZeros64(differing)) & 56
		var ranks rankTable
		ranks.load(from, skip, len(counts))
		for i := range from {
			head := uint32(from[i].Word << skip >> 32)
			digit := (ranks[0][head>>24] + ranks[1][head>>16&0xff] + ranks[2][head>>8&0xff] + ranks[3][head&0xff]) >> rankFraction
			digits[i] = uint16(digit)
			counts[digit]++
		}
	}
	var sum int32
	for digit, count := range counts {
		counts[digit] = sum
		sum += count
	}
	for i, digit := range digits {
		to[counts[digit]] = from[i]
		counts[digit]++
	}
	return counts
}

// Fewer entries than this would not repay the making of a rankTable.
const minRankedEntries = 512

const rankFraction = 16

// rankTable spreads words evenly over the digits, in order, by the rank of each of their bytes among the
// values that occur in its place. Text uses few of those, so its bits themselves leave most digits empty.
// A digit is the sum of an entry for each byte, without its rankFraction lowest bits.
type rankTable [digitBytes][256]uint32

// load takes the bytes that follow the first skip bits of the words.
func (t *rankTable) load(entries []Entry, skip uint, digits int) {
	var seen [digitBytes][256]byte
	for i := range entries {
		head := uint32(entries[i].Word << (skip & 63) >> 32)
		seen[0][head>>24], seen[1][head>>16&0xff], seen[2][head>>8&0xff], seen[3][head&0xff] = 1, 1, 1, 1
	}
	share := uint32(digits) << rankFraction
	for place := range seen {
		var values uint32
		for _, word := range offheap.Cast[uint64](seen[place][:]) {
			values += uint32(bits.OnesCount64(word))
		}
		share /= values
		var start uint32
		for value, occurs := range &seen[place] {
			t[place][value] = start
			start += share * uint32(occurs)
		}
	}
}

// unsortedBits returns the bits in which the words differ, or 0 if they are already in order.
func unsortedBits(entries []Entry) uint64 {
	var differing, descents uint64
	previous := entries[0].Word
	for i := range entries {
		word := entries[i].Word
		_, borrow := bits.Sub64(word, previous, 0)
		differing, descents, previous = differing|(word^previous), descents|borrow, word
	}
	return differing * descents
}

// insert is an insertion sort of from into to, which may be the same slice.
func insert(to, from []Entry) {
	to = to[:len(from)]
	for i, e := range from {
		for ; i > 0 && to[i-1].Word > e.Word; i-- {
			to[i] = to[i-1]
		}
		to[i] = e
	}
}
