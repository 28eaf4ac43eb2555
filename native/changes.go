package lakeio

import (
	"context"
	"encoding/binary"
	"slices"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/changes"
	"lakeio/native/internal/columnar"
	"lakeio/native/internal/datafile"
	"lakeio/native/internal/definition"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/merge"
	"lakeio/native/internal/read"
	"lakeio/native/internal/schema"
)

var changeFields = []schema.Field{
	{Name: "_change_type", Type: &schema.Type{Kind: schema.String}},
	{Name: "_snapshot", Type: &schema.Type{Kind: schema.Int64}},
}

// Changes plans a read of what the commits after one snapshot did, up to and including the version
// in the options, and in that version's schema. after = 0 starts from the empty table.
//
// Rows have two more columns: _change_type, which is "+I", "-U", "+U" or "-D", and _snapshot. They
// come commit by commit, and a "+U" follows its "-U". The filter applies to each of those rows.
func (t *Table) Changes(ctx context.Context, after SnapshotID, options ScanOptions) (*Scan, error) {
	return t.planChanges(ctx, after, options, false)
}

// NetChanges is Changes as if one commit led from the first snapshot to the last, so that each key
// changes at most once. The snapshots between them need not be kept.
func (t *Table) NetChanges(ctx context.Context, after SnapshotID, options ScanOptions) (*Scan, error) {
	return t.planChanges(ctx, after, options, true)
}

func (t *Table) planChanges(ctx context.Context, after SnapshotID, options ScanOptions, net bool) (*Scan, error) {
	return call(ctx, t.lake, func(ctx context.Context) (*Scan, error) {
		through, def, err := t.resolve(ctx, options.Version)
		if err != nil {
			return nil, err
		}
		first, err := t.find(ctx, AtSnapshot(after))
		if err != nil {
			return nil, err
		}
		if first.ID > through {
			return nil, errs.New(errs.InvalidInput, "changes after snapshot %d cannot end at %d, which is earlier; swap them", after, through)
		}
		if !net {
			if _, err := t.lake.catalog.Snapshot(ctx, t.id(), min(first.ID+1, through)); err != nil {
				return nil, err
			}
		}
		fields := changedFields(def.Table)
		if err := schema.Validate(slices.Concat(fields, changeFields)); err != nil {
			return nil, errs.New(errs.InvalidInput, "changes add the columns _change_type and _snapshot: %w", err)
		}
		s := &Scan{table: t, snapshot: through}
		if s.bound, err = t.bind(options.Selection, def, fields, changeFields...); err != nil {
			return nil, err
		}
		s.changes = &changeRange{table: t, def: def, after: first.ID, through: through, net: net}
		if s.bound.filter != nil {
			onRows := s.bound.filter.Restrict(func(column int) bool { return column < len(fields) })
			s.changes.partitions, _ = read.Partitions(t.folder.Budget, def.Table, onRows)
		}
		return s, nil
	})
}

func changedFields(def *definition.Table) []schema.Field {
	if def.Producer == definition.ProduceInput {
		return def.Stored // a replayed -D may hold only its key
	}
	return def.Fields
}

type changeRange struct {
	table          *Table
	def            *versioned
	after, through catalog.SnapshotID
	net            bool
	partitions     catalog.Selector // no other has a wanted row
}

// steps yields the snapshots before and after each commit.
func (r *changeRange) steps(yield func(before, after catalog.SnapshotID) bool) {
	for before := r.after; before < r.through; {
		after := before + 1
		if r.net {
			after = r.through
		}
		if !yield(before, after) {
			return
		}
		before = after
	}
}

func (r *changeRange) open(ctx context.Context, b bound) columnar.Stream {
	t := r.table
	return b.selectChanges(ctx, t.folder, r.def.Table, func(ctx context.Context, deliver labelledDeliver) error {
		for before, after := range r.steps {
			if err := t.lake.do(ctx, func(ctx context.Context) error {
				return r.deliver(ctx, before, after, deliver(after))
			}); err != nil {
				return err
			}
		}
		return nil
	})
}

// labelledDeliver gives the way to deliver the changes of one snapshot.
type labelledDeliver = func(catalog.SnapshotID) changes.Deliver

