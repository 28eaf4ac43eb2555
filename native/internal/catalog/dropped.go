package catalog

// A drop leaves a note in its own transaction, and only such a note permits deleting a table's
// folder. That the catalog does not know a table proves nothing: it may be an older backup.
//
// The notes are rows of lakeio_writes under a table id that no table can have, so every release of
// format 1 can share the catalog. A catalog may serve several warehouses, and each has its own.

import (
	"context"
	"slices"
	"strings"
	"time"
)

const notesPrefix = "dropped-from-"

func notesOf(warehouse string) TableID { return TableID(notesPrefix + warehouse) }

// NotesDrops reports whether the writes under a table id are notes of drops.
func NotesDrops(id TableID) bool { return strings.HasPrefix(string(id), notesPrefix) }

func (tx *transaction) noteDrop(ctx context.Context, id TableID, warehouse string) error {
	_, err := tx.putWrite(ctx, notesOf(warehouse), WriteID(id), writeGivenUp)
	return err
}

// DroppedTable is a table whose folder may still hold something.
type DroppedTable struct {
	ID TableID
	// Age is the time since the drop.
	Age time.Duration
}

// DroppedTables lists, by id, the tables that were dropped from a warehouse and are not forgotten.
func (c *Catalog) DroppedTables(ctx context.Context, warehouse string) (dropped []DroppedTable, err error) {
	const query = `SELECT id, registered_micros FROM lakeio_writes WHERE table_id = $1
		AND NOT EXISTS (SELECT 1 FROM lakeio_tables WHERE lakeio_tables.id = lakeio_writes.id) ORDER BY id`
	err = c.read(ctx, func(tx *transaction) error {
		var id TableID
		var micros int64
		dropped = nil
		return tx.each(ctx, query, []any{notesOf(warehouse)}, []any{&id, &micros}, func() {
			dropped = append(dropped, DroppedTable{ID: id, Age: time.Duration(max(c.nowMicros()-micros, 0)) * time.Microsecond})
		})
	})
	if err != nil {
		return nil, err
	}
	// The id names a folder that the caller deletes.
	if bad := slices.IndexFunc(dropped, func(d DroppedTable) bool { return d.ID.check() != nil }); bad >= 0 {
		return nil, c.corruptf("a dropped table has the id %.80q", dropped[bad].ID)
	}
	return dropped, nil
}

// ForgetDropped takes tables out of DroppedTables, once their folders are gone for good.
func (c *Catalog) ForgetDropped(ctx context.Context, warehouse string, tables []TableID) error {
	if len(tables) == 0 {
		return nil
	}
	forget := func(ctx context.Context, tx *transaction) (bool, error) {
		if err := tx.lockNames(ctx); err != nil {
			return false, err
		}
		return true, execIn(ctx, tx, "DELETE FROM lakeio_writes WHERE table_id = $1 AND id IN", []any{notesOf(warehouse)}, tables)
	}
	// A look-up commits too, so doing it again settles the outcome.
	return c.write(ctx, func(tx *transaction) error {
		_, err := forget(ctx, tx)
		return err
	}, forget)
}
