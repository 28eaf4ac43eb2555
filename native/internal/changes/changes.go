// Package changes computes what a commit did to a table's rows, from the files before and after.
//
// A batch of changes has a column for each of the table's fields, and then one of merge.Change,
// which it may leave out if all are inserts. So it can be stored as a batch of states is.
package changes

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
)

// Commit is the files around one snapshot, or between two.
type Commit struct {
	Added, Removed []catalog.File
	// Before are those of the partitions that it touched. A keyless table needs none.
	Before []catalog.File
}

// Between returns the commit that would lead from one listing to another.
func Between(before, after []catalog.File) Commit {
	return Commit{Added: except(after, before), Removed: except(before, after), Before: before}
}

// except leaves out the files that the others have in the same place.
func except(files, others []catalog.File) []catalog.File {
	type placed struct {
		path     string
		position catalog.Position
		index    int
	}
	seen := make(map[placed]bool, len(others))
	for _, f := range others {
		seen[placed{f.Path, f.Position, f.Index}] = true
	}
	return slices.DeleteFunc(slices.Clone(files), func(f catalog.File) bool { return seen[placed{f.Path, f.Position, f.Index}] })
}

// Part is the files of a commit whose changes can be computed apart from all others. Each list is
// oldest first.
type Part struct {
	Added   []catalog.File `json:"added,omitempty"`
	Removed []catalog.File `json:"removed,omitempty"`
	// Kept are the other files that may have their keys.
	Kept []catalog.File `json:"kept,omitempty"`
}

// Parts divides the commit by bucket, or by partition where the files disagree on their number.
func (c Commit) Parts(t *definition.Table) []Part {
	if !t.Keyed() {
		whole := c.Whole()
		c = Commit{Added: whole.Added, Removed: whole.Removed}
	}
	var parts []Part
	for _, g := range datafile.Align(c.Added, c.Removed, except(c.Before, c.Removed)) {
		if touched := slices.Concat(g[0], g[1]); len(touched) > 0 {
			parts = append(parts, Part{Added: g[0], Removed: g[1], Kept: overlapping(g[2], touched)})
		}
	}
	return parts
}

// overlapping returns the files that reach into the span of the others' keys.
func overlapping(files, others []catalog.File) []catalog.File {
	least := slices.MinFunc(others, func(a, b catalog.File) int { return bytes.Compare(a.MinKey, b.MinKey) }).MinKey
	greatest := slices.MaxFunc(others, func(a, b catalog.File) int { return bytes.Compare(a.MaxKey, b.MaxKey) }).MaxKey
	return slices.DeleteFunc(files, func(f catalog.File) bool {
		return bytes.Compare(f.MaxKey, least) < 0 || bytes.Compare(f.MinKey, greatest) > 0
	})
}

// replacesRows reports whether the added files alone tell what became of their keys.
func (p Part) replacesRows(rules *merge.Rules) bool {
	return rules.Engine == merge.Deduplicate && rules.Sequence == nil && len(p.Removed) == 0 &&
		!slices.ContainsFunc(p.Kept, func(f catalog.File) bool { return f.Position.Compare(p.Added[0].Position) >= 0 })
}

// Whole returns a keyless table's commit as one part, in which equal rows cancel across partitions.
func (c Commit) Whole() Part {
	return Part{Added: without(c.Added, c.Removed), Removed: without(c.Removed, c.Added)}
}

// Deliver drains a stream of changes and closes it. It may be called from several goroutines.
type Deliver = func(columnar.Stream) error

// Compute delivers the changes of some parts, for a query of everything or of one lane. Those of one
// part always come in the same order, and a -U and its +U are neighbours in one batch.
func Compute(ctx context.Context, query *read.Query, parts []Part, deliver Deliver) error {
	splits := make([]read.Split, len(parts))
	for i, p := range parts {
		// The memory is for two merges of these files: before and after.
		splits[i] = read.Split{Files: slices.Repeat(slices.Concat(p.Added, p.Removed, p.Kept), 2), Merge: query.Table.Keyed()}
	}
	return query.EachSplit(ctx, splits, func(ctx context.Context, i int, memory int64) error {
		p := parts[i]
		if !query.Table.Keyed() {
			return keyless(ctx, query, p.Removed, p.Added, deliver)
		}
		before, after := datafile.OldestFirst(slices.Concat(p.Kept, p.Removed)), datafile.OldestFirst(slices.Concat(p.Kept, p.Added))
		if len(before) == 0 {
			return deliver(query.Bucket(ctx, after, memory))
		}
		if p.replacesRows(query.Table.Rules) {
			after = p.Added
		}
		// Only a key with a state in a file that came or went can differ.
		runs := slices.Concat(datafile.Runs(p.Added), datafile.Runs(p.Removed))
		return query.EachKeySet(ctx, runs, memory, nil, func(set *read.KeySet) error {
			q := query.Restrict(set)
			return deliver(newDiff(query, q.Bucket(ctx, before, memory/3), q.Bucket(ctx, after, memory/3)))
		})
	})
}

// Stored streams changelog files, for a query of everything or of one lane.
func Stored(ctx context.Context, q *read.Query, files []catalog.File) columnar.Stream {
	rows := q.Read(ctx, files, datafile.Projection{Fields: q.Table.Stored, Rules: q.Table.Rules, PrefetchBytes: datafile.RunPrefetch})
	return read.Where(q.Resources, rows, q.Filter, q.Columns, 0)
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
