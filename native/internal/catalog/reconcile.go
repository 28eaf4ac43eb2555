package catalog

// A backup is older than the store. It names files that expiry has since deleted, and the store has
// files of commits that it does not know. Reconciling keeps to these rules:
//
//   - The latest snapshot never changes. If it lacks a file, reads that need the file fail, and all
//     the table's history is left for its owner to choose from.
//   - Otherwise the snapshots that lack a file expire, as they did in the catalog that was lost.
//   - A file that may belong to a later commit is unclaimed: no release's vacuum deletes it.
//   - A write that the backup does not know stays unregistered, so committing it fails. To let a
//     stream commit its last checkpoint again would hide the loss of those before.

import (
	"context"
	"maps"
	"math"
	"slices"
)

// Present is a file in a table's folder.
type Present struct {
	Bytes int64
	Write WriteID
}

// Reconciler says how to reconcile.
type Reconciler struct {
	// Survey returns a table's files by path, or nil to pass over the table.
	Survey func(ctx context.Context, table TableID) (map[string]Present, error)
	// Exact says that the catalog has missed no commit. Then nothing is changed.
	Exact bool
}

// Reconciled is what became of one table.
type Reconciled struct {
	Table    Table
	Surveyed bool
	Latest   Snapshot
	// Missing are the files that the latest snapshot lacks, and Sound is the newest that lacks none, or 0.
	Missing []string
	Sound   SnapshotID

	Expired     []SnapshotID
	DroppedTags []string
	// Stranded are the consumers whose next changes have expired.
	Stranded []string
	// GivenUp counts the unfinished writes that have no file.
	GivenUp   int
	Unclaimed []File
}

func (tx *transaction) reconcileAll(ctx context.Context, r Reconciler) ([]Reconciled, error) {
	var id TableID
	var ids []TableID
	if err := tx.each(ctx, "SELECT id FROM lakeio_tables ORDER BY database_name, name", nil, []any{&id}, func() { ids = append(ids, id) }); err != nil {
		return nil, err
	}
	results := make([]Reconciled, len(ids))
	for i, id := range ids {
		c := reconciling{transaction: tx, Reconciled: &results[i]}
		if err := c.run(ctx, id, r); err != nil {
			return nil, err
		}
	}
	return results, nil
}

type reconciling struct {
	*transaction
	*Reconciled
	present map[string]Present
}

func (c *reconciling) run(ctx context.Context, id TableID, r Reconciler) (err error) {
	if c.Table, err = c.lockTable(ctx, id); err != nil {
		return err
	}
	if c.Latest, err = c.snapshot(ctx, c.Table, Latest); err != nil {
		return err
	}
	if c.present, err = r.Survey(ctx, id); c.present == nil || err != nil {
		return err
	}
	c.Surveyed = true
	broken, err := c.brokenSnapshots(ctx)
	if err != nil || r.Exact {
		return err
	}
	// This comes first, so that the files of the snapshots that expire here count as known.
	if err := c.protectNewerFiles(ctx); err != nil || len(c.Missing) > 0 {
		return err
	}
	if err := c.expireBroken(ctx, broken); err != nil {
		return err
	}
	return c.forgetBrokenChangelogs(ctx)
}

func (c *reconciling) has(path string, bytes int64) bool {
	file, found := c.present[path]
	return found && file.Bytes == bytes
}

// brokenSnapshots returns, in order, those that lack a data file, and sets Missing and Sound.
func (c *reconciling) brokenSnapshots(ctx context.Context) (broken []SnapshotID, err error) {
	kept, err := c.snapshotIDs(ctx, selectKept, c.Table.ID)
	if err != nil {
		return nil, err
	}
	// The running sum of steps is how many files each kept snapshot lacks.
	steps := make([]int, len(kept)+1)
	var row Stored
	const query = "SELECT path, file_bytes, added_snapshot, COALESCE(removed_snapshot, $2) FROM lakeio_files WHERE table_id = $1"
	err = c.each(ctx, query, []any{c.Table.ID, int64(math.MaxInt64)}, []any{&row.Path, &row.Bytes, &row.Added, &row.Removed}, func() {
		if c.has(row.Path, row.Bytes) {
			return
		}
		from, _ := slices.BinarySearch(kept, row.Added)
		to, _ := slices.BinarySearch(kept, row.Removed)
		steps[from]++
		steps[to]--
		if row.Removed > c.Table.LastSnapshot {
			c.Missing = append(c.Missing, row.Path)
		}
	})
	lacking := 0
	for i, id := range kept {
		if lacking += steps[i]; lacking > 0 {
			broken = append(broken, id)
		} else {
			c.Sound = id
		}
	}
	slices.Sort(c.Missing)
	return broken, err
}

