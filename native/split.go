package lakeio

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/changes"
	"lakeio/native/internal/columnar"
	"lakeio/native/internal/definition"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/merge"
	"lakeio/native/internal/read"
	"lakeio/native/internal/schema"
)

// Split is a part of a scan that can be read apart, with no catalog. Its JSON form is
// self-contained and holds no secret, and any later release can read it.
type Split struct{ form splitForm }

type splitForm struct {
	Rows       int64              `json:"rows"`
	Bytes      int64              `json:"bytes"`
	Exact      bool               `json:"exact,omitempty"`
	Lane       int                `json:"lane,omitempty"`
	File       string             `json:"file,omitempty"`
	Table      catalog.TableID    `json:"table"`
	Snapshot   catalog.SnapshotID `json:"snapshot"`
	Definition json.RawMessage    `json:"definition"`
	Selection
	read.Split

	// Shown are the fields that the selection names, if they are not the definition's.
	Shown []schema.Field `json:"shown,omitempty"`
	// Whole is set if the split has every row of its files.
	Whole bool `json:"whole,omitempty"`

	// A split of changes has those since snapshot After. They are computed from Changes, or if that
	// is nil its files are a changelog.
	After      *catalog.SnapshotID `json:"after,omitempty"`
	Changes    *changes.Part       `json:"changes,omitempty"`
	TimeMicros int64               `json:"time_micros,omitempty"`
}

// Rows returns the rows that the split's files store, before the merge and the filter.
func (s *Split) Rows() int64 { return s.form.Rows }

// Bytes returns the size of the split's files.
func (s *Split) Bytes() int64 { return s.form.Bytes }

// Exact reports whether reading the split gives just Rows rows.
func (s *Split) Exact() bool { return s.form.Exact }

// Lane returns the split's lane, or its bucket, in the Division that made it.
func (s *Split) Lane() int { return s.form.Lane }

// File names the file, or the bucket, of a split that was planned by file.
func (s *Split) File() string { return s.form.File }

// Snapshot returns the snapshot that the split reads, or the commit whose changes it reads.
func (s *Split) Snapshot() SnapshotID { return SnapshotID(s.form.Snapshot) }

// MarshalJSON implements json.Marshaler.
func (s *Split) MarshalJSON() ([]byte, error) { return json.Marshal(s.form) }

// UnmarshalJSON implements json.Unmarshaler.
func (s *Split) UnmarshalJSON(text []byte) error {
	if err := decodeStrictly(text, &s.form); err != nil || s.form.Definition == nil || !s.form.Valid() {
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
	fields := form.Shown
	switch {
	case fields != nil:
	case form.After != nil:
		fields = slices.Concat(changedFields(def), changeFields)
	default:
		fields = def.Fields
	}
	selected, err := form.bind(fields)
	if err != nil {
		return nil, err
	}
	t := l.table(form.Table)
	return l.stream(ctx, selected.schema, func(ctx context.Context) columnar.Stream {
		return columnar.Range(columnar.Range(form.open(ctx, t, def, selected), 0, selected.limit), skip, -1)
	})
}

func (f *splitForm) open(ctx context.Context, t *Table, def *definition.Table, selected bound) columnar.Stream {
	if f.After == nil {
		scan := &Scan{table: t, snapshot: f.Snapshot, query: selected.query(t.folder, def)}
		return scan.open(ctx, selected.columns, []read.Split{f.Split})
	}
	query := read.Everything(t.folder, def, merge.Rows)
	if f.Only != nil {
		query = query.InLane(*f.Only)
	}
	rows := selected.selectChanges(ctx, t.folder, def, func(ctx context.Context, deliver labelledDeliver) error {
		if f.Changes == nil {
			return deliver(f.Snapshot)(changes.Stored(ctx, &query, f.Files))
		}
		return changes.Compute(ctx, &query, []changes.Part{*f.Changes}, deliver(f.Snapshot))
	})
	return t.explaining(ctx, rows, *f.After, f.Snapshot)
}
