// Package cluster puts the rows of a keyless table in the order of some columns, so that files, row
// groups and pages have narrow ranges of them.
//
// Invariants:
//   - Each row gets a key that ends with its position in the input. No two keys are equal, so the
//     merge of keyed tables sorts the rows and folds none, and ties keep their order.
//   - The order only serves pruning. Nothing records it, and no reader relies on it.
package cluster

import (
	"slices"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/definition"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/keys"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
)

// MaxZColumns limits a Z-order. Each column more weakens the others, and eight leave little.
const MaxZColumns = 8

// Order is a sort by Columns from left to right or, if Z is set, a Z-order of them.
type Order struct {
	Columns []schema.FieldID
	Z       bool
}

// NewOrder checks that the table can be put in an order, of which exactly one must be given.
func NewOrder(t *definition.Table, sortBy, zOrderBy []string) (*Order, error) {
	switch {
	case len(sortBy) > 0 && len(zOrderBy) > 0:
		return nil, errs.New(errs.InvalidInput, "a compaction can sort or Z-order, but not both; give one list of columns")
	case len(sortBy) == 0 && len(zOrderBy) == 0:
		return nil, errs.New(errs.InvalidInput, "the order of a compaction has no column; name some, or leave the order out")
	case len(zOrderBy) > MaxZColumns:
		return nil, errs.New(errs.InvalidInput,
			"a Z-order takes at most %d columns, not %d; keep those that filters use most", MaxZColumns, len(zOrderBy))
	case t.Keyed():
		return nil, errs.New(errs.InvalidInput,
			"a table with a primary key cannot be put in another order, since merging needs its files sorted by that key; "+
				"compact it without an order, or copy it to a keyless table")
	case t.Buckets > 0:
		return nil, errs.New(errs.InvalidInput,
			"a table with the option bucket-key cannot be put in another order, since it promises arrival order in each bucket; "+
				"compact it without an order, or copy it to a table without bucket-key")
	}
	columns, err := t.Comparable(slices.Concat(sortBy, zOrderBy))
	if err != nil {
		return nil, errs.New(errs.InvalidInput, "the order of a compaction: %w", err)
	}
	return &Order{Columns: columns, Z: len(zOrderBy) > 1}, nil
}

// A keyMaker returns the keys of rows, given their ordering columns and the position of the first.
type keyMaker func(arena *offheap.Arena, columns []*columnar.Column, first int64) (*columnar.Column, error)

var positionType = &schema.Type{Kind: schema.Int64}

// sortKeys puts NULL first and NaN last.
func sortKeys(arena *offheap.Arena, columns []*columnar.Column, first int64) (*columnar.Column, error) {
	rows := columns[0].Len
	position := &columnar.Column{Type: positionType, Len: rows, Data: arena.Bytes(8 * rows)}
	values := columnar.Values[int64](position)
	for row := range values {
		values[row] = first + int64(row)
	}
	return keys.EncodeNullable(arena, append(slices.Clip(columns), position))
}

// inKeyOrder lists the rows of encoded keys from the least key to the greatest.
func inKeyOrder(arena *offheap.Arena, encoded *columnar.Column) []keys.Entry {
	entries := offheap.Make[keys.Entry](arena, encoded.Len)
	for row := range entries {
		entries[row].Pick = columnar.Pick{Row: uint32(row)}
	}
	sorter := keys.Sorter{Keys: []*columnar.Column{encoded}}
	sorter.Sort(entries, offheap.Make[keys.Entry](arena, encoded.Len))
	return entries
}
