package write

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/datafile"
	"lakeio/native/internal/definition"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/merge"
	"lakeio/native/internal/schema"
)

// Input says what the rows of records mean.
type Input struct {
	// ChangeColumn, if not empty, holds each row's change. Otherwise all rows have Change.
	ChangeColumn string
	Change       merge.Change
}

// Check refuses an input that the table cannot take.
func (in Input) Check(t *definition.Table) error {
	switch {
	case in.Change > merge.Set:
		return errs.New(errs.InvalidInput, "there is no change %d; give one from 0 to %d", in.Change, merge.Set)
	case in.ChangeColumn != "" && in.Change != merge.Insert:
		return errs.New(errs.InvalidInput, "a write has a change column or one change for all rows; drop one")
	case in.ChangeColumn != "" && schema.Index(t.Fields, in.ChangeColumn) >= 0:
		return errs.New(errs.InvalidInput, "the change column %q is a column of the table; rename it in the input", in.ChangeColumn)
	case in.Change != merge.Insert && !t.Keyed():
		return errKeyless
	}
	return nil
}

var errKeyless = errs.New(errs.InvalidInput,
	"a table with no primary key takes only inserts (+I); give it a key, or delete and update by filter")

// Evolve returns the definition that takes the input's columns, which is t if that already does.
func (in Input) Evolve(t *definition.Table, input *arrow.Schema) (*definition.Table, error) {
	fields, err := schema.FromArrowInput(input)
	if err != nil {
		return nil, err
	}
	return t.Evolve(slices.DeleteFunc(fields, func(f schema.Field) bool { return in.ChangeColumn != "" && f.Name == in.ChangeColumn }))
}

// Replay returns input rows as a batch of a changelog, or nil if the table ignores them all. It
// shares their arena, and has no reference of its own.
func Replay(t *definition.Table, rows *columnar.Batch, changes []merge.Change) (*columnar.Batch, error) {
	if changes == nil {
		return rows, nil
	}
	out := &columnar.Batch{Len: rows.Len, Columns: slices.Clone(rows.Columns), Arena: rows.Arena}
	changes, err := t.Rules.DropIgnored(out, changes)
	if err != nil || out.Len == 0 {
		return nil, err
	}
	out.Columns = merge.WithKinds(out, len(t.Fields))
	seenAs := [...]merge.Change{merge.Insert, merge.UpdateBefore, merge.UpdateAfter, merge.Delete, merge.Delete, merge.UpdateAfter}
	for row, change := range changes {
		out.Columns[len(t.Fields)].Data[row] = seenAs[change]
	}
	return out, nil
}

// Rows passes the record to use in chunks, which it only borrows, with a column for each of the
// table's fields. changes is nil if all rows are inserts.
func (in Input) Rows(
	r *datafile.Resources, t *definition.Table, record arrow.RecordBatch,
	use func(rows *columnar.Batch, changes []merge.Change) error,
) error {
	want := t.Stored
	if in.ChangeColumn != "" {
		field, err := in.changeField(record.Schema())
		if err != nil {
			return err
		}
		want = append(slices.Clip(want), field)
	}
	importer, err := columnar.NewImporter(record.Schema(), want)
	if err != nil {
		return err
	}
	return importer.Chunks(r.Budget, r.Pool, record, func(b *columnar.Batch) error {
		changes, err := in.changes(b)
		if err != nil {
			return err
		}
		if !t.Keyed() && slices.ContainsFunc(changes, func(c merge.Change) bool { return c != merge.Insert }) {
			return errKeyless
		}
		b.Columns = b.Columns[:len(t.Fields)]
		return use(b, changes)
	})
}

func (in Input) changeField(input *arrow.Schema) (schema.Field, error) {
	fields, err := schema.FromArrowInput(input)
	if err != nil {
		return schema.Field{}, err
	}
	at, err := schema.Find(fields, in.ChangeColumn)
	if err != nil {
		return schema.Field{}, errs.New(errs.InvalidInput, "the input lacks its change column: %w", err)
	}
	field := schema.Field{Name: in.ChangeColumn, Type: &schema.Type{Kind: schema.Int8}, Nullable: true}
	if fields[at].Type.IsBytes() {
		field.Type.Kind = schema.String
	}
	return field, nil
}

func (in Input) changes(b *columnar.Batch) ([]merge.Change, error) {
	if in.ChangeColumn == "" && in.Change == merge.Insert {
		return nil, nil
	}
	changes := b.Arena.Bytes(b.Len)
	if in.ChangeColumn == "" {
		columnar.Fill(changes, in.Change)
		return changes, nil
	}
	refuse := func(format string, value any) error {
		return errs.New(errs.InvalidInput, "the change column %q holds "+format+"; it must hold +I, -U, +U or -D", in.ChangeColumn, value)
	}
	column := b.Columns[len(b.Columns)-1]
	if column.NullCount() > 0 {
		return nil, refuse("%s", "NULL")
	}
	if column.Type.Kind == schema.Int8 {
		if highest := slices.Max(column.Data); highest > merge.Set {
			return nil, refuse("%d", int8(highest))
		}
		return column.Data, nil
	}
	for row := range changes {
		switch string(column.Value(row)) {
		case "+I":
			changes[row] = merge.Insert
		case "-U":
			changes[row] = merge.UpdateBefore
		case "+U":
			changes[row] = merge.UpdateAfter
		case "-D":
			changes[row] = merge.Delete
		default:
			return nil, refuse("%.20q", column.Value(row))
		}
	}
	return changes, nil
}
