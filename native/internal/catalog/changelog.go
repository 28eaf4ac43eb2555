package catalog

import (
	"context"
	"errors"
	"slices"

	"lakeio/native/internal/errs"
)

const (
	insertChangelog = "INSERT INTO lakeio_changelogs (table_id, " + fileColumns + ") VALUES"
	selectChangelog = "SELECT " + fileColumns +
		" FROM lakeio_changelogs WHERE table_id = $1 AND added_snapshot = $2 ORDER BY run_order"
	selectHasChangelog = "SELECT 1 FROM lakeio_snapshots WHERE table_id = $1 AND id = $2 AND changelog_files IS NOT NULL"
)

// Changelog returns a snapshot's changelog files in order. If found, and there are none, the
// snapshot changed nothing. Its errors are those of Snapshot.
func (c *Catalog) Changelog(ctx context.Context, table TableID, id SnapshotID) (files []File, found bool, err error) {
	err = c.readTable(ctx, table, func(tx *transaction, t Table) error {
		snapshot, err := tx.snapshot(ctx, t, id)
		if err != nil {
			return err
		}
		if found, err = tx.hasChangelog(ctx, table, snapshot.ID); err != nil || !found {
			return err
		}
		files, err = tx.appendFiles(ctx, nil, selectChangelog, table, snapshot.ID)
		return err
	})
	if err != nil {
		return nil, false, err
	}
	return files, found, nil
}

// AddChangelog gives a snapshot its changelog files, which must state their definition version,
// and so commits their write. It stores nothing if the snapshot has a changelog or has expired; the
// write then stays open, for the caller to abort. With no files the write may be "". Repeating the
// call is safe.
func (c *Catalog) AddChangelog(
	ctx context.Context, table TableID, id SnapshotID, write WriteID, files []File,
) (stored bool, err error) {
	if id < 1 {
		return false, errs.New(errs.InvalidInput, "a changelog belongs to a snapshot from 1 on, not to %d", id)
	}
	var writes []WriteID
	if write != "" || len(files) > 0 {
		if err := write.check(); err != nil {
			return false, err
		}
		writes = []WriteID{write}
	}
	if err := (pathSet{}).add(files); err != nil {
		return false, err
	}
	files = slices.Clone(files)
	for i := range files {
		files[i].Write = write
	}
	err = c.writeTable(ctx, c.durably(), table, func(tx *transaction, t Table) (err error) {
		stored, err = tx.addChangelog(ctx, t, id, writes, files)
		return err
	}, func(ctx context.Context, tx *transaction, _ Table) (bool, error) {
		if !stored {
			return true, nil
		}
		if write == "" {
			return tx.hasChangelog(ctx, table, id)
		}
		records, err := tx.writeStates(ctx, table, write)
		return records[write].state == writeCommitted, err
	})
	return stored && err == nil, err
}

// addChangelog takes at most one write.
func (tx *transaction) addChangelog(ctx context.Context, table Table, id SnapshotID, writes []WriteID, files []File) (bool, error) {
	snapshot, err := tx.snapshot(ctx, table, id)
	expired := errors.Is(err, errs.SnapshotExpired)
	if err != nil && !expired {
		return false, err
	}
	present, err := tx.hasChangelog(ctx, table.ID, id)
	if err != nil {
		return false, err
	}
	records, err := tx.writeStates(ctx, table.ID, writes...)
	if err != nil {
		return false, err
	}
	for _, write := range writes {
		record := records[write]
		if record.state == writeCommitted {
			if record.snapshot.ID == id && (present || expired) {
				return true, nil
			}
			return false, errs.New(errs.InvalidInput, "the write %s is already committed; a changelog needs its own", write)
		}
		if err := record.checkOpen(table, write); err != nil {
			return false, err
		}
	}
	if err := table.admits(files); err != nil || present || expired {
		return false, err
	}
	if err := tx.attachChangelog(ctx, table.ID, id, files); err != nil {
		return false, err
	}
	return true, tx.markCommitted(ctx, table.ID, writes, snapshot)
}

func (tx *transaction) hasChangelog(ctx context.Context, table TableID, id SnapshotID) (bool, error) {
	return tx.one(ctx, selectHasChangelog, []any{table, id}, new(int))
}

func (tx *transaction) attachChangelog(ctx context.Context, table TableID, id SnapshotID, files []File) error {
	for i := range files {
		files[i].Added, files[i].Position, files[i].Index = id, Position{Snapshot: id, Order: int64(i)}, 0
	}
	err := insertRows(ctx, tx, insertChangelog, files, func(args []any, f *File) []any {
		return f.appendValues(append(args, string(table)))
	})
	if err != nil {
		return err
	}
	return tx.exec(ctx, "UPDATE lakeio_snapshots SET changelog_files = $3 WHERE table_id = $1 AND id = $2", table, id, len(files))
}
