package lakeio

// An engine's UPDATE, DELETE or MERGE reads a snapshot, and stages its result long afterwards. It
// cannot be run again from here for the keys that were written meanwhile. But those writes read
// nothing, so it is as good to order the statement before them: the table ends as if the statement
// had committed when it read, and they had followed. A commit that did read, or that removed files,
// cannot be moved like that, and is a conflict.

import (
	"context"
	"errors"
	"slices"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/datafile"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/modify"
	"lakeio/native/internal/read"
)

type statement struct {
	operation catalog.Operation
	filter    *Filter
	read      catalog.SnapshotID
	data      []stagedForm
	replaced  []catalog.File

	// The work so far, which holds for snapshot readAt under def.
	def    *versioned
	readAt catalog.SnapshotID
	output *datafile.Output
	work   *modify.Precedence
}

func (t *Table) newStatement(operation catalog.Operation, o CommitOptions, data []stagedForm) (*statement, error) {
	id, err := o.ReadSnapshot.orLatest()
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(data, func(w stagedForm) bool { return w.Evolved != nil }) {
		return nil, errs.New(errs.InvalidInput, "a statement cannot evolve the schema; alter the table first")
	}
	s := &statement{operation: operation, filter: o.Filter, read: id, data: data}
	for _, split := range o.Splits {
		if split == nil || !split.form.Whole || split.form.Table != t.id() || split.form.Snapshot != id {
			return nil, errs.New(errs.InvalidInput, "a statement replaces only whole files of the snapshot that it read; plan its splits so")
		}
		s.replaced = append(s.replaced, split.form.Files...)
	}
	return s, nil
}

func (s *statement) end(ctx context.Context, t *Table, outcome error) {
	if s.output != nil {
		t.discardAfter(ctx, outcome, s.output)
	}
	s.def, s.work, s.output = nil, nil, nil
}

func (s *statement) propose(ctx context.Context, t *Table) (*proposal, error) {
	p := &proposal{table: t, change: catalog.Change{Operation: s.operation}}
	if len(s.data)+len(s.replaced) == 0 {
		return p, nil
	}
	now, err := t.load(ctx)
	if err != nil {
		return nil, err
	}
	// A keyless table's work is for the files that are live, so it starts afresh.
	if s.def == nil || s.def.version != now.def.version || !now.def.Keyed() {
		s.end(ctx, t, catalog.ErrStale)
		s.def, s.readAt, s.output = now.def, s.read, t.newOutput(ctx)
		s.work = &modify.Precedence{
			Output: s.output, Table: now.def.Table, Version: now.def.version, Buckets: now.record.Buckets,
			Staged: filesOf(s.data, s.read), Replaced: s.replaced,
		}
	}
	if err := t.explain(ctx, s.read, s.catchUp(ctx, t)); errors.Is(err, errs.SnapshotExpired) {
		return nil, errs.New(errs.Conflict, "snapshot %d, which the statement read, has expired, and nothing was committed; run it again", s.read)
	} else if err != nil {
		return nil, err
	}
	own := stagedForm{StagedWrite: catalog.StagedWrite{Table: t.id(), Write: s.output.ID, DefinitionVersion: s.def.version, Runs: s.work.Runs}}
	p.writes = append(slices.Clip(s.data), own)
	p.change.ReadAt, p.change.Remove = new(s.readAt), s.work.Remove
	return p, s.output.Seal()
}

// catchUp brings the work up to the latest snapshot.
func (s *statement) catchUp(ctx context.Context, t *Table) error {
	if err := t.checkKnowsColumns(ctx, s.read); err != nil {
		return err
	}
	selected, err := t.bindFilter(s.filter, s.def)
	if err != nil {
		return err
	}
	seen, _ := read.Partitions(t.folder.Budget, s.def.Table, selected.filter)
	written := read.PartitionsOf(slices.Concat(s.work.Staged, s.replaced))
	live, def, err := t.list(ctx, catalog.Latest, written)
	if err != nil {
		return err
	}
	if def.version != s.def.version {
		return catalog.ErrStale
	}
	var since []catalog.File
	for id := s.readAt + 1; id <= live.Snapshot.ID; id++ {
		added, err := s.writtenBy(ctx, t, id, seen, written)
		if err != nil {
			return err
		}
		since = append(since, added...)
	}
	base := live
	if live.Snapshot.ID != s.read {
		if base, err = t.lake.catalog.FilesIn(ctx, t.id(), s.read, written); err != nil {
			return err
		}
	}
	s.readAt = live.Snapshot.ID
	return s.work.Precede(ctx, base.Files, since, live.Files)
}

// writtenBy returns the files that a later commit added to the partitions that the statement wrote,
// if the statement can go before it.
func (s *statement) writtenBy(ctx context.Context, t *Table, id catalog.SnapshotID, seen, written catalog.Selector) ([]catalog.File, error) {
	delta, err := t.lake.catalog.Delta(ctx, t.id(), id)
	if err != nil || delta.Snapshot.Operation == catalog.OperationCompact {
		return nil, err
	}
	def, err := t.definitionAt(ctx, delta.Snapshot.DefinitionVersion)
	if err != nil {
		return nil, err
	}
	touched := slices.Concat(delta.Added, delta.Removed)
	meets := len(read.In(written, touched)) > 0
	switch {
	case delta.Snapshot.Operation != catalog.OperationWrite && (meets || len(read.In(seen, touched)) > 0):
		return nil, errs.New(errs.Conflict, "the statement read snapshot %d, but snapshot %d (%s) has changed those partitions since, "+
			"so nothing was committed; run it again", s.read, id, delta.Snapshot.Operation)
	case meets && (def.CopyOnWrite || len(delta.Removed) > 0):
		return nil, errs.New(errs.Conflict, "the statement read snapshot %d, but snapshot %d has rewritten its partitions since, "+
			"so nothing was committed; run it again, or set write-mode to merge-on-read", s.read, id)
	default:
		return read.In(written, delta.Added), nil
	}
}
