package write

import (
	"bytes"
	"io"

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

// route lists, for each place, its rows of the buffer in arrival order. The lists are in the arena.
func (w *Writer) route(arena *offheap.Arena) (map[place][]columnar.Pick, error) {
	routes := make([]chunkRoute, len(w.buffer))
	scratch := w.output.Budget.NewArena()
	defer scratch.Release()
	err := w.output.Pool.For(len(routes), func(i int) (err error) {
		routes[i], err = w.routeChunk(scratch, w.buffer[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	totals := map[place]int{}
	for _, r := range routes {
		for slot, p := range r.places {
			totals[p] += r.counts[slot]
		}
	}
	all := offheap.Make[columnar.Pick](arena, w.rows)
	picks := make(map[place][]columnar.Pick, len(totals))
	for p, total := range totals {
		picks[p], all = all[:0:total], all[total:]
	}
	for source, r := range routes {
		lists := make([][]columnar.Pick, len(r.places))
		for slot, p := range r.places {
			lists[slot] = picks[p]
		}
		for row, slot := range r.slots {
			lists[slot] = append(lists[slot], columnar.Pick{Source: uint32(source), Row: uint32(row)})
		}
		for slot, p := range r.places {
			picks[p] = lists[slot]
		}
	}
	return picks, nil
}

// chunkRoute says where the rows of one batch go: row i to places[slots[i]].
type chunkRoute struct {
	slots  []uint32
	places []place
	counts []int
}

func (w *Writer) routeChunk(arena *offheap.Arena, b *columnar.Batch) (chunkRoute, error) {
	t, buckets := w.table, max(1, w.target.Buckets)
	columns := func(ids []schema.FieldID) []*columnar.Column {
		return schema.At(b.Columns, schema.Positions(t.Fields, ids))
	}
	var r chunkRoute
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

// arrange returns a function that streams rows of the buffer as a run: sorted and folded in a keyed
// table, and otherwise in arrival order.
func (w *Writer) arrange() (func([]columnar.Pick) columnar.Stream, error) {
	if len(w.buffer) == 0 {
		return nil, nil
	}
	if w.table.Keyed() {
		unsorted, err := merge.NewUnsorted(w.spec, w.buffer)
		return unsorted.Run, err
	}
	sources, step := columnar.Transpose(w.buffer, len(w.table.Fields)), merge.RowsPerBatch(w.buffer)
	return func(picks []columnar.Pick) columnar.Stream { return &gathered{w, sources, picks, step} }, nil
}

type gathered struct {
	writer  *Writer
	sources [][]*columnar.Column
	picks   []columnar.Pick
	step    int
}

func (g *gathered) Next() (*columnar.Batch, error) {
	if len(g.picks) == 0 {
		return nil, io.EOF
	}
	picks := g.picks[:min(g.step, len(g.picks))]
	g.picks = g.picks[len(picks):]
	return columnar.GatherBatch(g.writer.output.Budget, g.writer.output.Pool, g.sources, picks)
}

func (*gathered) Close() {}
