package merge

import (
	"io"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/keys"
	"lakeio/native/internal/offheap"
)

// Unsorted is batches of states in arrival order, from which sorted runs are drawn. It borrows the
// batches, and is safe for concurrent use.
type Unsorted struct {
	spec     *Spec
	sources  sources
	keys     []*columnar.Column
	foldRows int
}

// NewUnsorted prepares one or more batches for sorting.
func NewUnsorted(spec *Spec, batches []*columnar.Batch) (*Unsorted, error) {
	u := &Unsorted{
		spec:     spec,
		sources:  arrange(batches, len(spec.Fields)),
		keys:     make([]*columnar.Column, len(batches)),
		foldRows: RowsPerBatch(batches),
	}
	return u, spec.Pool.For(len(batches), func(i int) (err error) {
		u.keys[i], err = spec.Keys(batches[i])
		return err
	})
}

// RowsPerBatch says how many rows to gather from these batches at a time. It goes by the widest
// batch, since a sort may bring the wide rows together.
func RowsPerBatch(batches []*columnar.Batch) int {
	widest := 1
	for _, b := range batches {
		widest = max(widest, b.Size(0, b.Len)/b.Len)
	}
	return max(1, min(16<<10, foldBytes/widest))
}

// Run sorts the picked rows, which are in arrival order, and streams them folded.
func (u *Unsorted) Run(picks []columnar.Pick) columnar.Stream {
	r := &sortedRun{from: u, fold: fold{Spec: u.spec}, arena: u.spec.Budget.NewArena()}
	r.entries = offheap.Make[keys.Entry](r.arena, len(picks))
	for i, p := range picks {
		r.entries[i].Pick = p
	}
	scratch := u.spec.Budget.NewArena()
	defer scratch.Release()
	sorter := keys.Sorter{Keys: u.keys}
	sorter.Sort(r.entries, offheap.Make[keys.Entry](scratch, len(picks)))
	return r
}

type sortedRun struct {
	from    *Unsorted
	fold    fold
	arena   *offheap.Arena
	entries []keys.Entry // those that are left
}

func (r *sortedRun) Next() (*columnar.Batch, error) {
	for len(r.entries) > 0 {
		// Counting keys, not rows, gives full pages; the second bound is for keys with many rows.
		end, found := 0, 0
		for ; end < len(r.entries); end++ {
			first := r.entries[end].Word == 1
			if first && (found == r.from.foldRows || end >= 4*r.from.foldRows) {
				break
			}
			found += int(r.entries[end].Word)
		}
		r.fold.add(r.entries[:end])
		r.entries = r.entries[end:]
		if out, err := r.fold.run(r.from.sources); out != nil || err != nil {
			return out, err
		}
	}
	return nil, io.EOF
}

func (r *sortedRun) Close() {
	if r.arena != nil {
		r.arena.Release()
		r.arena, r.entries = nil, nil
	}
}
