package catalog

// The commit protocol keeps these invariants.
//
//  1. A table's snapshots, file rows and writes change only under its lock, in one SQL
//     transaction that makes no storage call. Several tables are locked in id order.
//  2. Snapshot ids have no gaps, and their times rise strictly. The snapshots of one transaction
//     share one time.
//  3. A write goes from open to committed or to given up, once, and its row stays as long as the
//     table. So it is published at most once, and never after its files could be deleted.
//  4. Order comes from the commit. A new run gets the position (its snapshot, its order in the
//     commit), after every run there is, so writes never conflict with anything.
//  5. A key's runs stand for disjoint intervals of the positions ever committed, and a run's
//     position is the end of its own. A rewrite keeps this by replacing whole runs, between which
//     no other could hold their keys, at the newest input's position. Rewrites with different
//     inputs therefore commute, and a run never holds a row newer than its position says. Only a
//     rollback puts other runs at old positions, so it drops the rewrites planned before it.
//  6. A file row is live over [added, removed). Only removed is ever updated, once, so a snapshot's
//     files never change. A path that has lost its last row never gets another.
//  7. Cancellation acts only before the SQL COMMIT is sent. If the COMMIT fails, the writes are
//     looked up under the same locks. Every error but errs.CommitUnknown thus means that the call
//     committed nothing.

import (
	"cmp"
	"context"
	"slices"

	"lakeio/native/internal/errs"
)

// tableCommit is a change on its way through a transaction.
type tableCommit struct {
	*Change
	// ids holds the distinct writes in the order given.
	ids    []WriteID
	staged map[WriteID]*StagedWrite

	// These are read under the lock, afresh in each attempt.
	table   Table
	records map[WriteID]writeRecord
}

// Apply commits changes, at most one to a table, in one transaction. For each change it returns
// the snapshot that published each of its writes. A change that has no file to add or remove takes
// no snapshot, and reports the table's latest.
//
// A change that only has Writes passes over those that are already committed. Any other is passed
// over if all are, and gives ErrStale if only some are. Of an expired snapshot only the id, time
// and operation are reported. A write that is given up or unknown gives errs.Conflict.
func (c *Catalog) Apply(ctx context.Context, changes []Change) ([][]Snapshot, error) {
	if len(changes) == 0 {
		return [][]Snapshot{}, nil
	}
	commits := make([]*tableCommit, len(changes))
	for i := range changes {
		var err error
		if commits[i], err = changes[i].prepare(); err != nil {
			return nil, err
		}
	}
	ordered := slices.SortedFunc(slices.Values(commits), func(a, b *tableCommit) int { return cmp.Compare(a.Table, b.Table) })
	for i := 1; i < len(ordered); i++ {
		if ordered[i].Table == ordered[i-1].Table {
			return nil, errs.New(errs.InvalidInput, "a commit has two changes to the table %s", ordered[i].Table)
		}
	}
	err := c.pastGates(ctx, func(outlasted gateTurns) error {
		return c.write(ctx, func(tx *transaction) error {
			return tx.applyAll(ctx, ordered, outlasted)
		}, func(ctx context.Context, tx *transaction) (bool, error) {
			err := tx.lockAll(ctx, ordered)
			return !slices.ContainsFunc(ordered, func(t *tableCommit) bool { return len(t.pending()) > 0 }), err
		})
	})
	if err != nil {
		return nil, err
	}
	c.notify(ctx)
	snapshots := make([][]Snapshot, len(commits))
	for i, commit := range commits {
		for _, write := range commit.Writes {
			snapshots[i] = append(snapshots[i], commit.records[write.Write].snapshot)
		}
	}
	return snapshots, nil
}

// Commit is Apply for staged writes to any number of tables, and returns the snapshot of each. The
// writes of one table become one snapshot, and apply in the order given.
func (c *Catalog) Commit(ctx context.Context, writes []StagedWrite) ([]Snapshot, error) {
	var changes []Change
	changeOf := map[TableID]int{}
	for _, write := range writes {
		if _, known := changeOf[write.Table]; !known {
			changeOf[write.Table] = len(changes)
			changes = append(changes, Change{Table: write.Table, Operation: OperationWrite})
		}
		change := &changes[changeOf[write.Table]]
		change.Writes = append(change.Writes, write)
	}
	applied, err := c.Apply(ctx, changes)
	if err != nil {
		return nil, err
	}
	snapshots := make([]Snapshot, len(writes))
	for i, write := range writes {
		rest := &applied[changeOf[write.Table]]
		snapshots[i], *rest = (*rest)[0], (*rest)[1:]
	}
	return snapshots, nil
}

// CommitCompaction is Apply for a registered write that replaces files without changing any row.
func (c *Catalog) CommitCompaction(
	ctx context.Context, table TableID, id WriteID, groups []CompactionGroup,
) (Snapshot, error) {
	applied, err := c.Apply(ctx, []Change{{
		Table: table, Operation: OperationCompact, Writes: []StagedWrite{{Table: table, Write: id}}, Rewrites: groups,
	}})
	if err != nil {
		return Snapshot{}, err
	}
	return applied[0][0], nil
}

func (tx *transaction) lockAll(ctx context.Context, commits []*tableCommit) (err error) {
	for _, commit := range commits {
		if commit.table, err = tx.lockTable(ctx, commit.Table); err != nil {
			return err
		}
		if commit.records, err = tx.writes(ctx, commit.Table, commit.ids...); err != nil {
			return err
		}
	}
	return nil
}

