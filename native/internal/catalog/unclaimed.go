package catalog

// An unclaimed file has a row in lakeio_changelogs under snapshot 0, which has no changelog and never
// expires. No reader looks there, and every release's vacuum keeps a path that has such a row.

import "context"

const deleteChangelog = "DELETE FROM lakeio_changelogs WHERE table_id = $1 AND added_snapshot = $2"

func (tx *transaction) addUnclaimed(ctx context.Context, table TableID, files []File) error {
	var next int64
	const query = "SELECT COALESCE(MAX(run_order) + 1, 0) FROM lakeio_changelogs WHERE table_id = $1 AND added_snapshot = 0"
	if _, err := tx.one(ctx, query, []any{table}, &next); err != nil {
		return err
	}
	for i := range files {
		files[i].Position.Order = next + int64(i)
	}
	return insertRows(ctx, tx, insertChangelog, files, func(args []any, f *File) []any {
		return f.appendValues(append(args, string(table)))
	})
}

// Unclaimed lists the files that restores found and could not place. Only their path, size and write are known.
func (c *Catalog) Unclaimed(ctx context.Context, table TableID) (files []File, err error) {
	err = c.readTable(ctx, table, func(tx *transaction, _ Table) error {
		files, err = tx.appendFiles(ctx, nil, selectChangelog, table, 0)
		return err
	})
	return files, err
}

// ReleaseUnclaimed leaves the table's unclaimed files to vacuum.
func (c *Catalog) ReleaseUnclaimed(ctx context.Context, table TableID) error {
	release := func(ctx context.Context, tx *transaction, _ Table) (bool, error) {
		return true, tx.exec(ctx, deleteChangelog, table, 0)
	}
	// A look-up commits too, so doing it again settles the outcome.
	return c.writeTable(ctx, c.durably(), table, func(tx *transaction, t Table) error {
		_, err := release(ctx, tx, t)
		return err
	}, release)
}

func (c *Catalog) isUnclaimed(ctx context.Context, table TableID, write WriteID) (found bool, err error) {
	const query = "SELECT 1 FROM lakeio_changelogs WHERE table_id = $1 AND added_snapshot = 0 AND write_id = $2 LIMIT 1"
	err = c.read(ctx, func(tx *transaction) error {
		found, err = tx.one(ctx, query, []any{table, write}, new(int))
		return err
	})
	return found, err
}
