package columnar

import (
	"github.com/apache/arrow-go/v18/arrow"

	"lakeio/native/internal/errs"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
)

// Importer converts records of one Arrow schema to batches of the wanted fields. Columns match by
// name, and a nullable one that is left out is NULL. A value that would change is refused.
type Importer struct {
	have, want []schema.Field
	from       []int
}

// NewImporter refuses an input with an unknown column, or without one that cannot be NULL.
func NewImporter(input *arrow.Schema, want []schema.Field) (*Importer, error) {
	have, err := schema.FromArrowInput(input)
	if err != nil {
		return nil, err
	}
	from, err := match(have, want, "")
	return &Importer{have: have, want: want, from: from}, err
}

// Only returns an importer of some of the wanted fields, which passes over the other columns.
func (im *Importer) Only(positions []int) *Importer {
	return &Importer{have: im.have, want: schema.At(im.want, positions), from: schema.At(im.from, positions)}
}

// Column returns wanted column c of n rows of the record, from row first. It may point into the
// record, and otherwise lives in the arena.
func (im *Importer) Column(arena *offheap.Arena, record arrow.RecordBatch, c, first, n int) (*Column, error) {
	want, from := im.want[c], im.from[c]
	if from < 0 {
		return Nulls(arena, want.Type, n), nil
	}
	viewed, err := viewer{arena, want.Name}.view(record.Column(from).Data(), im.have[from].Type, first, n, nil)
	if err != nil {
		return nil, err
	}
	return caster{arena, want.Name}.field(viewed, want, nil)
}

// FromArrow imports a whole record into a batch, which takes over one reference to the arena and
// may point into the record.
func FromArrow(arena *offheap.Arena, record arrow.RecordBatch, fields []schema.Field) (*Batch, error) {
	importer, err := NewImporter(record.Schema(), fields)
	if err != nil {
		return nil, err
	}
	out := &Batch{Len: int(record.NumRows()), Columns: make([]*Column, len(fields)), Arena: arena}
	for c := range fields {
		if out.Columns[c], err = importer.Column(arena, record, c, 0, out.Len); err != nil {
			return nil, err
		}
	}
	return out, nil
}

// match returns, for each wanted field, its index in have, or -1.
func match(have, want []schema.Field, parent string) ([]int, error) {
	index := make(map[string]int, len(want))
	from := make([]int, len(want))
	for i, f := range want {
		index[f.Name], from[i] = i, -1
	}
	for i, f := range have {
		to, known := index[f.Name]
		if !known {
			_, err := schema.Find(want, f.Name)
			return nil, errs.New(errs.InvalidInput, "the input's column %q cannot be written: %w", schema.Path(parent, f.Name), err)
		}
		if from[to] >= 0 {
			return nil, errs.New(errs.InvalidInput, "the input has column %q twice; drop one", schema.Path(parent, f.Name))
		}
		from[to] = i
	}
	for i, f := range want {
		if from[i] < 0 && !f.Nullable {
			return nil, errs.New(errs.InvalidInput, "the input lacks column %q, which cannot be NULL; add it", schema.Path(parent, f.Name))
		}
	}
	return from, nil
}

// OwnRecord copies a record into the arena, in the plain spelling of its types.
func OwnRecord(arena *offheap.Arena, record arrow.RecordBatch) (arrow.RecordBatch, error) {
	fields, err := schema.FromArrow(record.Schema())
	if err != nil {
		return nil, err
	}
	b, err := FromArrow(arena, record, fields)
	for c := 0; err == nil && c < len(fields); c++ {
		b.Columns[c], err = Concat(arena, b.Columns[c])
	}
	if err != nil {
		return nil, err
	}
	return ToArrow(b, schema.ToArrow(fields)), nil
}
