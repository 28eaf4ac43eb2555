package keys

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/offheap"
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

const wordBytes = 7

// Sorter orders rows by key. Rows with equal keys keep their order.
type Sorter struct {
	// Keys holds the result of Encode for each source.
	Keys []*columnar.Column

	counts []int32 // a stack of histograms
	digits []uint16
}

// Sort orders the entries by their picks' keys. scratch is as long as entries.
func (s *Sorter) Sort(entries, scratch []Entry) {
	if len(entries) > 0 {
		s.sortFrom(entries, scratch, 0)
	}
}

// Stretch is rows [From, To) of one source.
type Stretch struct{ Source, From, To uint32 }

// Merge is Sort for the rows of stretches, each of which is sorted and not empty. It fills entries,
// which is as long as they are together.
func (s *Sorter) Merge(entries, scratch []Entry, stretches []Stretch) {
	first := s.Keys[stretches[0].Source].Value(int(stretches[0].From))
	depth, bounds := len(first), make([]int, len(stretches)+1)
	for i, stretch := range stretches {
		keys := s.Keys[stretch.Source]
		depth = commonPrefix(first[:depth], keys.Value(int(stretch.From)))
		depth = commonPrefix(first[:depth], keys.Value(int(stretch.To-1)))
		bounds[i+1] = bounds[i] + int(stretch.To-stretch.From)
	}
	for i, stretch := range stretches {
		loadStretch(entries[bounds[i]:bounds[i+1]], s.Keys[stretch.Source], stretch, depth)
	}
	mergeStretches(entries, scratch, bounds, false)
	s.breakTies(entries, scratch, depth)
}

func loadStretch(entries []Entry, keys *columnar.Column, stretch Stretch, depth int) {
	start, data := int(keys.Offsets[stretch.From]), keys.Data
	if stride := keys.Stride; stride > 0 {
		left := min(stride-depth, wordBytes+1)
		mask, at, pick := wordMasks[left], start+depth, columnar.Pick{Source: stretch.Source, Row: stretch.From}
		for i := range entries {
			entries[i] = Entry{binary.BigEndian.Uint64(data[at:at+8:at+8])&mask | uint64(left), pick}
			at, pick.Row = at+stride, pick.Row+1
		}
		return
	}
	for i, end := range keys.Offsets[stretch.From+1:][:len(entries)] {
		entries[i] = Entry{wordOf(data, start+depth, int(end)), columnar.Pick{Source: stretch.Source, Row: stretch.From + uint32(i)}}
		start = int(end)
	}
}

// wordOf may load past the key's end, from the next key or the slack.
func wordOf(data []byte, start, end int) uint64 {
	left := uint(min(end-start, wordBytes+1))
	return binary.BigEndian.Uint64(data[start:start+8:start+8])&wordMasks[left&15] | uint64(left)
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
			entries[i].Word = wordOf(data, int(offsets[row])+depth, int(offsets[row+1]))
		}
	}
}

var wordMasks = func() (masks [16]uint64) {
	for n := range masks {
		masks[n] = ^(^uint64(0) >> (8 * min(n, wordBytes)))
	}
	return masks
}()

// breakTies finishes entries that are in order of their words, and marks where keys change. Repeated
// keys come at random, so it lists them without a branch, and then compares them in a loop of their own.
func (s *Sorter) breakTies(entries, scratch []Entry, depth int) {
	ties, n := offheap.Cast[uint32](scratch)[:len(entries)], 0
	previous := ^entries[0].Word
	for i := range entries {
		word := entries[i].Word
		_, differs := bits.Sub64(0, word^previous, 0)
		entries[i].Word, ties[n], previous = differs, uint32(i), word
		n += int(word / (wordBytes + 1) & 1 &^ differs) // only a full word may hide a difference
	}
	settled := n == 0 || s.compareTies(entries, ties[:n], depth+wordBytes)
	for i := 0; !settled && i < len(entries); i++ {
		if entries[i].Word != unsorted {
			continue
		}
		start := i - 1
		for entries[start].Word != 1 {
			start--
		}
		for i+1 < len(entries) && entries[i+1].Word != 1 {
			i++
		}
		s.sortFrom(entries[start:i+1], scratch, depth+wordBytes)
	}
}

// unsorted is the Word of an entry whose key differs from the one before, although their words did not.
const unsorted = 2

// compareTiesPortable marks each listed entry whose key is not that of the entry before, and reports
// whether there was none. The two agree on their first depth bytes.
func (s *Sorter) compareTiesPortable(entries []Entry, ties []uint32, depth int) (settled bool) {
	settled = true
	for _, i := range ties {
		if string(s.key(entries[i-1])[depth:]) != string(s.key(entries[i])[depth:]) {
			entries[i].Word, settled = unsorted, false
		}
	}
	return settled
}
