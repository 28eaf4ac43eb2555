package plain

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"lakeio/native/internal/definition"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/parallel"
	"lakeio/native/internal/schema"
)

// matcher pairs the names of columns. It is true if they may differ in case.
type matcher bool

func (m matcher) find(names []string, name string) int {
	at := slices.Index(names, name)
	if at < 0 && m {
		return slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
	}
	return at
}

// Describe returns the columns that all files of the source can be read as: those of at most so many
// footers (all if it is negative), and then those that folders set. All may be NULL, and each has a
// type that a table could hold.
func (s *Session) Describe(ctx context.Context, source Source, footers int) (fields []schema.Field, err error) {
	files, err := s.list(ctx, source)
	switch {
	case err != nil || len(files) == 0 && footers == 0:
		return nil, err
	case len(files) == 0:
		return nil, errs.New(errs.InvalidInput, "%s holds only hidden or empty files, so its columns are unknown; give a schema", source.URIs[0])
	case footers < 0 || footers > len(files):
		footers = len(files)
	}
	match := matcher(source.IgnoreCase)
	// A round at a time bounds the schemas in memory, and keeps the order of the columns fixed.
	for round := range slices.Chunk(files[:footers], 8*requestWorkers) {
		found := make([][]schema.Field, len(round))
		if err := s.eachFooter(ctx, round, func(i int, f *File) { found[i] = f.Fields() }); err != nil {
			return nil, err
		}
		for i, more := range found {
			if fields, err = match.merge(fields, more, ""); err != nil {
				return nil, fmt.Errorf("cannot read %s with the files before it: %w", round[i].URI, err)
			}
		}
	}
	for _, field := range partitionFields(files) {
		if at := match.find(schema.Names(fields), field.Name); at >= 0 {
			fields[at] = field
		} else {
			fields = append(fields, field)
		}
	}
	return Readable(fields), nil
}

func (s *Session) eachFooter(ctx context.Context, files []listed, visit func(i int, f *File)) error {
	return parallel.Each(len(files), requestWorkers, func(i int) error {
		f, err := s.openListed(ctx, files[i])
		if err == nil {
			defer f.Close()
			visit(i, f)
		}
		return err
	})
}

// Readable returns the fields with NULL allowed wherever it can be, in the types of tables, and
// with timestamps in microseconds, the one unit that holds those of every year.
func Readable(fields []schema.Field) []schema.Field {
	out := make([]schema.Field, len(fields))
	for i, f := range fields {
		t := *schema.TableType(f.Type)
		if t.Kind == schema.Null {
			t.Kind = schema.Int32 // as Parquet stores it
		}
		if t.Kind == schema.Timestamp {
			t.Unit = schema.Micros
		}
		if t.IsNested() {
			t.Fields = Readable(t.Fields)
		}
		if t.Kind == schema.Map {
			t.Fields[0].Nullable = false
		}
		out[i] = schema.Field{Name: f.Name, Type: &t, Nullable: true}
	}
	return out
}

// merge changes neither of its arguments.
func (m matcher) merge(have, more []schema.Field, parent string) ([]schema.Field, error) {
	merged, names := slices.Clone(have), schema.Names(have)
	for i, f := range more {
		at := i
		if at >= len(names) || names[at] != f.Name {
			at = m.find(names, f.Name)
		}
		if at < 0 || names[at] != f.Name && schema.Index(more, names[at]) >= 0 {
			merged = append(merged, f)
			continue
		}
		var err error
		if merged[at].Type, err = m.common(merged[at].Type, f.Type, schema.Path(parent, f.Name)); err != nil {
			return nil, err
		}
	}
	return merged, nil
}

func (m matcher) common(a, b *schema.Type, path string) (_ *schema.Type, err error) {
	a, b = schema.TableType(a), schema.TableType(b)
	switch same := a.Kind == b.Kind; {
	case a.Kind == schema.Null:
		return b, nil
	case b.Kind == schema.Null || !a.IsNested() && sameValues(a, b) && a.Precision == b.Precision:
		return a, nil
	case same && a.Kind == schema.Struct:
		both := &schema.Type{Kind: a.Kind}
		both.Fields, err = m.merge(a.Fields, b.Fields, path)
		return both, err
	case same && a.IsNested():
		both := &schema.Type{Kind: a.Kind, Fields: slices.Clone(a.Fields)}
		for i := 0; i < len(a.Fields) && err == nil; i++ {
			both.Fields[i].Type, err = m.common(a.Fields[i].Type, b.Fields[i].Type, schema.Path(path, a.Fields[i].Name))
		}
		return both, err
	case same && a.Unit != "" && (a.Zone == "") == (b.Zone == ""):
		if a.Unit.PerSecond() > b.Unit.PerSecond() {
			return a, nil
		}
		return b, nil
	}
	if both := definition.Wider(a, b); both != nil {
		return both, nil
	}
	return nil, errs.New(errs.InvalidInput, "column %q is %s here and %s there; read them apart, or give a schema without it", path, b, a)
}

// sameValues reports whether the bytes of two flat types mean the same.
func sameValues(a, b *schema.Type) bool {
	return a.Kind == b.Kind && a.Unit == b.Unit && a.Scale == b.Scale && a.Length == b.Length && (a.Zone == "") == (b.Zone == "")
}
