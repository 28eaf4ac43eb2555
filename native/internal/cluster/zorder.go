package cluster

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/keys"
	"lakeio/native/internal/offheap"
)

const (
	// Two columns of ten billion rows have a thousand pages along each axis, which this resolves.
	sampleRows = 16 << 10

	// Statistics hold 64 bytes of a string, so what comes much later cannot help to prune.
	rankedBytes = 96
)

// A scale ranks the values of one column from 0 to 65535, by the share of a sample below them. Raw
// bits would not do: skew, a shared prefix or a small range leaves the leading ones all alike.
type scale struct {
	values [][]byte // encoded, distinct and ascending
	below  []int    // the size of the sample below each value, and last its whole size
}

func newScale(sample [][]byte) scale {
	slices.SortFunc(sample, bytes.Compare)
	var s scale
	for i, value := range sample {
		if i == 0 || !bytes.Equal(value, sample[i-1]) {
			s.values, s.below = append(s.values, value), append(s.below, i)
		}
	}
	s.below = append(s.below, len(sample))
	return s
}

func ranked(encoded *columnar.Column, row int) []byte {
	value := encoded.Value(row)
	return value[:min(len(value), rankedBytes)]
}

// rank fills in the rank of each row. A frequent value takes the middle of its share, so that two
// values of about equal weight differ in the first bit. Walking the rows in order costs a
// comparison or so for each, where a search would cost fourteen.
func (s scale) rank(arena *offheap.Arena, c *columnar.Column, ranks []uint16) error {
	encoded, err := keys.EncodeNullable(arena, []*columnar.Column{c})
	if err != nil {
		return err
	}
	var rank uint16
	at, size := 0, max(1, s.below[len(s.values)])
	for _, entry := range inKeyOrder(arena, encoded) {
		if differs := entry.Word == 1; differs {
			var equal bool
			at, equal = s.seek(at, ranked(encoded, int(entry.Pick.Row)))
			twice := 2 * s.below[at]
			if equal {
				twice = s.below[at] + s.below[at+1]
			}
			rank = uint16(min(math.MaxUint16, twice<<15/size))
		}
		ranks[entry.Pick.Row] = rank
	}
	return nil
}

// seek finds the first of the values that is not less than the given one, and is not before from.
func (s scale) seek(from int, value []byte) (at int, equal bool) {
	reach := 1
	for from+reach <= len(s.values) && bytes.Compare(s.values[from+reach-1], value) < 0 {
		from, reach = from+reach, 2*reach
	}
	at, equal = slices.BinarySearchFunc(s.values[from:min(from+reach, len(s.values))], value, bytes.Compare)
	return from + at, equal
}

// measure makes a scale for each column of a stream of so many rows. It draws one row from each of
// equal stretches, at random so that a period in the data cannot mislead it.
func measure(stream columnar.Stream, columns int, rows int64) ([]scale, error) {
	random := rand.New(rand.NewPCG(1, 2)) // the same rows should give the same files
	stride := rows/sampleRows + 1
	samples := make([][][]byte, columns)
	first, next := int64(0), random.Int64N(stride)
	err := columnar.Each(stream, func(b *columnar.Batch) error {
		var picks []columnar.Pick
		for ; next < first+int64(b.Len); next = (next/stride+1)*stride + random.Int64N(stride) {
			picks = append(picks, columnar.Pick{Row: uint32(next - first)})
		}
		if first += int64(b.Len); len(picks) == 0 {
			return nil
		}
		for c := range samples {
			drawn, err := columnar.Gather(b.Arena, b.Columns[c:c+1], picks)
			if err == nil {
				drawn, err = keys.EncodeNullable(b.Arena, []*columnar.Column{drawn})
			}
			if err != nil {
				return err
			}
			for row := range picks {
				samples[c] = append(samples[c], bytes.Clone(ranked(drawn, row)))
			}
		}
		return nil
	})
	scales := make([]scale, columns)
	for c := range scales {
		scales[c] = newScale(samples[c])
	}
	return scales, err
}

// zKeys makes keys of the bits of the columns' ranks, taken in turn, and then the position.
func zKeys(scales []scale) keyMaker {
	n := len(scales)
	var spread [256]uint64 // the bits of a byte, n apart, from the top of the word down
	for value := range spread {
		for bit := range 8 {
			spread[value] |= uint64(value>>(7-bit)&1) << (63 - bit*n)
		}
	}
	return func(arena *offheap.Arena, columns []*columnar.Column, first int64) (*columnar.Column, error) {
		rows, width := columns[0].Len, 2*n+8
		ranks := offheap.Make[uint16](arena, rows)
		words := offheap.Cast[[2]uint64](arena.Zeroed(16 * rows))
		for c, s := range scales {
			scratch := arena.Sibling()
			err := s.rank(scratch, columns[c], ranks)
			scratch.Release()
			if err != nil {
				return nil, err
			}
			for row, rank := range ranks {
				words[row][0] |= spread[rank>>8] >> c
				words[row][1] |= spread[rank&0xff] >> c
			}
		}
		out := &columnar.Column{Type: keyField.Type, Len: rows, Offsets: offheap.Make[int32](arena, rows+1), Data: arena.Bytes(rows * width)}
		out.Offsets[0] = 0
		for row, word := range words {
			// Each word has n bytes that count, and the next overwrites the rest.
			key := out.Data[row*width:]
			binary.BigEndian.PutUint64(key, word[0])
			binary.BigEndian.PutUint64(key[n:], word[1])
			binary.BigEndian.PutUint64(key[2*n:], uint64(first)+uint64(row))
			out.Offsets[row+1] = int32((row + 1) * width)
		}
		return out, nil
	}
}