// selectChanges streams the selection of the changes that produce delivers in the background.
func (b bound) selectChanges(
	ctx context.Context, folder *datafile.Folder, def *definition.Table, produce func(context.Context, labelledDeliver) error,
) columnar.Stream {
	rows := read.Ahead(ctx, folder.Pool, func(ctx context.Context, deliver changes.Deliver) error {
		return produce(ctx, func(id catalog.SnapshotID) changes.Deliver {
			return func(s columnar.Stream) error {
				return deliver(columnar.Map(s, func(b *columnar.Batch) (*columnar.Batch, error) { return labelChanges(b, len(def.Fields), id) }))
			}
		})
	})
	if b.filter != nil {
		rows = read.Where(folder.Resources, rows, b.filter, read.AllColumns(slices.Concat(def.Fields, changeFields)), 0)
	}
	return columnar.Map(rows, func(in *columnar.Batch) (*columnar.Batch, error) {
		out := in.Slice(0, in.Len)
		out.Columns = schema.At(out.Columns, b.columns)
		return out, nil
	})
}

// labelChanges replaces the column of changes by the two that users see.
func labelChanges(b *columnar.Batch, fields int, id catalog.SnapshotID) (*columnar.Batch, error) {
	names := columnar.FromValues(b.Arena, changeFields[0].Type, []byte("+I"), []byte("-U"), []byte("+U"), []byte("-D"))
	picks := make([]columnar.Pick, b.Len)
	snapshot, err := columnar.Repeat(b.Arena, columnar.FromValues(b.Arena, changeFields[1].Type, binary.LittleEndian.AppendUint64(nil, uint64(id))), b.Len)
	if err != nil {
		return nil, err
	}
	for row, change := range merge.Kinds(b, fields) {
		picks[row].Row = uint32(change)
	}
	types, err := columnar.Gather(b.Arena, []*columnar.Column{names}, picks)
	if err != nil {
		return nil, err
	}
	out := b.Slice(0, b.Len)
	out.Columns = append(out.Columns[:fields], types, snapshot)
	return out, nil
}

// A step is the files that tell the changes between two snapshots.
type step struct {
	snapshot catalog.Snapshot
	changes.Commit
	// stored has the changes themselves, if it is not empty.
	stored []catalog.File
}

// list finds the files of a step, and takes a commit's changelog files if it has some that fit.
func (r *changeRange) list(ctx context.Context, before, after catalog.SnapshotID) (s step, err error) {
	t, c, def := r.table, r.table.lake.catalog, r.def
	if r.net {
		from, err := c.FilesIn(ctx, t.id(), before, r.partitions)
		if err != nil {
			return s, err
		}
		to, err := c.FilesIn(ctx, t.id(), after, r.partitions)
		return step{snapshot: to.Snapshot, Commit: changes.Between(from.Files, to.Files)}, err
	}
	delta, err := c.Delta(ctx, t.id(), after)
	if s.snapshot = delta.Snapshot; err != nil || delta.Snapshot.Operation == catalog.OperationCompact {
		return s, err
	}
	// Under another schema, a cached update might be one that changes no column.
	if def.Producer == definition.ProduceInput || def.Producer != definition.ProduceNone && delta.Snapshot.DefinitionVersion == def.version {
		var found bool
		if s.stored, found, err = c.Changelog(ctx, t.id(), after); err != nil || found {
			return s, err
		}
	}
	s.Added, s.Removed = read.In(r.partitions, delta.Added), read.In(r.partitions, delta.Removed)
	touched := read.PartitionsOf(slices.Concat(s.Added, s.Removed))
	if !def.Keyed() {
		touched.Exact = touched.Exact[:0] // the listing then only proves that the snapshot is kept
	}
	listing, err := c.FilesIn(ctx, t.id(), before, touched)
	s.Before = listing.Files
	return s, err
}

// deliver delivers the changes of one step.
func (r *changeRange) deliver(ctx context.Context, before, after catalog.SnapshotID, deliver changes.Deliver) (err error) {
	t, def := r.table, r.def.Table
	defer func() { err = t.explain(ctx, after, t.explain(ctx, before, err)) }()
	s, err := r.list(ctx, before, after)
	if err != nil {
		return err
	}
	query := read.Everything(t.folder, def, merge.Rows)
	switch {
	case len(s.stored) > 0:
		return deliver(changes.Stored(ctx, &query, s.stored))
	case def.Keyed():
		return changes.Compute(ctx, &query, s.Parts(def), deliver)
	default:
		return changes.Compute(ctx, &query, []changes.Part{s.Whole()}, deliver)
	}
}
