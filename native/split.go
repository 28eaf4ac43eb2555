package lakeio

import (
	"bytes"
	"context"
	"encoding/json"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/columnar"
	"lakeio/native/internal/datafile"
	"lakeio/native/internal/definition"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/read"
)

// Split is a part of a scan that can be read apart, with no catalog. Its JSON form is
// self-contained and holds no secret, and any later release can read it.
type Split struct{ form splitForm }

type splitForm struct {
	Rows       int64              `json:"rows"`
	Bytes      int64              `json:"bytes"`
	Table      catalog.TableID    `json:"table"`
	Snapshot   catalog.SnapshotID `json:"snapshot"`
	Definition json.RawMessage    `json:"definition"`
	Selection
	read.Split
}

// Rows returns the rows that the split's files store, before the merge and the filter.
func (s *Split) Rows() int64 { return s.form.Rows }

// Bytes returns the size of the split's files.
func (s *Split) Bytes() int64 { return s.form.Bytes }

// MarshalJSON implements json.Marshaler.
func (s *Split) MarshalJSON() ([]byte, error) { return json.Marshal(s.form) }

// UnmarshalJSON implements json.Unmarshaler.
func (s *Split) UnmarshalJSON(text []byte) error {
	if err := decodeStrictly(text, &s.form); err != nil || s.form.Definition == nil {
		return errs.New(errs.InvalidInput, "this is not a split of this release; pass on one of a plan, unchanged")
	}
	return nil
}

// decodeStrictly refuses unknown keys, which a later release would add to change the meaning.
func decodeStrictly(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// Splits divides the scan. A limit applies to each split.
func (s *Scan) Splits() ([]*Split, error) {
	if s.selection == nil {
		return nil, errs.New(errs.InvalidInput, "only a scan of a snapshot has splits; read a get or changes whole")
	}
	document, err := s.query.Table.JSON()
	if err != nil {
		return nil, classify(err)
	}
	splits := make([]*Split, len(s.splits))
	for i, part := range s.splits {
		form := splitForm{Table: s.table.id(), Snapshot: s.snapshot, Definition: document, Selection: *s.selection, Split: part}
		form.Rows, form.Bytes = datafile.Size(part.Files)
		splits[i] = &Split{form}
	}
	return splits, nil
}

// ReadSplit streams a split without its first skip rows. A split always gives the same rows in the
// same order, so a reader can resume from a count.
func (l *Lake) ReadSplit(ctx context.Context, split *Split, skip int64) (_ *Reader, err error) {
	defer errs.Recover(&err)
	if skip < 0 {
		return nil, errs.New(errs.InvalidInput, "cannot skip %d rows; give 0 or more", skip)
	}
	form := split.form
	def, err := definition.Parse(form.Definition)
	if err != nil {
		return nil, err
	}
	selected, err := form.bind(def.Fields)
	if err != nil {
		return nil, err
	}
	t := l.table(form.Table)
	scan := &Scan{table: t, snapshot: form.Snapshot, query: selected.query(t.folder, def)}
	return l.stream(ctx, selected.schema, func(ctx context.Context) columnar.Stream {
		rows := scan.open(ctx, selected.columns, []read.Split{form.Split})
		return columnar.Range(columnar.Range(rows, 0, selected.limit), skip, -1)
	})
}
