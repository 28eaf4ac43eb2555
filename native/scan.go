package lakeio

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/columnar"
	"lakeio/native/internal/datafile"
	"lakeio/native/internal/definition"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/expr"
	"lakeio/native/internal/merge"
	"lakeio/native/internal/read"
	"lakeio/native/internal/schema"
)

// Filter is a condition on rows. Its JSON form is a tree, or a string of SQL; see docs/filters.md.
type Filter = expr.Expr

// ParseFilter reads the text of a SQL WHERE clause.
func ParseFilter(text string) (*Filter, error) { return expr.Parse(text) }

// Selection chooses columns and rows. The zero value chooses all.
type Selection struct {
	// Columns is nil for all. An empty list gives records with rows but no columns.
	Columns []string `json:"columns"`
	Filter  *Filter  `json:"filter,omitempty"`
	Limit   *int64   `json:"limit,omitempty"`
}

// bound is a Selection among known fields.
type bound struct {
	columns []int
	filter  *expr.Filter // may be nil
	limit   int64        // -1 for none
	schema  *arrow.Schema
}

func (s Selection) bind(fields []schema.Field) (b bound, err error) {
	b.limit = -1
	if s.Limit != nil {
		if b.limit = *s.Limit; b.limit < 0 {
			return b, errs.New(errs.InvalidInput, "the limit %d is negative; give 0 or more, or none", b.limit)
		}
	}
	if s.Columns == nil {
		b.columns = read.AllColumns(fields)
	}
	for _, name := range s.Columns {
		at, err := schema.Find(fields, name)
		if err != nil {
			return b, err
		}
		if slices.Contains(b.columns, at) {
			return b, errs.New(errs.InvalidInput, "column %q is selected twice; drop one", name)
		}
		b.columns = append(b.columns, at)
	}
	b.schema = schema.ToArrow(schema.At(fields, b.columns))
	if s.Filter != nil {
		b.filter, err = expr.Bind(s.Filter, fields)
	}
	return b, err
}

func (b bound) query(folder *datafile.Folder, def *definition.Table) read.Query {
	q := read.Query{Folder: folder, Table: def, Columns: b.columns, Goal: merge.Rows}
	if b.filter != nil {
		q.SetFilter(b.filter)
	}
	return q
}

// ScanOptions say what to read. The zero value reads the whole of the latest snapshot.
type ScanOptions struct {
	Selection
	Snapshot *SnapshotID `json:"snapshot"`
}

// Scan is a planned read of one snapshot. It can be read many times, and holds nothing to close.
type Scan struct {
	table     *Table
	selection Selection
	bound     bound
	snapshot  catalog.SnapshotID
	query     read.Query
	splits    []read.Split
}

// Scan plans a read. The filter applies to merged rows.
func (t *Table) Scan(ctx context.Context, options ScanOptions) (*Scan, error) {
	return call(ctx, t.lake, func(ctx context.Context) (*Scan, error) {
		id, err := options.Snapshot.orLatest()
		if err != nil {
			return nil, err
		}
		listing, def, err := t.list(ctx, id)
		if err != nil {
			return nil, err
		}
		s := &Scan{table: t, selection: options.Selection, snapshot: listing.Snapshot.ID}
		if s.bound, err = options.bind(def.Fields); err != nil {
			return nil, err
		}
		s.query = s.bound.query(t.folder, def.Table)
		s.splits = s.query.Plan(listing.Files)
		return s, nil
	})
}

// Schema returns the schema of the scan's records.
func (s *Scan) Schema() *arrow.Schema { return s.bound.schema }

// Snapshot returns the snapshot that the scan reads.
func (s *Scan) Snapshot() SnapshotID { return SnapshotID(s.snapshot) }

// Read streams the rows, for as long as ctx lasts. Those of a keyed table come in no fixed order.
func (s *Scan) Read(ctx context.Context) (*Reader, error) {
	return s.table.lake.stream(ctx, s.bound.schema, func(ctx context.Context) columnar.Stream {
		return columnar.Range(s.query.Scan(ctx, s.splits), 0, s.bound.limit)
	})
}

// stream makes a reader that ends with ctx or with the lake.
func (l *Lake) stream(ctx context.Context, schema *arrow.Schema, open func(context.Context) columnar.Stream) (*Reader, error) {
	if l.life.Err() != nil {
		return nil, errClosed
	}
	ctx, cancel := l.within(ctx)
	return newReader(ctx, schema, open(ctx), cancel), nil
}

// Count counts the rows that Read would give. It reads no file whose count the catalog knows.
func (s *Scan) Count(ctx context.Context) (int64, error) {
	return call(ctx, s.table.lake, func(ctx context.Context) (count int64, err error) {
		query, limit := s.query, s.bound.limit
		query.Columns = nil
		var unknown []read.Split
		for _, split := range s.splits {
			if split.Merge || query.Filter != nil {
				unknown = append(unknown, split)
			} else {
				rows, _ := datafile.Size(split.Files)
				count += rows
			}
		}
		if limit >= 0 {
			count = min(count, limit)
			limit -= count
		}
		err = columnar.Each(columnar.Range(query.Scan(ctx, unknown), 0, limit), func(b *columnar.Batch) error {
			count += int64(b.Len)
			return nil
		})
		return count, err
	})
}
