package merge

import (
	"bytes"
	"slices"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
)

// Ingest turns input rows into states, or refuses them. b has a column for each of the table's
// fields, and changes is nil if all rows are inserts. It works in place, in b's arena, and may
// leave no rows.
func (r *Rules) Ingest(b *columnar.Batch, fields []schema.Field, changes []Change) error {
	if changes == nil {
		changes = b.Arena.Zeroed(b.Len)
	}
	changes, err := r.DropIgnored(b, changes)
	if err != nil || b.Len == 0 {
		return err
	}
	in := ingestion{Rules: r, Batch: b, fields: fields, changes: changes, kinds: b.Arena.Bytes(b.Len)}
	if err := in.assignKinds(); err != nil {
		return err
	}
	in.plain = allRows(in.kinds) && !in.retracts
	input := slices.Clone(b.Columns)
	for c, f := range fields {
		if slices.Contains(r.Key, f.ID) {
			continue
		}
		if b.Columns[c], err = in.state(input, c); err != nil {
			return err
		}
		if err := in.checkNotNull(b.Columns[c], f); err != nil {
			return err
		}
	}
	if !allRows(in.kinds) {
		b.Columns = append(b.Columns, kindColumn(in.kinds))
	}
	return nil
}

func isRetraction(c Change) bool { return c == UpdateBefore || c == Delete }

// DropIgnored takes out of b, in place, the retractions that the table ignores, and returns the
// changes that are left.
func (r *Rules) DropIgnored(b *columnar.Batch, changes []Change) ([]Change, error) {
	if !r.IgnoreDelete && !r.RemoveOnDelete {
		return changes, nil
	}
	var picks []columnar.Pick
	kept := b.Arena.Bytes(b.Len)[:0]
	for row, change := range changes {
		if change != UpdateBefore && (change != Delete || !r.IgnoreDelete) {
			picks, kept = append(picks, columnar.Pick{Row: uint32(row)}), append(kept, change)
		}
	}
	if len(kept) == b.Len {
		return changes, nil
	}
	b.Len = len(kept)
	for c := range b.Columns {
		var err error
		if b.Columns[c], err = columnar.Gather(b.Arena, b.Columns[c:c+1], picks); err != nil {
			return nil, err
		}
	}
	return kept, nil
}

type ingestion struct {
	*Rules
	*columnar.Batch
	fields   []schema.Field
	changes  []Change
	kinds    []Kind
	retracts bool // some row is a retraction
	plain    bool // all rows are inserts
}

func (in *ingestion) assignKinds() error {
	kindOf := [Set + 1]Kind{Forget: Tombstone, Set: Reset}
	in.retracts = bytes.IndexByte(in.changes, UpdateBefore) >= 0 || bytes.IndexByte(in.changes, Delete) >= 0
	retraction := Retraction
	switch {
	case in.Engine == Deduplicate && len(in.Sequence) == 0:
		retraction, kindOf[Set] = Tombstone, Row
	case in.RemoveOnDelete:
		retraction = Tombstone
	case len(in.Groups) > 0:
		retraction = Row // one that holds nothing but its groups' order
	case in.retracts && in.Engine == PartialUpdate:
		return errs.New(errs.InvalidInput, "a partial-update table cannot take -U or -D rows; "+
			"leave them out, or create it with ignore-delete, partial-update.remove-record-on-delete or a sequence group")
	case in.retracts && in.Engine == FirstRow:
		return errs.New(errs.InvalidInput, "a first-row table cannot take -U or -D rows; leave them out, or create it with ignore-delete")
	}
	kindOf[UpdateBefore], kindOf[Delete] = retraction, retraction
	for row, change := range in.changes {
		in.kinds[row] = kindOf[change]
	}
	if in.retracts && len(in.Sequence) > 0 {
		for row, ordered := range anyValid(in.Arena, schema.At(in.Columns, schema.Positions(in.fields, in.Sequence))) {
			if in.kinds[row] == Retraction && ordered == 0 {
				in.kinds[row] = Tombstone
			}
		}
	}
	return nil
}

// anyValid is 1 for each row in which some column is not NULL.
func anyValid(arena *offheap.Arena, columns []*columnar.Column) []byte {
	valid := arena.Zeroed(columns[0].Len)
	for _, c := range columns {
		if c.Valid == nil {
			columnar.Fill(valid, 1)
		}
		for row, v := range c.Valid {
			valid[row] |= v
		}
	}
	return valid
}

// state returns input column c without the values that do not count.
func (in *ingestion) state(input []*columnar.Column, c int) (*columnar.Column, error) {
	f := in.fields[c]
	aggregate := in.Aggregates[f.ID]
	retractionCounts := slices.Contains(in.Sequence, f.ID)
	if aggregate.Function != nil && !aggregate.IgnoreRetract {
		if in.retracts && aggregate.Function.retraction == refuses {
			return nil, errs.New(errs.InvalidInput,
				"column %q folds with %s, which cannot take -U or -D rows; leave them out, or create the table with fields.%s.ignore-retract or ignore-delete",
				f.Name, aggregate.Function.Name, f.Name)
		}
		retractionCounts = aggregate.Function.retraction == subtracts
	}
	var ordered []byte
	for _, g := range in.Groups {
		if g.has(f.ID) {
			ordered = anyValid(in.Arena, schema.At(input, schema.Positions(in.fields, g.Order)))
			retractionCounts = slices.Contains(g.Order, f.ID)
		}
	}

	state := input[c]
	if !in.plain || ordered != nil {
		keep := in.Arena.Bytes(in.Len)
		for row, change := range in.changes {
			keep[row] = 1
			if in.kinds[row] == Tombstone || isRetraction(change) && !retractionCounts ||
				ordered != nil && ordered[row] == 0 && change != Set {
				keep[row] = 0
			}
		}
		var err error
		if state, err = columnar.Mask(in.Arena, state, keep); err != nil {
			return nil, err
		}
	}
	if aggregate.Function == count {
		return in.counts(state, f)
	}
	return state, nil
}

// counts turns inputs into counts of 0 or 1. An explicit update sets the count itself.
func (in *ingestion) counts(input *columnar.Column, f schema.Field) (*columnar.Column, error) {
	counts := offheap.Make[int64](in.Arena, in.Len)
	for row, value := range columnar.Integers(in.Arena, input) {
		switch {
		case input.IsNull(row):
			counts[row] = 0
		case in.changes[row] == Set:
			counts[row] = value
		default:
			counts[row] = 1
		}
	}
	return columnar.Cast(in.Arena, &columnar.Column{Type: int64Type, Len: in.Len, Data: offheap.Cast[byte](counts)}, f)
}

var int64Type = &schema.Type{Kind: schema.Int64}

// checkNotNull refuses a state that would show a NULL if it were the first of its key.
func (in *ingestion) checkNotNull(state *columnar.Column, f schema.Field) error {
	if f.Nullable {
		return nil
	}
	for row, valid := range state.Valid {
		switch {
		case valid == 1, in.kinds[row] == Tombstone, in.kinds[row] == Retraction && in.Engine == Deduplicate:
		case isRetraction(in.changes[row]):
			return errs.New(errs.InvalidInput,
				"column %q is NOT NULL, and a -U or -D row could leave it NULL; let it be NULL, or leave such rows out", f.Name)
		default:
			return columnar.ErrNull(f.Name)
		}
	}
	return nil
}
