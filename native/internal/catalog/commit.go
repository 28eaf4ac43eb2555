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
//  5. Each run of a bucket stands for an interval of the positions ever committed, these intervals
//     are disjoint, and a run's position is the end of its own. Compaction keeps this by replacing
//     whole, adjacent runs with one at the newest input's position. Compactions with different
//     inputs therefore commute, and a run never holds a row newer than its position says.
//  6. A file row is live over [added, removed). Only removed is ever updated, once, so a snapshot's
//     files never change.
//  7. Cancellation acts only before the SQL COMMIT is sent. If the COMMIT fails, the writes are
//     looked up under the same locks. Every error but errs.CommitUnknown thus means that the call
//     committed nothing.

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"lakeio/native/internal/errs"
)

// StagedWrite is a registered write whose files are all durable. Like File, it has a JSON form
// whose keys never change.
type StagedWrite struct {
	Table             TableID           `json:"table"`
	Write             WriteID           `json:"write"`
	DefinitionVersion DefinitionVersion `json:"definition_version"`
	// Runs apply in this order. A run is one or more files of one partition and bucket, with
	// disjoint, ascending keys.
	Runs [][]File `json:"runs"`
}

// tableCommit is one table's share of a commit.
type tableCommit struct {
	id TableID
	// writes holds the distinct ids in the order given.
	writes []WriteID
	staged map[WriteID]*StagedWrite
	paths  pathSet

	// These are read under the lock, afresh in each attempt.
	table   Table
	records map[WriteID]writeRecord
}

// Commit publishes staged writes to any number of tables in one transaction, and returns for each
// the snapshot that published it. The writes of one table become one snapshot, and apply in the
// order given. If they have no files at all, they report the table's latest snapshot.
//
// A write that is already committed is passed over; if its snapshot has expired, only the id, time
// and operation are reported. A write that is given up or unknown gives errs.Conflict.
func (c *Catalog) Commit(ctx context.Context, writes []StagedWrite) ([]Snapshot, error) {
	if len(writes) == 0 {
		return []Snapshot{}, nil
	}
	byTable, err := groupByTable(writes)
	if err != nil {
		return nil, err
	}
	commits := slices.SortedFunc(maps.Values(byTable), func(a, b *tableCommit) int { return cmp.Compare(a.id, b.id) })
	err = c.write(ctx, func(tx *transaction) error {
		return tx.commitWrites(ctx, commits)
	}, func(ctx context.Context, tx *transaction) (bool, error) {
		err := tx.lockAll(ctx, commits)
		return !slices.ContainsFunc(commits, func(t *tableCommit) bool { return len(t.pending()) > 0 }), err
	})
	if err != nil {
		return nil, err
	}
	snapshots := make([]Snapshot, len(writes))
	for i, write := range writes {
		snapshots[i] = byTable[write.Table].records[write.Write].snapshot
	}
	return snapshots, nil
}

func groupByTable(writes []StagedWrite) (map[TableID]*tableCommit, error) {
	byTable := map[TableID]*tableCommit{}
	for i := range writes {
		write := &writes[i]
		if err := cmp.Or(write.Table.check(), write.Write.check()); err != nil {
			return nil, err
		}
		commit := byTable[write.Table]
		if commit == nil {
			commit = &tableCommit{id: write.Table, staged: map[WriteID]*StagedWrite{}, paths: pathSet{}}
			byTable[write.Table] = commit
		}
		if commit.staged[write.Write] != nil {
			continue
		}
		commit.staged[write.Write] = write
		commit.writes = append(commit.writes, write.Write)
		for _, run := range write.Runs {
			if len(run) == 0 {
				return nil, errs.New(errs.InvalidInput, "the write %s has a run with no files", write.Write)
			}
			if err := commit.paths.addBucket(run, &run[0]); err != nil {
				return nil, err
			}
		}
	}
	return byTable, nil
}

func (tx *transaction) lockAll(ctx context.Context, commits []*tableCommit) (err error) {
	for _, commit := range commits {
		if commit.table, commit.records, err = tx.lockWrites(ctx, commit.id, commit.writes); err != nil {
			return err
		}
	}
	return nil
}

func (tx *transaction) commitWrites(ctx context.Context, commits []*tableCommit) error {
	if err := tx.lockAll(ctx, commits); err != nil {
		return err
	}
	now := tx.options.Clock().UnixMicro()
	for _, commit := range commits {
		now = max(now, commit.table.lastTimeMicros+1)
	}
	for _, commit := range commits {
		if err := tx.commitTable(ctx, commit, now); err != nil {
			return err
		}
	}
	return nil
}

func (tx *transaction) commitTable(ctx context.Context, commit *tableCommit, timeMicros int64) error {
	pending := commit.pending()
	if len(pending) == 0 {
		return nil
	}
	files, err := commit.place(pending)
	if err != nil {
		return err
	}
	var snapshot Snapshot
	if len(files) == 0 {
		snapshot, err = tx.snapshot(ctx, commit.table, Latest)
	} else {
		snapshot, err = tx.publish(ctx, commit.table, Snapshot{TimeMicros: timeMicros, Operation: OperationWrite}, files)
	}
	if err != nil {
		return err
	}
	for _, id := range pending {
		commit.records[id] = writeRecord{state: writeCommitted, snapshot: snapshot}
	}
	return tx.markCommitted(ctx, commit.id, pending, snapshot)
}

// pending returns the writes that are not committed.
func (t *tableCommit) pending() []WriteID {
	return slices.DeleteFunc(slices.Clone(t.writes), func(id WriteID) bool {
		return t.records[id].state == writeCommitted
	})
}

// place returns the files of the writes, positioned in the table's next snapshot.
func (t *tableCommit) place(writes []WriteID) ([]File, error) {
	var files []File
	position := Position{Snapshot: t.table.LastSnapshot + 1}
	for _, id := range writes {
		if err := t.records[id].checkOpen(t.table, id); err != nil {
			return nil, err
		}
		for _, run := range t.staged[id].Runs {
			for index, file := range run {
				file.Position, file.Index, file.Write = position, index, id
				file.DefinitionVersion = t.staged[id].DefinitionVersion
				if err := t.table.admits(&file); err != nil {
					return nil, err
				}
				files = append(files, file)
			}
			position.Order++
		}
	}
	return files, nil
}

// admits refuses a file that the table's readers would misread.
func (t *Table) admits(file *File) error {
	if file.DefinitionVersion < 1 || file.DefinitionVersion > t.Definition.Version {
		return errs.New(errs.InvalidInput, "the file %q has definition version %d, but the table %q has versions 1 to %d",
			file.Path, file.DefinitionVersion, t.Name, t.Definition.Version)
	}
	if file.Buckets != t.Buckets {
		return errs.New(errs.Conflict, "the file %q was written for %d buckets, but the table %q has %d; write its rows again",
			file.Path, file.Buckets, t.Name, t.Buckets)
	}
	return nil
}
