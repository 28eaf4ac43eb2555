package catalog

import "context"

// SnapshotsBefore lists at most limit of the snapshots whose id is below before, newest first.
func (c *Catalog) SnapshotsBefore(ctx context.Context, table TableID, before SnapshotID, limit int) (snapshots []Snapshot, err error) {
	err = c.readTable(ctx, table, func(tx *transaction, _ Table) error {
		var snapshot Snapshot
		snapshots = nil
		return tx.each(ctx, selectSnapshots+" AND id < $2 ORDER BY id DESC LIMIT $3", []any{table, before, limit}, snapshot.columns(),
			func() { snapshots = append(snapshots, snapshot) })
	})
	return snapshots, err
}
