package modify

import (
	"bytes"
	"context"
	"slices"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/columnar"
	"lakeio/native/internal/datafile"
	"lakeio/native/internal/definition"
	"lakeio/native/internal/merge"
	"lakeio/native/internal/read"
	"lakeio/native/internal/schema"
	"lakeio/native/internal/write"
)

// matching is the query for the rows to change. A delete needs only their keys.
func (w *Work) matching() read.Query {
	q := w.query
	if w.values == nil {
		q.Columns = schema.Positions(q.Table.Fields, q.Table.Key)
	}
	return q
}

// change writes the explicit deletes or updates for a batch of matching.
func (w *Work) change(ctx context.Context, out *write.Writer, b *columnar.Batch) error {
	if w.values == nil {
		return forget(ctx, w.query.Table, out, b)
	}
	rows, err := w.updated(b, nil)
	if err != nil {
		return err
	}
	return out.Add(ctx, rows, bytes.Repeat([]byte{merge.Set}, b.Len))
}

// forget writes explicit deletes for a batch of the key columns.
func forget(ctx context.Context, t *definition.Table, out *write.Writer, keys *columnar.Batch) error {
	rows := &columnar.Batch{Len: keys.Len, Columns: make([]*columnar.Column, len(t.Fields)), Arena: keys.Arena}
	for i, f := range t.Fields {
		if at := slices.Index(t.Key, f.ID); at >= 0 {
			rows.Columns[i] = keys.Columns[at]
		} else {
			rows.Columns[i] = columnar.Nulls(keys.Arena, f.Type, keys.Len)
		}
	}
	return out.Add(ctx, rows, bytes.Repeat([]byte{merge.Forget}, keys.Len))
}

// redoKeys decides again about the keys that others have written. The runs so far may have changed
// such a key, so it first restores the key's state exactly: a delete, and then a copy.
func (w *Work) redoKeys(ctx context.Context, out *write.Writer, files []catalog.File, touched [][]catalog.File) error {
	memory := w.output.Budget.Limit() / 4
	restores := len(w.Runs) > 0
	var onKeys func(*columnar.Batch) error
	if restores {
		onKeys = func(keys *columnar.Batch) error { return forget(ctx, w.query.Table, out, keys) }
	}
	for _, group := range datafile.Align(append([][]catalog.File{files}, touched...)...) {
		live := group[0]
		var runs [][]catalog.File
		for _, written := range group[1:] {
			runs = append(runs, datafile.Runs(written)...)
		}
		err := w.query.EachKeySet(ctx, runs, memory, onKeys, func(set *read.KeySet) error {
			if restores {
				states := read.Everything(w.query.Folder, w.query.Table, merge.OldestStates).Restrict(set).Bucket(ctx, live, memory)
				if err := columnar.Each(states, func(b *columnar.Batch) error { return out.AddStates(ctx, b) }); err != nil {
					return err
				}
			}
			rows := w.matching().Restrict(set).Bucket(ctx, live, memory)
			return columnar.Each(w.inSteps(rows), func(b *columnar.Batch) error { return w.change(ctx, out, b) })
		})
		if err != nil {
			return err
		}
	}
	return nil
}
