package changes

import (
	"bytes"
	"context"
	"hash/maphash"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/columnar"
	"lakeio/native/internal/datafile"
	"lakeio/native/internal/merge"
	"lakeio/native/internal/read"
)

// What a row takes in a tally, with the map's spare room.
const tallyRowBytes = 64

// keyless delivers the rows that went and then those that came, without those that did both.
func keyless(ctx context.Context, q *read.Query, removed, added []catalog.File, deliver Deliver) error {
	sides := []*fileSet{
		{files: removed, change: merge.Delete, sign: -1},
		{files: added, change: merge.Insert, sign: +1},
	}
	rows := func(s *fileSet) columnar.Stream {
		s.seen = 0
		return q.InOrder(ctx, []read.Split{{Files: s.files}}, q.Budget.Limit()/4)
	}
	if len(removed) > 0 && len(added) > 0 {
		if err := markSurplus(sides, q.Budget.Limit()/2, rows); err != nil {
			return err
		}
	}
	for _, s := range sides {
		if err := deliver(columnar.Map(rows(s), func(b *columnar.Batch) (*columnar.Batch, error) {
			kept, err := columnar.Filter(q.Budget, q.Pool, b, len(b.Columns), s.nextMask(b.Len))
			if kept == nil {
				return nil, err
			}
			return labelled(kept, bytes.Repeat([]byte{s.change}, kept.Len)), nil
		})); err != nil {
			return err
		}
	}
	return nil
}

// A fileSet is the files that went, or those that came.
type fileSet struct {
	files  []catalog.File
	change merge.Change
	sign   int64

	surplus []uint64 // a bit for each row that is a change; nil if all are
	seen    int      // rows, in this reading
}

func (s *fileSet) nextMask(rows int) []byte {
	mask := bytes.Repeat([]byte{1}, rows)
	for row := 0; s.surplus != nil && row < rows; row++ {
		mask[row] = byte(s.surplus[(s.seen+row)/64] >> ((s.seen + row) % 64) & 1)
	}
	s.seen += rows
	return mask
}

// markSurplus marks the first of the rows that one side has more often than the other. The marks do
// not depend on the number of passes, so neither does the order of the changes.
func markSurplus(sides []*fileSet, memory int64, rows func(*fileSet) columnar.Stream) error {
	var total int64
	for _, s := range sides {
		n, _ := datafile.Size(s.files)
		s.surplus, total = make([]uint64, n/64+1), total+n
	}
	t := tally{passes: 1 + uint64(total*tallyRowBytes/max(memory, 1<<20)), seeds: [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}}
	count := func(s *fileSet, _ int, digest [2]uint64) { t.counts[digest] += s.sign }
	mark := func(s *fileSet, row int, digest [2]uint64) {
		if t.counts[digest]*s.sign > 0 {
			t.counts[digest] -= s.sign
			s.surplus[row/64] |= 1 << (row % 64)
		}
	}
	for ; t.pass < t.passes; t.pass++ {
		t.counts = map[[2]uint64]int64{}
		for _, step := range []func(*fileSet, int, [2]uint64){count, mark} {
			for _, s := range sides {
				if err := columnar.Each(rows(s), func(b *columnar.Batch) error {
					t.each(b, func(row int, digest [2]uint64) { step(s, s.seen+row, digest) })
					s.seen += b.Len
					return nil
				}); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// A tally counts rows by a randomly keyed 128-bit digest. To bound its memory, each pass takes
// only its share of the digests.
type tally struct {
	seeds        [2]maphash.Seed
	pass, passes uint64
	counts       map[[2]uint64]int64
	row          []byte
}

func (t *tally) each(b *columnar.Batch, visit func(row int, digest [2]uint64)) {
	for row := range b.Len {
		t.row = appendRow(t.row[:0], b.Columns, row)
		if first := maphash.Bytes(t.seeds[0], t.row); first%t.passes == t.pass {
			visit(row, [2]uint64{first, maphash.Bytes(t.seeds[1], t.row)})
		}
	}
}
