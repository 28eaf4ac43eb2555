package catalog

import (
	"context"
	"fmt"
	"math"
)

// Stored is a row of a data file, with the end of its life.
type Stored struct {
	File
	// Removed is the first snapshot without the row, or math.MaxInt64.
	Removed SnapshotID
}

// Inventory is the file rows that some consecutive snapshots added.
type Inventory struct {
	Files      []Stored
	Changelogs []File
	// Through is the last of the snapshots.
	Through SnapshotID
}

// Flaw is a contradiction among a table's rows.
type Flaw struct {
	Snapshot SnapshotID
	Cause    string
}

// Audit is a table's totals, and what is wrong with its rows.
type Audit struct {
	Table Table
	// Kept lists the snapshots in order.
	Kept         []SnapshotID
	Files, Bytes int64
	Flaws        []Flaw
}

const (
	inventoryRows = 2048

	selectInventoryEnd = `SELECT added_snapshot FROM lakeio_files WHERE table_id = $1
		AND added_snapshot > $2 AND added_snapshot > 0 ORDER BY added_snapshot LIMIT 1 OFFSET $3`
	selectChangelogsEnd = `SELECT added_snapshot FROM lakeio_changelogs WHERE table_id = $1
		AND added_snapshot > $2 ORDER BY added_snapshot LIMIT 1 OFFSET $3`
	selectInventory = "SELECT " + fileColumns + `, COALESCE(removed_snapshot, $4) FROM lakeio_files
		WHERE table_id = $1 AND added_snapshot > $2 AND added_snapshot <= $3 AND added_snapshot > 0`
	selectInventoryChangelogs = "SELECT " + fileColumns +
		" FROM lakeio_changelogs WHERE table_id = $1 AND added_snapshot > $2 AND added_snapshot <= $3"

	selectKept  = "SELECT id FROM lakeio_snapshots WHERE table_id = $1 ORDER BY id"
	selectUsers = `SELECT s.id FROM lakeio_files f JOIN lakeio_snapshots s ON s.table_id = f.table_id
		AND s.id >= f.added_snapshot AND s.id < COALESCE(f.removed_snapshot, $3) WHERE f.table_id = $1 AND f.path = $2`
	selectChangelogUsers = "SELECT added_snapshot FROM lakeio_changelogs WHERE table_id = $1 AND path = $2 AND added_snapshot > 0"

	// A path that has several rows counts once.
	selectTotals = `SELECT COUNT(*), CAST(COALESCE(SUM(file_bytes), 0) AS BIGINT) FROM (
		SELECT path, file_bytes FROM lakeio_files WHERE table_id = $1
		UNION SELECT path, file_bytes FROM lakeio_changelogs WHERE table_id = $1 AND added_snapshot > 0) paths`
)

// Inventory returns the rows added by the snapshots that follow after: a few thousand, or all of
// one snapshot. A run is added at once, so it is never divided. It stops at through.
func (c *Catalog) Inventory(ctx context.Context, table TableID, after, through SnapshotID) (page Inventory, err error) {
	err = c.readTable(ctx, table, func(tx *transaction, _ Table) (err error) {
		page = Inventory{Through: through}
		for _, query := range []string{selectInventoryEnd, selectChangelogsEnd} {
			end := through
			if _, err := tx.one(ctx, query, []any{table, after, inventoryRows}, &end); err != nil {
				return err
			}
			page.Through = min(page.Through, end)
		}
		var row Stored
		err = tx.each(ctx, selectInventory, []any{table, after, page.Through, int64(math.MaxInt64)},
			append(row.columns(), &row.Removed), func() { page.Files = append(page.Files, row) })
		if err != nil {
			return err
		}
		return tx.each(ctx, selectInventoryChangelogs, []any{table, after, page.Through},
			row.columns(), func() { page.Changelogs = append(page.Changelogs, row.File) })
	})
	return page, err
}

// Valid returns an error if no commit could have stored the row.
func (f *File) Valid() error { return f.check() }

// Users returns, in no order, the kept snapshots that have a path as a data file, and those that
// have it as a changelog. Once there are none, there never will be.
func (c *Catalog) Users(ctx context.Context, table TableID, path string) (data, changelog []SnapshotID, err error) {
	err = c.readTable(ctx, table, func(tx *transaction, _ Table) (err error) {
		if data, err = tx.snapshotIDs(ctx, selectUsers, table, path, int64(math.MaxInt64)); err != nil {
			return err
		}
		changelog, err = tx.snapshotIDs(ctx, selectChangelogUsers, table, path)
		return err
	})
	return data, changelog, err
}

func (tx *transaction) snapshotIDs(ctx context.Context, query string, args ...any) (ids []SnapshotID, err error) {
	var id SnapshotID
	err = tx.each(ctx, query, args, []any{&id}, func() { ids = append(ids, id) })
	return ids, err
}

