package catalog

import (
	"context"
	"errors"
	"slices"

	"lakeio/native/internal/errs"
)

// RenameTable gives a table a name that is free, and creates its database if needed.
func (c *Catalog) RenameTable(ctx context.Context, from, to Name) error {
	return c.rename(ctx, to, func(tx *transaction) (TableID, error) {
		table, err := tx.tableByName(ctx, from, c.dialect.rowLock)
		return table.ID, err
	})
}

// ReplaceTable gives a table a name, and drops the other table that has it, if any. It returns that
// one, so that the caller can then delete its folder.
func (c *Catalog) ReplaceTable(ctx context.Context, id TableID, name Name, warehouse string) (dropped TableID, err error) {
	err = c.rename(ctx, name, func(tx *transaction) (TableID, error) {
		dropped = ""
		old, err := tx.tableByName(ctx, name, "")
		switch {
		case errors.Is(err, errs.NotFound):
			_, err = tx.lockTable(ctx, id)
			return id, err
		case err != nil || old.ID == id:
			return "", err
		}
		// A commit to both tables locks them in this order too.
		for _, table := range slices.Sorted(slices.Values([]TableID{id, old.ID})) {
			if _, err := tx.lockTable(ctx, table); err != nil {
				return "", err
			}
		}
		dropped = old.ID
		return id, tx.deleteTable(ctx, old.ID, warehouse)
	})
	return dropped, err
}

// rename gives the name to the table that choose locks, unless that returns "".
func (c *Catalog) rename(ctx context.Context, to Name, choose func(*transaction) (TableID, error)) error {
	var id TableID
	return c.write(ctx, func(tx *transaction) (err error) {
		if err := tx.lockNames(ctx); err != nil {
			return err
		}
		if id, err = choose(tx); err != nil || id == "" {
			return err
		}
		if err := tx.claimName(ctx, to); err != nil {
			return err
		}
		return tx.exec(ctx, "UPDATE lakeio_tables SET database_name = $2, name = $3 WHERE id = $1", id, to.Database, to.Table)
	}, func(ctx context.Context, tx *transaction) (bool, error) {
		if err := tx.lockNames(ctx); err != nil || id == "" {
			return id == "", err
		}
		now, _, err := tx.findTable(ctx, selectTableByID, id)
		return now.Name == to, err
	})
}
