package ingest

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/plain"
	"lakeio/native/internal/schema"
)

// footersAtOnce bounds the schemas in memory: those that are alike are then shared.
const footersAtOnce = 256

// readFooters finds the columns of each Parquet file.
func (j *job) readFooters(ctx context.Context) error {
	files := slices.DeleteFunc(slices.Clone(j.sources), func(f *source) bool { return f.format != parquetFormat })
	unit := j.int96Unit()
	var last []schema.Field
	for round := range slices.Chunk(files, footersAtOnce) {
		entries := make([]plain.Entry, len(round))
		for i, f := range round {
			f.ExactInt96 = unit
			entries[i] = f.Entry
		}
		found, err := j.session.OwnFields(ctx, entries)
		if err != nil {
			return err
		}
		for i, fields := range found {
			if !reflect.DeepEqual(fields, last) {
				last = fields
			}
			round[i].fields = last
		}
	}
	return nil
}

// int96Unit is microseconds, which reach every year, unless some column is to hold nanoseconds.
func (j *job) int96Unit() schema.Unit {
	var fields []schema.Field
	if j.existing != nil {
		fields, _ = schema.FromArrow(j.existing.Schema) // a table's own are valid
	}
	for _, t := range j.Types {
		fields = append(fields, schema.Field{Type: t})
	}
	if hasNanosecondInstants(fields) {
		return schema.Nanos
	}
	return schema.Micros
}

func hasNanosecondInstants(fields []schema.Field) bool {
	return slices.ContainsFunc(fields, func(f schema.Field) bool {
		return f.Type.Unit == schema.Nanos && f.Type.Zone != "" || hasNanosecondInstants(f.Type.Fields)
	})
}

func (f *source) hasField(name string) bool { return schema.Index(f.fields, name) >= 0 }

func (j *job) keptFields(f *source) []schema.Field {
	return slices.DeleteFunc(slices.Clone(f.fields), func(field schema.Field) bool {
		skip := slices.Contains(j.SkipColumns, field.Name)
		if skip {
			j.skipped[field.Name] = true
		}
		return skip
	})
}

// parquetFields returns the columns of a new table that holds all the Parquet files.
func (j *job) parquetFields() (merged []schema.Field, err error) {
	for _, f := range j.sources {
		if merged, err = plain.MergeFields(merged, j.keptFields(f)); err != nil {
			return nil, fmt.Errorf("cannot import %s with the files before it: %w", f.name, err)
		}
	}
	return forTable(merged), nil
}

// forTable allows NULL wherever it can be, since one file says nothing of the next.
func forTable(fields []schema.Field) []schema.Field {
	out := make([]schema.Field, len(fields))
	for i, f := range fields {
		t := *schema.TableType(f.Type)
		if t.Kind == schema.Null {
			t.Kind = schema.String
		}
		if t.IsNested() {
			t.Fields = forTable(t.Fields)
			t.Fields[0].Nullable = t.Kind != schema.Map
		}
		out[i] = schema.Field{Name: f.Name, Type: &t, Nullable: true}
	}
	return out
}

// loadParquet passes on the file's own types, and leaves it to the writer to refuse a value that the
// table's would change.
func (j *job) loadParquet(ctx context.Context, f *source) error {
	folders, err := j.foldersOf(f)
	if err != nil {
		return err
	}
	own := j.keptFields(f)
	fields := slices.Clone(own)
	var constants []*columnar.Column
	defer j.root.reset()
	for _, c := range j.root.members {
		if _, set := folders[c]; set {
			if err := folders.fill(c, place{f, 0}); err != nil {
				return err
			}
			fields, constants = append(fields, c.field()), append(constants, c.view())
		}
	}
	if j.existing != nil && !j.EvolveSchema {
		for _, field := range own {
			if _, err := j.root.member([]byte(field.Name), place{f, wholeFile}); err != nil {
				return err
			}
		}
	}
	stream, err := j.session.ReadOwn(ctx, f.Entry, own)
	if err != nil {
		return err
	}
	defer j.count(f.Bytes)
	arrowSchema := schema.ToArrow(fields)
	return columnar.Each(stream, func(b *columnar.Batch) error {
		whole := &columnar.Batch{Len: b.Len, Columns: slices.Clone(b.Columns), Arena: b.Arena}
		for _, constant := range constants {
			repeated, err := columnar.Repeat(b.Arena, constant, b.Len)
			if err != nil {
				return err
			}
			whole.Columns = append(whole.Columns, repeated)
		}
		return j.emit(f, whole, arrowSchema)
	})
}
