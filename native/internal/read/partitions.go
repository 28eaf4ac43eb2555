package read

import (
	"bytes"
	"slices"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/columnar"
	"lakeio/native/internal/definition"
	"lakeio/native/internal/expr"
	"lakeio/native/internal/offheap"
)

// Partitions selects the partitions that may hold a row of the filter, which may be nil. whole is
// true if the filter selects every row of those.
func Partitions(budget *offheap.Budget, t *definition.Table, filter *expr.Filter) (selector catalog.Selector, whole bool) {
	if filter == nil {
		return selector, true
	}
	whole = true
	matchers := make([]func([]byte) bool, len(t.Partitionings))
	for id, spec := range t.Partitionings {
		bound, ok := spec.Bind(t.Fields)
		if whole = whole && ok && bound.Decides(filter); ok {
			matchers[id] = bound.Matcher(budget, filter)
		}
	}
	selector.Keep = func(p catalog.Partition) bool {
		// A partitioning that is newer than the definition cannot be judged.
		if int(p.Partitioning) >= len(matchers) || matchers[p.Partitioning] == nil {
			return true
		}
		return matchers[p.Partitioning](p.Value)
	}
	if len(t.Partitionings) == 1 {
		arena := budget.NewArena()
		defer arena.Release()
		if points := Points(arena, filter, t.Fields, t.Partitioning().Sources()); points != nil {
			if values, err := t.Partitioning().Values(arena, points); err == nil {
				selector.Exact = distinct(values)
			}
		}
	}
	return selector, whole
}

// distinct lists the values as partitions of a table's first partitioning.
func distinct(values *columnar.Column) []catalog.Partition {
	partitions, seen := []catalog.Partition{}, map[string]bool{}
	for row := range values.Len {
		if value := values.Value(row); !seen[string(value)] {
			seen[string(value)] = true
			partitions = append(partitions, catalog.Partition{Value: append([]byte{}, value...)})
		}
	}
	return partitions
}

// PartitionsOf selects the partitions of the files.
func PartitionsOf(files []catalog.File) catalog.Selector {
	type key struct {
		partitioning catalog.PartitioningID
		value        string
	}
	selector, seen := catalog.Selector{Exact: []catalog.Partition{}}, map[key]bool{}
	for _, f := range files {
		if k := (key{f.Partitioning, string(f.Partition)}); !seen[k] {
			seen[k] = true
			selector.Exact = append(selector.Exact, catalog.Partition{Partitioning: f.Partitioning, Value: f.Partition})
		}
	}
	return selector
}

// Selects reports whether a file is in one of the selector's partitions.
func Selects(selector catalog.Selector, f *catalog.File) bool {
	same := func(p catalog.Partition) bool {
		return p.Partitioning == f.Partitioning && bytes.Equal(p.Value, f.Partition)
	}
	return (selector.Exact == nil || slices.ContainsFunc(selector.Exact, same)) &&
		(selector.Keep == nil || selector.Keep(catalog.Partition{Partitioning: f.Partitioning, Value: f.Partition}))
}

// In returns the files that are in the selector's partitions.
func In(selector catalog.Selector, files []catalog.File) []catalog.File {
	return slices.DeleteFunc(slices.Clone(files), func(f catalog.File) bool { return !Selects(selector, &f) })
}
