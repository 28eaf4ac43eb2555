// Package changes computes what a commit did to a table's rows, from the files before and after.
//
// A batch of changes has a column for each of the table's fields, and then one of merge.Change,
// which it may leave out if all are inserts. So it can be stored as a batch of states is.
package changes

import (
	"context"
	"slices"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/columnar"
	"lakeio/native/internal/datafile"
	"lakeio/native/internal/definition"
	"lakeio/native/internal/merge"
	"lakeio/native/internal/read"
)

// Commit is the files around one snapshot.
type Commit struct {
	Added, Removed []catalog.File
	// Before and After are those of the partitions that it touched. A keyless table needs neither.
	Before, After []catalog.File
}

// Deliver drains a stream of changes and closes it. It may be called from several goroutines.
type Deliver = func(columnar.Stream) error

// Compute delivers the changes of a commit. A -U and its +U are neighbours in one batch.
func Compute(ctx context.Context, folder *datafile.Folder, t *definition.Table, c Commit, deliver Deliver) error {
	query := read.Everything(folder, t, merge.Rows)
	if !t.Keyed() {
		return keyless(ctx, &query, without(c.Removed, c.Added), without(c.Added, c.Removed), deliver)
	}
	const added, removed, before, after = 0, 1, 2, 3
	groups := slices.DeleteFunc(datafile.Align(c.Added, c.Removed, c.Before, c.After), func(g [][]catalog.File) bool {
		return len(g[added])+len(g[removed]) == 0
	})
	splits := make([]read.Split, len(groups))
	for i, g := range groups {
		splits[i] = read.Split{Files: slices.Concat(g...), Merge: true}
	}
	return query.EachSplit(ctx, splits, func(ctx context.Context, i int, memory int64) error {
		g := groups[i]
		if len(g[before]) == 0 {
			return deliver(query.Bucket(ctx, g[after], memory))
		}
		// Only a key with a state in a file that came or went can differ.
		runs := slices.Concat(datafile.Runs(g[added]), datafile.Runs(g[removed]))
		return query.EachKeySet(ctx, runs, memory, nil, func(set *read.KeySet) error {
			q := query.Restrict(set)
			return deliver(newDiff(&query, q.Bucket(ctx, g[before], memory/3), q.Bucket(ctx, g[after], memory/3)))
		})
	})
}

// without leaves out the files that only moved.
func without(files, others []catalog.File) []catalog.File {
	moved := make(map[string]bool, len(others))
	for _, f := range others {
		moved[f.Path] = true
	}
	return slices.DeleteFunc(slices.Clone(files), func(f catalog.File) bool { return moved[f.Path] })
}

// labelled adds the column of changes to rows.
func labelled(rows *columnar.Batch, changes []merge.Change) *columnar.Batch {
	n := len(rows.Columns)
	rows.Columns = merge.WithKinds(rows, n)
	copy(rows.Columns[n].Data, changes)
	return rows
}
