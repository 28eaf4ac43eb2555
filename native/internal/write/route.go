package write

import (
	"bytes"
	"io"
	"slices"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/keys"
	"lakeio/native/internal/merge"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
)

// A place is one bucket of one partition.
type place struct {
	partition string
	bucket    int
}

// sorted is a batch in which the rows of places[i] are [starts[i], starts[i+1]).
type sorted struct {
	rows   *columnar.Batch
	places []place
	starts []int
}

// sort groups a copy of the batch by place, and puts each group in key order. It changes nothing in
// the writer, so several may run at once.
//
// Sorting each batch while it is in the cache leaves only a merge for the end, whose gather reads
// every batch front to back. One sort of the whole buffer would miss the cache twice for each value.
func (w *Writer) sort(b *columnar.Batch) (sorted, error) {
	budget, pool := w.output.Budget, w.output.Pool
	scratch := budget.NewArena()
	defer scratch.Release()
	r, err := w.route(scratch, b)
	if err != nil {
		return sorted{}, err
	}
	starts := make([]int, len(r.places)+1)
	for slot, count := range r.counts {
		starts[slot+1] = starts[slot] + count
	}
	entries, next := offheap.Make[keys.Entry](scratch, b.Len), slices.Clone(starts)
	for row, slot := range r.slots {
		entries[next[slot]].Pick = columnar.Pick{Row: uint32(row)}
		next[slot]++
	}
	if w.table.Keyed() {
		if err := w.orderByKey(scratch, b, entries, starts); err != nil {
			return sorted{}, err
		}
	}
	picks := offheap.Make[columnar.Pick](scratch, b.Len)
	for i, e := range entries {
		picks[i] = e.Pick
	}
	rows, err := columnar.Build(budget, pool, b.Len, len(b.Columns), func(arena *offheap.Arena, c int) (*columnar.Column, error) {
		return columnar.Permute(arena, b.Columns[c], picks)
	})
	return sorted{rows, r.places, starts}, err
}

// orderByKey sorts each group of entries.
func (w *Writer) orderByKey(scratch *offheap.Arena, b *columnar.Batch, entries []keys.Entry, starts []int) error {
	encoded, err := keys.Encode(scratch, schema.At(b.Columns, w.layout.Key))
	if err != nil {
		return err
	}
	spare := offheap.Make[keys.Entry](scratch, b.Len)
	return w.output.Pool.ForRows(b.Len, len(starts)-1, func(i int) error {
		sorter := keys.Sorter{Keys: []*columnar.Column{encoded}}
		sorter.Sort(entries[starts[i]:starts[i+1]], spare[starts[i]:starts[i+1]])
		return nil
	})
}

// route says where the rows of one batch go: row i to places[slots[i]].
type route struct {
	slots  []uint32
	places []place
	counts []int
}

func (w *Writer) route(arena *offheap.Arena, b *columnar.Batch) (route, error) {
	t, buckets := w.table, max(1, w.target.Buckets)
	columns := func(ids []schema.FieldID) []*columnar.Column {
		return schema.At(b.Columns, schema.Positions(t.Fields, ids))
	}
	var r route
	if buckets > 1 {
		r.slots = keys.Hash(arena, columns(t.HashBy))
	} else {
		r.slots = offheap.Cast[uint32](arena.Zeroed(4 * b.Len))
	}
	var partitions *columnar.Column
	if spec := w.partitioning; len(spec) > 0 {
		temporary := arena.Sibling()
		defer temporary.Release()
		var err error
		if partitions, err = spec.Values(temporary, columns(spec.Sources())); err != nil {
			return r, err
		}
	}
	// Each partition has a slot, plus one, for each of its buckets that has rows.
	type partitionSlots struct {
		value string
		slots []uint32
	}
	seen := map[string]*partitionSlots{}
	current := &partitionSlots{slots: make([]uint32, buckets)}
	for row, hash := range r.slots {
		if partitions != nil && (row == 0 || !bytes.Equal(partitions.Value(row), partitions.Value(row-1))) {
			if current = seen[string(partitions.Value(row))]; current == nil {
				current = &partitionSlots{string(partitions.Value(row)), make([]uint32, buckets)}
				seen[current.value] = current
			}
		}
		bucket := keys.Bucket(hash, buckets)
		if current.slots[bucket] == 0 {
			r.places, r.counts = append(r.places, place{current.value, bucket}), append(r.counts, 0)
			current.slots[bucket] = uint32(len(r.places))
		}
		r.slots[row] = current.slots[bucket] - 1
		r.counts[r.slots[row]]++
	}
	return r, nil
}

// arrange returns a function that streams stretches of the buffer as a run: merged and folded in a
// keyed table, and otherwise in arrival order.
func (w *Writer) arrange() (func([]keys.Stretch) columnar.Stream, error) {
	if err := w.admit(0); err != nil || len(w.buffer) == 0 {
		return nil, err
	}
	if w.table.Keyed() {
		buffered, err := merge.NewBuffered(w.spec, w.buffer)
		return buffered.Run, err
	}
	return func(stretches []keys.Stretch) columnar.Stream { return &inOrder{w.buffer, stretches} }, nil
}

type inOrder struct {
	buffer    []*columnar.Batch
	stretches []keys.Stretch
}

func (o *inOrder) Next() (*columnar.Batch, error) {
	if len(o.stretches) == 0 {
		return nil, io.EOF
	}
	s := o.stretches[0]
	o.stretches = o.stretches[1:]
	return o.buffer[s.Source].Slice(int(s.From), int(s.To)), nil
}

func (*inOrder) Close() {}
