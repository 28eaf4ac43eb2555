package catalog

import (
	"context"

	"lakeio/native/internal/errs"
)

// Operation says what made a snapshot. Later releases may add others.
type Operation string

// The operations of Commit and CommitCompaction.
const (
	OperationWrite   Operation = "write"
	OperationCompact Operation = "compact"
)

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
	selectSnapshots = "SELECT " + snapshotColumns + " FROM lakeio_snapshots WHERE table_id = $1"
	selectSnapshot  = selectSnapshots + " AND id = $2"
	insertSnapshot  = "INSERT INTO lakeio_snapshots (table_id, " + snapshotColumns +
		") VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)"
	advanceTable = "UPDATE lakeio_tables SET last_snapshot = $2, last_time_micros = $3 WHERE id = $1"
)

func (s *Snapshot) columns() []any {
	return []any{
		&s.ID, &s.TimeMicros, &s.Operation, &s.DefinitionVersion, &s.Buckets,
		&s.AddedFiles, &s.RemovedFiles, &s.AddedRows,
	}
}

// Snapshots lists a table's snapshots, oldest first.
func (c *Catalog) Snapshots(ctx context.Context, table TableID) (snapshots []Snapshot, err error) {
	err = c.read(ctx, func(tx *transaction) error {
		if _, err := tx.tableByID(ctx, table, ""); err != nil {
			return err
		}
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
	err = c.read(ctx, func(tx *transaction) error {
		t, err := tx.tableByID(ctx, table, "")
		if err != nil {
			return err
		}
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

// publish adds the next snapshot to a locked table, with its new file rows. The caller gives the
// snapshot's time, its operation and the number of files that it removed.
func (tx *transaction) publish(ctx context.Context, table Table, s Snapshot, added []File) (Snapshot, error) {
	s.ID = table.LastSnapshot + 1
	s.DefinitionVersion = table.Definition.Version
	s.Buckets = table.Buckets
	s.AddedFiles = int64(len(added))
	for i := range added {
		added[i].Added = s.ID
		s.AddedRows += added[i].Rows
	}
	if err := tx.insertFiles(ctx, table.ID, added); err != nil {
		return Snapshot{}, err
	}
	err := tx.exec(ctx, insertSnapshot, table.ID, s.ID, s.TimeMicros, s.Operation,
		s.DefinitionVersion, s.Buckets, s.AddedFiles, s.RemovedFiles, s.AddedRows)
	if err != nil {
		return Snapshot{}, err
	}
	return s, tx.exec(ctx, advanceTable, table.ID, s.ID, s.TimeMicros)
}