// contradictions select a snapshot and a text for their message. Each holds in every committed state.
var contradictions = []struct{ query, message string }{
	{`SELECT s.id, '' FROM lakeio_snapshots s LEFT JOIN (
		SELECT added_snapshot, COUNT(*) AS files, SUM(row_count) AS total FROM lakeio_files
		WHERE table_id = $1 GROUP BY added_snapshot) f ON f.added_snapshot = s.id
		WHERE s.table_id = $1 AND (s.added_files <> COALESCE(f.files, 0) OR s.added_rows <> COALESCE(f.total, 0))`,
		"snapshot %d does not have the files and rows that it added%s"},
	{`SELECT s.id, '' FROM lakeio_snapshots s WHERE s.table_id = $1
		AND EXISTS (SELECT 1 FROM lakeio_snapshots WHERE table_id = $1 AND id = s.id - 1)
		AND s.removed_files <> (SELECT COUNT(*) FROM lakeio_files WHERE table_id = $1 AND removed_snapshot = s.id)`,
		"snapshot %d does not lack the files that it removed%s"},
	{`SELECT s.id, '' FROM lakeio_snapshots s WHERE s.table_id = $1 AND COALESCE(s.changelog_files, 0) <>
		(SELECT COUNT(*) FROM lakeio_changelogs WHERE table_id = $1 AND added_snapshot = s.id)`,
		"snapshot %d does not have the changelog files that it counts%s"},
	{`SELECT s.id, CAST(s.definition_version AS TEXT) FROM lakeio_snapshots s WHERE s.table_id = $1
		AND NOT EXISTS (SELECT 1 FROM lakeio_definitions WHERE table_id = $1 AND version = s.definition_version)`,
		"snapshot %d has the definition %s, which is missing"},
	{`SELECT t.snapshot_id, t.name FROM lakeio_tags t WHERE t.table_id = $1 AND t.snapshot_id > 0
		AND NOT EXISTS (SELECT 1 FROM lakeio_snapshots WHERE table_id = $1 AND id = t.snapshot_id)`,
		"snapshot %d is missing, though it has the tag %q"},
	{`SELECT MAX(added_snapshot), path FROM lakeio_files WHERE table_id = $1 AND removed_snapshot IS NULL
		GROUP BY path HAVING COUNT(*) > 1`,
		"snapshot %d has the file %q twice"},
	{`SELECT f.added_snapshot, f.path FROM lakeio_files f JOIN lakeio_tables t ON t.id = f.table_id
		WHERE f.table_id = $1 AND (f.added_snapshot > t.last_snapshot OR f.added_snapshot < 1)`,
		"snapshot %d was never committed, but has the file %q"},
}

// Audit compares a table's rows with each other, in one consistent read.
func (c *Catalog) Audit(ctx context.Context, table TableID) (audit Audit, err error) {
	err = c.readTable(ctx, table, func(tx *transaction, t Table) (err error) {
		audit = Audit{Table: t}
		if audit.Kept, err = tx.snapshotIDs(ctx, selectKept, table); err != nil {
			return err
		}
		audit.findGaps()
		if _, err := tx.one(ctx, selectTotals, []any{table}, &audit.Files, &audit.Bytes); err != nil {
			return err
		}
		for _, contradiction := range contradictions {
			var id SnapshotID
			var text string
			if err := tx.each(ctx, contradiction.query, []any{table}, []any{&id, &text}, func() {
				audit.Flaws = append(audit.Flaws, Flaw{id, fmt.Sprintf(contradiction.message, id, text)})
			}); err != nil {
				return err
			}
		}
		return tx.auditPartitionKeys(ctx, &audit)
	})
	return audit, err
}

// findGaps relies on every snapshot after the last expired one being kept.
func (a *Audit) findGaps() {
	next := a.Table.expiry.last + 1
	for _, id := range append(a.Kept[:len(a.Kept):len(a.Kept)], a.Table.LastSnapshot+1) {
		if id > next {
			a.Flaws = append(a.Flaws, Flaw{next, fmt.Sprintf("snapshot %d is missing, though it has not expired", next)})
		}
		next = max(next, id+1)
	}
}

// auditPartitionKeys finds the rows that a listing of their partition would miss.
func (tx *transaction) auditPartitionKeys(ctx context.Context, audit *Audit) error {
	const query = `SELECT added_snapshot, path, partition_key, partition_value FROM lakeio_files
		WHERE table_id = $1 AND partition_key <> partition_value`
	var f File
	var key []byte
	return tx.each(ctx, query, []any{audit.Table.ID}, []any{&f.Added, &f.Path, &key, &f.Partition}, func() {
		if string(key) != string(partitionKey(f.Partition)) {
			audit.Flaws = append(audit.Flaws, Flaw{f.Added, fmt.Sprintf("the file %q is indexed under another partition", f.Path)})
		}
	})
}

// CommitsOf returns the id, time and operation of the snapshots that published the files' writes.
func (c *Catalog) CommitsOf(ctx context.Context, table TableID, files []File) (map[WriteID]Snapshot, error) {
	ids := make([]WriteID, len(files))
	for i := range files {
		ids[i] = files[i].Write
	}
	commits := map[WriteID]Snapshot{}
	err := c.readTable(ctx, table, func(tx *transaction, _ Table) error {
		records, err := tx.writeStates(ctx, table, ids...)
		for id, record := range records {
			if record.state == writeCommitted {
				commits[id] = record.snapshot
			}
		}
		return err
	})
	return commits, err
}