func (tx *transaction) applyAll(ctx context.Context, commits []*tableCommit, outlasted gateTurns) error {
	if err := tx.lockAll(ctx, commits); err != nil {
		return err
	}
	now := tx.nowMicros()
	for _, commit := range commits {
		now = max(now, commit.table.lastTimeMicros+1)
		if commit.table.gate.admits(commit.Change) {
			continue
		}
		if err := tx.passGate(&commit.table, commit.Gate, outlasted); err != nil {
			return err
		}
	}
	for _, commit := range commits {
		if err := tx.apply(ctx, commit, now); err != nil {
			return err
		}
		if err := tx.saveTable(ctx, &commit.table); err != nil {
			return err
		}
	}
	return nil
}

func (tx *transaction) apply(ctx context.Context, commit *tableCommit, timeMicros int64) error {
	pending, table := commit.pending(), &commit.table
	if len(pending) == 0 {
		return nil
	}
	if err := commit.checkFresh(pending); err != nil {
		return err
	}
	marks, err := tx.newMarks(ctx, commit)
	if err != nil {
		return err
	}
	if commit.Define != nil {
		if err := tx.define(ctx, table, commit.Define); err != nil {
			return err
		}
	}
	added, err := tx.placeRewrites(ctx, table, commit.Rewrites, &commit.Writes[0])
	if err != nil {
		return err
	}
	added = commit.appendRuns(added, pending)
	changelog, known := commit.changelog(pending)
	if err := cmp.Or(table.admits(added), table.admits(changelog)); err != nil {
		return err
	}
	removed, err := tx.removeFor(ctx, table, commit.Change)
	if err != nil {
		return err
	}

	var snapshot Snapshot
	if len(added) == 0 && removed == 0 && len(changelog) == 0 {
		snapshot, err = tx.snapshot(ctx, *table, Latest)
	} else {
		snapshot = Snapshot{TimeMicros: timeMicros, Operation: cmp.Or(commit.Operation, OperationWrite), RemovedFiles: removed}
		if snapshot, err = tx.publish(ctx, table, snapshot, added); err == nil && known {
			err = tx.attachChangelog(ctx, table.ID, snapshot.ID, changelog)
		}
	}
	if err != nil {
		return err
	}
	for _, id := range pending {
		commit.records[id] = writeRecord{state: writeCommitted, snapshot: snapshot}
	}
	return tx.markCommitted(ctx, table.ID, append(pending, marks...), snapshot)
}

// newMarks opens those of the change's marks that no earlier change had, and returns them.
func (tx *transaction) newMarks(ctx context.Context, commit *tableCommit) (opened []WriteID, err error) {
	for _, mark := range append([]WriteID{commit.Once}, commit.Marks...) {
		if mark == "" || slices.Contains(opened, mark) {
			continue
		}
		switch state, err := tx.putWrite(ctx, commit.Table, mark, writeOpen); {
		case err != nil:
			return nil, err
		case state == writeOpen:
			opened = append(opened, mark)
		case mark == commit.Once:
			return nil, commit.table.stale("another commit had its id")
		}
	}
	return opened, nil
}

// pending returns the writes that are not committed.
func (t *tableCommit) pending() []WriteID {
	return slices.DeleteFunc(slices.Clone(t.ids), func(id WriteID) bool {
		return t.records[id].state == writeCommitted
	})
}

// checkFresh makes sure that the writes may be published, and that what the change read still holds.
func (t *tableCommit) checkFresh(pending []WriteID) error {
	for _, id := range pending {
		if err := t.records[id].checkOpen(t.table, id); err != nil {
			return err
		}
	}
	switch {
	case len(pending) < len(t.ids) && !t.onlyWrites():
		return t.table.stale("%d of the change's %d writes were committed", len(t.ids)-len(pending), len(t.ids))
	case t.ReadAt != nil && *t.ReadAt > t.table.LastSnapshot:
		return errs.New(errs.InvalidInput, "the table %q has no snapshot %d to have been read", t.table.Name, *t.ReadAt)
	case t.ReadAt != nil && *t.ReadAt < t.table.lastChange:
		return t.table.stale("snapshot %d changed its rows after snapshot %d was read", t.table.lastChange, *t.ReadAt)
	case t.ReadVersion != 0:
		return t.table.checkVersion(t.ReadVersion)
	default:
		return nil
	}
}

// appendRuns appends the files of the writes, positioned in the table's next snapshot.
func (t *tableCommit) appendRuns(files []File, writes []WriteID) []File {
	position := Position{Snapshot: t.table.LastSnapshot + 1}
	for _, id := range writes {
		for _, run := range t.staged[id].Runs {
			for index, file := range run {
				file.Position, file.Index, file.Write = position, index, id
				file.DefinitionVersion = t.staged[id].DefinitionVersion
				files = append(files, file)
			}
			position.Order++
		}
	}
	return files
}

// changelog returns the changelog files of the writes, if they tell all the snapshot's changes.
func (t *tableCommit) changelog(writes []WriteID) (files []File, known bool) {
	for _, id := range writes {
		write := t.staged[id]
		if len(write.Runs) > 0 && len(write.Changelog) == 0 && !t.WholeChangelog {
			return nil, false
		}
		for _, file := range write.Changelog {
			file.Write, file.DefinitionVersion = id, write.DefinitionVersion
			files = append(files, file)
		}
	}
	return files, len(files) > 0 || t.WholeChangelog
}

// admits refuses files that the table's readers would misread.
func (t *Table) admits(files []File) error {
	for i := range files {
		if file := &files[i]; file.DefinitionVersion < 1 || file.DefinitionVersion > t.Definition.Version {
			return errs.New(errs.InvalidInput, "the file %q has definition version %d, but the table %q has versions 1 to %d",
				file.Path, file.DefinitionVersion, t.Name, t.Definition.Version)
		}
	}
	return nil
}
