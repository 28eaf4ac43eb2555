package plain

import (
	"context"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/schema"
	"lakeio/native/internal/store"
)

// Entry is a file of any format, for a caller that reads files one by one, each as it is.
type Entry = listed

// Entries lists the files of a source.
func (s *Session) Entries(ctx context.Context, source Source) ([]Entry, error) {
	return s.list(ctx, source)
}

// OpenBytes opens a file of any format.
func (s *Session) OpenBytes(ctx context.Context, e Entry) (store.File, error) {
	at, err := s.locateFile(ctx, e.URI)
	if err != nil {
		return nil, err
	}
	return at.store.Open(ctx, at.path, e.Bytes)
}

// OwnFields returns the columns that each Parquet file stores, in their own types.
func (s *Session) OwnFields(ctx context.Context, entries []Entry) ([][]schema.Field, error) {
	fields := make([][]schema.Field, len(entries))
	return fields, s.eachFooter(ctx, entries, func(i int, f *File) { fields[i] = f.Fields() })
}

// ReadOwn streams some of a file's OwnFields.
func (s *Session) ReadOwn(ctx context.Context, e Entry, fields []schema.Field) (columnar.Stream, error) {
	e.Partition = nil
	return s.Read(ctx, &Split{Query: Query{Fields: fields, Outputs: len(fields)}, Parts: []part{{listed: e, To: unknownEnd}}})
}

// MergeFields returns columns that hold the values of both. Whether they may be NULL is as in the first.
func MergeFields(have, more []schema.Field) ([]schema.Field, error) {
	return matcher(false).merge(have, more, "")
}
