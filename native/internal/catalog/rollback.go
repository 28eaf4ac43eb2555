package catalog

import (
	"context"
	"slices"
)

const selectLiveSince = selectFiles + " AND added_snapshot >= $2 AND added_snapshot > 0 AND removed_snapshot IS NULL"

// Rollback commits a snapshot that has the files of an earlier one, at their old positions, under
// the current definition. If they are the live files already, it reports the latest snapshot. The
// id need not be registered, and makes the call safe to repeat, as with Apply.
func (c *Catalog) Rollback(ctx context.Context, table TableID, to SnapshotID, id WriteID) (Snapshot, error) {
	if err := id.check(); err != nil {
		return Snapshot{}, err
	}
	var snapshot Snapshot
	committed := func(ctx context.Context, tx *transaction, _ Table) (bool, error) {
		records, err := tx.writes(ctx, table, id)
		snapshot = records[id].snapshot
		return records[id].state == writeCommitted, err
	}
	err := c.pastGates(ctx, func(outlasted gateTurns) error {
		return c.writeTable(ctx, c.durably(), table, func(tx *transaction, t Table) error {
			if done, err := committed(ctx, tx, t); done || err != nil {
				return err
			}
			if err := tx.passGate(&t, id, outlasted); err != nil {
				return err
			}
			state, err := tx.putWrite(ctx, table, id, writeOpen)
			if err != nil {
				return err
			}
			if err := (writeRecord{state: state}).checkOpen(t, id); err != nil {
				return err
			}
			if snapshot, err = tx.rollBack(ctx, &t, to); err != nil {
				return err
			}
			if err := tx.markCommitted(ctx, table, []WriteID{id}, snapshot); err != nil {
				return err
			}
			return tx.saveTable(ctx, &t)
		}, committed)
	})
	if err != nil {
		return Snapshot{}, err
	}
	return snapshot, nil
}

func (tx *transaction) rollBack(ctx context.Context, table *Table, to SnapshotID) (Snapshot, error) {
	target, err := tx.snapshot(ctx, *table, to)
	if err != nil {
		return Snapshot{}, err
	}
	lost, err := tx.appendFiles(ctx, nil, selectRemovedFiles, table.ID, target.ID)
	if err != nil {
		return Snapshot{}, err
	}
	gained, err := tx.appendFiles(ctx, nil, selectLiveSince, table.ID, target.ID+1)
	if err != nil {
		return Snapshot{}, err
	}
	// A file that left and came back to the same place does not differ.
	lost, gained = without(lost, gained), without(gained, lost)
	if len(lost) == 0 && len(gained) == 0 {
		return tx.snapshot(ctx, *table, Latest)
	}
	if err := tx.removePaths(ctx, table, appendPaths(nil, gained)); err != nil {
		return Snapshot{}, err
	}
	return tx.publish(ctx, table, Snapshot{
		TimeMicros:   max(tx.nowMicros(), table.lastTimeMicros+1),
		Operation:    OperationRollback,
		RemovedFiles: int64(len(gained)),
	}, lost)
}

// without returns the files that others does not have in the same place.
func without(files, others []File) []File {
	byPath := make(map[string]*File, len(others))
	for i := range others {
		byPath[others[i].Path] = &others[i]
	}
	return slices.DeleteFunc(slices.Clone(files), func(f File) bool {
		other := byPath[f.Path]
		return other != nil && other.Position == f.Position && other.Index == f.Index && other.SameBucket(&f)
	})
}
