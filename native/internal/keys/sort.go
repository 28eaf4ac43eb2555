package keys

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"lakeio/native/internal/columnar"
)

// Entry is a row in a sort.
//
// While sorting, Word holds seven bytes of the row's key, from a depth up to which all keys under
// comparison agree, and then the number of bytes left from there, at most 8. Words therefore order
// as keys do, and equal words that end below 8 are equal keys. Afterwards Word is 1 if the key
// differs from the entry before, and otherwise 0.
type Entry struct {
	Word uint64
	Pick columnar.Pick
}

const (
	wordBytes     = 7
	insertionSort = 32
	maxDigitBits  = 15
)

// Sorter orders rows by key. Rows with equal keys keep their order.
type Sorter struct {
	// Keys holds the result of Encode for each source.
	Keys []*columnar.Column

	counts []int32 // a stack of histograms
}

// Sort orders the entries by their picks' keys. scratch is as long as entries.
func (s *Sorter) Sort(entries, scratch []Entry) {
	if len(entries) > 0 {
		s.sortFrom(entries, scratch, 0)
	}
}

// Merge is Sort for entries that are sorted stretches: stretch i is [bounds[i], bounds[i+1]), and
// none is empty.
func (s *Sorter) Merge(entries, scratch []Entry, bounds []int) {
	first := s.key(entries[0])
	depth := len(first)
	for i, start := range bounds[:len(bounds)-1] {
		depth = commonPrefix(first[:depth], s.key(entries[start]))
		depth = commonPrefix(first[:depth], s.key(entries[bounds[i+1]-1]))
	}
	s.loadWords(entries, depth)
	mergeStretches(entries, scratch, bounds, false)
	s.breakTies(entries, scratch, depth)
}

func (s *Sorter) key(e Entry) []byte {
	c := s.Keys[e.Pick.Source]
	return c.Data[c.Offsets[e.Pick.Row]:c.Offsets[e.Pick.Row+1]]
}

// sortFrom sorts entries whose keys agree on their first depth bytes.
func (s *Sorter) sortFrom(entries, scratch []Entry, depth int) {
	shared := s.key(entries[0])[depth:]
	for i := 1; i < len(entries) && len(shared) > 0; i++ {
		shared = shared[:commonPrefix(shared, s.key(entries[i])[depth:])]
	}
	depth += len(shared)
	s.loadWords(entries, depth)
	s.sortWords(entries, scratch[:len(entries)], false)
	s.breakTies(entries, scratch, depth)
}

func commonPrefix(a, b []byte) int {
	n := min(len(a), len(b))
	if bytes.Equal(a[:n], b[:n]) {
		return n
	}
	same := 0
	for a[same] == b[same] {
		same++
	}
	return same
}

func (s *Sorter) loadWords(entries []Entry, depth int) {
	for i := 0; i < len(entries); {
		source := entries[i].Pick.Source
		offsets, data := s.Keys[source].Offsets, s.Keys[source].Data
		for ; i < len(entries) && entries[i].Pick.Source == source; i++ {
			row := int(entries[i].Pick.Row)
			end := int(offsets[row+1])
			start := int(offsets[row]) + depth
			left := uint(min(end-start, wordBytes+1))
			// The load may pass the key's end, into the next key or the slack.
			word := binary.BigEndian.Uint64(data[start : start+8])
			entries[i].Word = word&wordMasks[left&15] | uint64(left)
		}
	}
}

var wordMasks = func() (masks [16]uint64) {
	for n := range masks {
		masks[n] = ^(^uint64(0) >> (8 * min(n, wordBytes)))
	}
	return masks
}()

// breakTies finishes entries that are in order of their words, and marks where keys change.
func (s *Sorter) breakTies(entries, scratch []Entry, depth int) {
	for i := 0; i < len(entries); {
		word, end := entries[i].Word, i+1
		for ; end < len(entries) && entries[end].Word == word; end++ {
			entries[end].Word = 0
		}
		entries[i].Word = 1
		if end-i > 1 && byte(word) > wordBytes && !s.allEqual(entries[i:end]) {
			s.sortFrom(entries[i:end], scratch, depth+wordBytes)
		}
		i = end
	}
}

func (s *Sorter) allEqual(entries []Entry) bool {
	first := s.key(entries[0])
	for _, e := range entries[1:] {
		if !bytes.Equal(first, s.key(e)) {
			return false
		}
	}
	return true
}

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
	// The digit starts at the highest bit that varies. Text leaves most digits unused, so the
	// histogram is about as large as the input.
	top := bits.Len64(differing)
	width := min(top, maxDigitBits, bits.Len(uint(len(from)))+1)
	shift, mask := uint(top-width)&63, uint64(1)<<width-1

	base := len(s.counts)
	s.counts = append(s.counts, make([]int32, 1<<width)...)
	counts := s.counts[base:]
	for i := range from {
		counts[from[i].Word>>shift&mask]++
	}
	var sum int32
	for digit, count := range counts {
		counts[digit] = sum
		sum += count
	}
	for _, e := range from {
		digit := e.Word >> shift & mask
		other[counts[digit]] = e
		counts[digit]++
	}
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
