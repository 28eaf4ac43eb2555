package lakeio

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/columnar"
	"lakeio/native/internal/datafile"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/modify"
	"lakeio/native/internal/read"
)

// Overwrite replaces, in one commit, the rows that match the filter, or all if it is nil, by the
// given ones. Those need not match it.
func (t *Table) Overwrite(ctx context.Context, rows array.RecordReader, filter *Filter, options WriteOptions) (Snapshot, error) {
	w, err := t.NewWriter(ctx, options)
	if err != nil {
		return Snapshot{}, err
	}
	defer w.Close()
	err = w.do(ctx, func(context.Context) error {
		w.current.replays = false
		// A bad filter is refused before the rows are written.
		_, err := Selection{Filter: filter}.bind(w.current.def.Fields)
		return err
	})
	if err == nil {
		err = w.WriteAll(ctx, rows)
	}
	if err != nil {
		return Snapshot{}, err
	}
	return w.commitWith(ctx, func(ctx context.Context, data []stagedForm) (Snapshot, error) {
		return t.modify(ctx, &modification{operation: catalog.OperationOverwrite, filter: filter, data: data})
	})
}

// Delete removes the rows that match the filter, or all if it is nil. In a keyed table it is an
// explicit delete of their keys.
func (t *Table) Delete(ctx context.Context, filter *Filter) (Snapshot, error) {
	return call(ctx, t.lake, func(ctx context.Context) (Snapshot, error) {
		return t.modify(ctx, &modification{operation: catalog.OperationDelete, filter: filter})
	})
}

// Update gives the rows that match the filter, or all if it is nil, new values: those of an input of
// one row. In a keyed table it sets the merged row, whatever the engine.
func (t *Table) Update(ctx context.Context, values array.RecordReader, filter *Filter) (Snapshot, error) {
	return call(ctx, t.lake, func(ctx context.Context) (Snapshot, error) {
		m := &modification{operation: catalog.OperationUpdate, filter: filter}
		refusal := errs.New(errs.InvalidInput, "an update needs one value for each column to set, and at least one column")
		arena := t.folder.Budget.NewArena()
		defer arena.Release()
		err := eachRecord(ctx, values, func(record arrow.RecordBatch) (err error) {
			switch {
			case record.NumRows() == 0:
			case record.NumRows() > 1 || record.NumCols() == 0 || m.values != nil:
				err = refusal
			default:
				m.values, err = columnar.OwnRecord(arena, record)
			}
			return err
		})
		if m.values != nil {
			defer m.values.Release()
		} else if err == nil {
			err = refusal
		}
		if err != nil {
			return Snapshot{}, err
		}
		return t.modify(ctx, m)
	})
}

// A modification deletes or updates the rows of a filter, and then adds some data. It takes effect
// on the snapshot just before its own: when others commit first, it catches up with them alone.
type modification struct {
	operation catalog.Operation
	filter    *Filter
	values    arrow.RecordBatch // nil to delete
	data      []stagedForm

	// The work so far, which holds for snapshot readAt under def.
	def    *versioned
	readAt catalog.SnapshotID
	output *datafile.Output
	work   *modify.Work
}

func (t *Table) modify(ctx context.Context, m *modification) (Snapshot, error) {
	return (&job{table: t, proposer: m}).commit(ctx)
}

func (m *modification) end(ctx context.Context, t *Table, outcome error) {
	if m.work != nil {
		t.deleteUnused(ctx, m.work.Unused())
		m.work.Close()
	}
	if m.output != nil {
		t.discardAfter(ctx, outcome, m.output)
	}
	m.def, m.work, m.output = nil, nil, nil
}

// propose brings the work up to the latest snapshot.
func (m *modification) propose(ctx context.Context, t *Table) (*proposal, error) {
	s, err := t.load(ctx)
	if err != nil {
		return nil, err
	}
	if m.def == nil || m.def.version != s.def.version {
		m.end(ctx, t, catalog.ErrStale)
		m.def, m.output = s.def, t.newOutput(ctx)
	}
	selected, err := t.bindFilter(m.filter, s.def)
	if err != nil {
		return nil, err
	}
	if m.values != nil && t.kept != nil && t.kept.version != s.def.version {
		return nil, errs.New(errs.Conflict, "the table's definition has changed since it was opened; open it again to update it")
	}
	own := stagedForm{StagedWrite: catalog.StagedWrite{Table: t.id(), Write: m.output.ID, DefinitionVersion: s.def.version}}
	p := &proposal{table: t, change: catalog.Change{Operation: m.operation}}
	partitions, whole := read.Partitions(t.folder.Budget, s.def.Table, selected.filter)
	if m.filter != nil || m.values != nil {
		p.change.ReadVersion = s.def.version
	}
	// Dropping files would also drop the retractions of a sequence, which a delete must keep.
	sequenced := s.def.Keyed() && s.def.Rules.Sequence != nil
	if whole && m.values == nil && (!sequenced || m.operation == catalog.OperationOverwrite) {
		p.change.RemoveAll = &partitions
	} else {
		if err := m.catchUp(ctx, t, s, selected, partitions); err != nil {
			return nil, err
		}
		readAt := m.readAt
		p.change.ReadAt, p.change.Rewrites, own.Runs = &readAt, m.work.Rewrites, m.work.Runs
		if len(own.Runs)+len(m.work.Rewrites)+len(m.data) == 0 {
			return p, nil
		}
	}
	p.writes = append([]stagedForm{own}, m.data...)
	return p, m.output.Seal()
}

func (m *modification) catchUp(ctx context.Context, t *Table, s state, selected bound, partitions catalog.Selector) error {
	listing, def, err := t.list(ctx, catalog.Latest, partitions)
	if err != nil {
		return err
	}
	if def.version != s.def.version {
		return catalog.ErrStale
	}
	since := m.readAt
	m.readAt = listing.Snapshot.ID
	if m.work == nil {
		if m.work, err = modify.New(m.output, selected.query(t.folder, def.Table), def.version, s.record.Buckets, m.values); err != nil {
			return err
		}
		return t.explain(ctx, m.readAt, m.work.Start(ctx, listing.Files))
	}
	var touched [][]catalog.File
	for id := since + 1; id <= m.readAt && def.Keyed(); id++ {
		delta, err := t.lake.catalog.Delta(ctx, t.id(), id)
		if err != nil {
			return err
		}
		if delta.Snapshot.Operation != catalog.OperationCompact {
			for _, files := range [][]catalog.File{delta.Added, delta.Removed} {
				touched = append(touched, read.In(partitions, files))
			}
		}
	}
	return t.explain(ctx, since, m.work.Redo(ctx, listing.Files, touched))
}