// protectNewerFiles keeps from vacuum the files of every write that the backup does not have as ended.
func (c *reconciling) protectNewerFiles(ctx context.Context) error {
	strays, err := c.unreferenced(ctx, c.Table.ID, slices.Sorted(maps.Keys(c.present)))
	if err != nil {
		return err
	}
	written := map[WriteID]bool{}
	for _, file := range c.present {
		written[file.Write] = true
	}
	for _, path := range strays {
		file := File{Path: path, Bytes: c.present[path].Bytes, Write: c.present[path].Write}
		if file.Write.check() != nil || file.check() != nil {
			continue
		}
		records, err := c.writeStates(ctx, c.Table.ID, file.Write)
		if err != nil {
			return err
		}
		if state := records[file.Write].state; state != writeCommitted && state != writeGivenUp {
			c.Unclaimed = append(c.Unclaimed, file)
		}
	}
	if err := c.addUnclaimed(ctx, c.Table.ID, c.Unclaimed); err != nil {
		return err
	}
	// A staged write whose files are gone was committed and compacted later, or aborted.
	open, err := c.names(ctx, selectOpenWrites, c.Table.ID, int64(math.MaxInt64))
	if err != nil {
		return err
	}
	open = slices.DeleteFunc(open, func(id string) bool { return written[WriteID(id)] })
	c.GivenUp = len(open)
	return execIn(ctx, c.transaction, giveUpWrites, []any{c.Table.ID}, open)
}

func (c *reconciling) expireBroken(ctx context.Context, broken []SnapshotID) (err error) {
	if len(broken) == 0 {
		return nil
	}
	c.Expired = broken
	state := &c.Table.expiry
	from := state.from
	for len(broken) > 0 || state.sweep != (sweep{}) {
		if state.sweep != (sweep{}) {
			_, err = c.sweep(ctx, &c.Table, nil)
		} else {
			count := 1
			for count < len(broken) && broken[count] == broken[count-1]+1 {
				count++
			}
			_, err = c.dropSnapshots(ctx, &c.Table, broken[0], broken[count-1], nil)
			broken = broken[count:]
		}
		if err != nil {
			return err
		}
	}
	state.from = from // untagged snapshots may be left before those that went
	const dropTags = `DELETE FROM lakeio_tags WHERE table_id = $1 AND snapshot_id > 0
		AND snapshot_id NOT IN (SELECT id FROM lakeio_snapshots WHERE table_id = $1) RETURNING name`
	if c.DroppedTags, err = c.names(ctx, dropTags, c.Table.ID); err != nil {
		return err
	}
	// They stay, so that they fail when they resume, rather than start anew from somewhere later.
	const stranded = "SELECT name FROM lakeio_consumers WHERE table_id = $1 AND snapshot_id <= $2"
	if c.Stranded, err = c.names(ctx, stranded, c.Table.ID, state.last); err != nil {
		return err
	}
	return c.saveTable(ctx, &c.Table)
}

// forgetBrokenChangelogs leaves it to readers to compute those changes.
func (c *reconciling) forgetBrokenChangelogs(ctx context.Context) error {
	var f File
	broken := map[SnapshotID]bool{}
	const query = "SELECT path, file_bytes, added_snapshot FROM lakeio_changelogs WHERE table_id = $1 AND added_snapshot > 0"
	err := c.each(ctx, query, []any{c.Table.ID}, []any{&f.Path, &f.Bytes, &f.Added}, func() {
		if !c.has(f.Path, f.Bytes) {
			broken[f.Added] = true
		}
	})
	for id := range broken {
		if err == nil {
			err = c.exec(ctx, deleteChangelog, c.Table.ID, id)
		}
		if err == nil {
			err = c.exec(ctx, "UPDATE lakeio_snapshots SET changelog_files = NULL WHERE table_id = $1 AND id = $2", c.Table.ID, id)
		}
	}
	return err
}
