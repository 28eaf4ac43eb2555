package catalog

import (
	"context"
	"time"

	"lakeio/native/internal/errs"
)

// Operation says what made a snapshot. Later releases may add others.
type Operation string

// The operations. OperationCompact alone promises that no row changed.
const (
	OperationWrite     Operation = "write"
	OperationCompact   Operation = "compact"
	OperationOverwrite Operation = "overwrite"
	OperationDelete    Operation = "delete"
	OperationUpdate    Operation = "update"
	OperationRollback  Operation = "rollback"
)

var operations = []Operation{
	OperationWrite, OperationCompact, OperationOverwrite, OperationDelete, OperationUpdate, OperationRollback,
}

// Snapshot is one commit of a table. The zero value is the empty table before the first.
type Snapshot struct {
	ID SnapshotID
	// TimeMicros counts from the Unix epoch, and rises strictly within a table.
	TimeMicros int64
	Operation  Operation
	// DefinitionVersion and Buckets were the table's at the time.
	DefinitionVersion DefinitionVersion
	Buckets           int
	AddedFiles        int64
	RemovedFiles      int64
	// AddedRows counts the rows that the added files store.
	AddedRows int64
}

const (
	snapshotColumns = `id, time_micros, operation, definition_version, buckets,
		added_files, removed_files, added_rows`
	selectSnapshots    = "SELECT " + snapshotColumns + " FROM lakeio_snapshots WHERE table_id = $1"
	selectSnapshot     = selectSnapshots + " AND id = $2"
	insertSnapshot     = "INSERT INTO lakeio_snapshots (table_id, " + snapshotColumns + ") VALUES"
	selectSnapshotUpTo = selectSnapshots + " AND id <= $2 ORDER BY id DESC LIMIT 1"
)

func (s *Snapshot) columns() []any {
	return []any{
		&s.ID, &s.TimeMicros, &s.Operation, &s.DefinitionVersion, &s.Buckets,
		&s.AddedFiles, &s.RemovedFiles, &s.AddedRows,
	}
}

// Snapshots lists a table's snapshots, oldest first.
func (c *Catalog) Snapshots(ctx context.Context, table TableID) (snapshots []Snapshot, err error) {
	err = c.readTable(ctx, table, func(tx *transaction, _ Table) error {
		var snapshot Snapshot
		snapshots = nil
		return tx.each(ctx, selectSnapshots+" ORDER BY id", []any{table}, snapshot.columns(),
			func() { snapshots = append(snapshots, snapshot) })
	})
	return snapshots, err
}

// Snapshot returns one snapshot, which may be Latest or 0. It gives errs.NotFound past the last,
// and errs.SnapshotExpired for one that is no longer kept.
func (c *Catalog) Snapshot(ctx context.Context, table TableID, id SnapshotID) (snapshot Snapshot, err error) {
	err = c.readTable(ctx, table, func(tx *transaction, t Table) error {
		snapshot, err = tx.snapshot(ctx, t, id)
		return err
	})
	return snapshot, err
}

func (tx *transaction) snapshot(ctx context.Context, table Table, id SnapshotID) (snapshot Snapshot, err error) {
	if id == Latest {
		id = table.LastSnapshot
	}
	if id == 0 {
		return Snapshot{}, nil
	}
	if id < 0 || id > table.LastSnapshot {
		return Snapshot{}, errs.New(errs.NotFound,
			"the table %q has no snapshot %d; its latest is %d", table.Name, id, table.LastSnapshot)
	}
	switch found, err := tx.one(ctx, selectSnapshot, []any{table.ID, id}, snapshot.columns()...); {
	case found || err != nil:
		return snapshot, err
	case id == table.LastSnapshot:
		return Snapshot{}, tx.corruptf("the latest snapshot of the table %q is missing", table.Name)
	default:
		return Snapshot{}, errs.New(errs.SnapshotExpired,
			"snapshot %d of the table %q has expired; its latest is %d", id, table.Name, table.LastSnapshot)
	}
}

// SnapshotAt returns the last snapshot at or before a time, once the commits under way have ended.
// It gives errs.NotFound before the first, and errs.SnapshotExpired if the answer may have expired.
func (c *Catalog) SnapshotAt(ctx context.Context, table TableID, timeMicros int64) (found Snapshot, err error) {
	err = c.readLocked(ctx, table, func(tx *transaction, t Table) error {
		if t.LastSnapshot == 0 || timeMicros < t.firstTimeMicros {
			return errs.New(errs.NotFound, "the table %q had no snapshot yet at %s", t.Name, formatMicros(timeMicros))
		}
		if found, err = tx.searchByTime(ctx, t, timeMicros); err != nil {
			return err
		}
		if found.ID == t.LastSnapshot || (found.ID > 0 && found.TimeMicros == timeMicros) {
			return nil
		}
		// Only a successor that is still known to be later settles it.
		kept, err := tx.isKept(ctx, table, found.ID+1)
		if err == nil && !kept {
			err = errs.New(errs.SnapshotExpired,
				"the snapshots of the table %q around %s have expired; choose a later time", t.Name, formatMicros(timeMicros))
		}
		return err
	})
	if err != nil {
		return Snapshot{}, err
	}
	return found, nil
}

// searchByTime finds the last kept snapshot up to a time. Times rise with ids, so a binary search
// spares every commit an index.
func (tx *transaction) searchByTime(ctx context.Context, table Table, timeMicros int64) (best Snapshot, err error) {
	for low, high := SnapshotID(1), table.LastSnapshot; low <= high; {
		middle := low + (high-low)/2
		var probe Snapshot
		switch found, err := tx.one(ctx, selectSnapshotUpTo, []any{table.ID, middle}, probe.columns()...); {
		case err != nil:
			return Snapshot{}, err
		case found && probe.TimeMicros > timeMicros:
			high = probe.ID - 1
		default:
			best, low = probe, middle+1
		}
	}
	return best, nil
}

func formatMicros(micros int64) string { return time.UnixMicro(micros).UTC().Format(time.RFC3339Nano) }

func (tx *transaction) isKept(ctx context.Context, table TableID, id SnapshotID) (bool, error) {
	return tx.one(ctx, selectSnapshot, []any{table, id}, new(Snapshot).columns()...)
}

// publish adds the next snapshot to a locked table, with its new file rows. The caller gives the
// snapshot's time, its operation and the number of files that it removed, and saves the table.
func (tx *transaction) publish(ctx context.Context, table *Table, s Snapshot, added []File) (Snapshot, error) {
	s = table.advance(s, added)
	if err := tx.insertFiles(ctx, table.ID, added); err != nil {
		return Snapshot{}, err
	}
	return s, tx.exec(ctx, insertSnapshot+" ($1, $2, $3, $4, $5, $6, $7, $8, $9)", append([]any{table.ID}, s.columns()...)...)
}

// advance completes a snapshot and its files as the table's next.
func (t *Table) advance(s Snapshot, added []File) Snapshot {
	s.ID = t.LastSnapshot + 1
	s.DefinitionVersion = t.Definition.Version
	s.Buckets = t.Buckets
	s.AddedFiles = int64(len(added))
	for i := range added {
		added[i].Added = s.ID
		s.AddedRows += added[i].Rows
	}
	t.LastSnapshot, t.lastTimeMicros = s.ID, s.TimeMicros
	if s.ID == 1 {
		t.firstTimeMicros = s.TimeMicros
	}
	if s.Operation != OperationCompact {
		t.lastChange = s.ID
	}
	if s.Operation == OperationRollback {
		t.lastRollback = s.ID
	}
	return s
}
