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
	sides := []struct {
		files  []catalog.File
		change merge.Change
		sign   int64
	}{{removed, merge.Delete, -1}, {added, merge.Insert, +1}}
	rows := func(files []catalog.File) columnar.Stream {
		return q.InOrder(ctx, []read.Split{{Files: files}}, q.Budget.Limit()/4)
	}
	t := tally{passes: 1, seeds: [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}}
	cancels := len(removed) > 0 && len(added) > 0
	if cancels {
		went, _ := datafile.Size(removed)
		came, _ := datafile.Size(added)
		t.passes += uint64((went + came) * tallyRowBytes / max(q.Budget.Limit()/2, 1<<20))
	}
	for ; t.pass < t.passes; t.pass++ {
		t.counts = map[[2]uint64]int64{}
		for i := 0; cancels && i < len(sides); i++ {
			if err := columnar.Each(rows(sides[i].files), func(b *columnar.Batch) error {
				t.each(b, func(_ int, digest [2]uint64) { t.counts[digest] += sides[i].sign })
				return nil
			}); err != nil {
				return err
			}
		}
		for _, side := range sides {
			if err := deliver(columnar.Map(rows(side.files), func(b *columnar.Batch) (*columnar.Batch, error) {
				mask := bytes.Repeat([]byte{1}, b.Len)
				if cancels {
					t.takeSurplus(b, side.sign, mask)
				}
				kept, err := columnar.Filter(q.Budget, q.Pool, b, len(b.Columns), mask)
				if kept == nil {
					return nil, err
				}
				return labelled(kept, bytes.Repeat([]byte{side.change}, kept.Len)), nil
			})); err != nil {
				return err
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

// takeSurplus marks the rows that this side has more often than the other.
func (t *tally) takeSurplus(b *columnar.Batch, sign int64, mask []byte) {
	clear(mask)
	t.each(b, func(row int, digest [2]uint64) {
		if t.counts[digest]*sign > 0 {
			t.counts[digest] -= sign
			mask[row] = 1
		}
	})
}
