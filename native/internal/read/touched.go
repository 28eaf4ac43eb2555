package read

import (
	"context"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/columnar"
	"lakeio/native/internal/keys"
	"lakeio/native/internal/merge"
	"lakeio/native/internal/schema"
)

// EachKeySet finds the keys that have a state in any of the runs, which are of one partition, and
// that the query's KeyFilter allows. It gives them to visit in ascending sets of bounded size.
// Before that, onKeys, if not nil, borrows the set's keys as batches of the key columns.
func (q *Query) EachKeySet(
	ctx context.Context, runs [][]catalog.File, memory int64,
	onKeys func(*columnar.Batch) error, visit func(*KeySet) error,
) error {
	// Under these rules every key leaves exactly one state.
	table := *q.Table
	table.Rules = &merge.Rules{Engine: merge.Deduplicate, Key: table.Key}
	onlyKeys := Query{Folder: q.Folder, Table: &table, Goal: merge.States, KeyFilter: q.KeyFilter}
	states, err := onlyKeys.merged(ctx, runs, schema.Positions(table.Fields, table.Key), memory/2)
	if err != nil {
		return err
	}
	set := newKeySet(q.Budget, q.Table)
	err = columnar.Each(states, func(b *columnar.Batch) error {
		b.Columns = b.Columns[:len(table.Key)]
		encoded, err := keys.Encode(b.Arena, b.Columns)
		if err == nil && onKeys != nil {
			err = onKeys(b)
		}
		if err != nil {
			return err
		}
		for row := range b.Len {
			set.add(encoded.Value(row))
		}
		if int64(len(set.data)+8*set.len()) < min(memory/2, maxKeySetBytes) {
			return nil
		}
		full := set
		set = newKeySet(q.Budget, q.Table)
		return visit(full)
	})
	if err != nil || set.len() == 0 {
		return err
	}
	return visit(set)
}

const maxKeySetBytes = 16 << 20

// Bucket streams the query's rows from one of datafile.Buckets, which may be empty, in key order.
func (q Query) Bucket(ctx context.Context, files []catalog.File, memory int64) columnar.Stream {
	return q.InOrder(ctx, q.PlanBucket(files), memory)
}
