package catalog

import (
	"context"
	"maps"
	"slices"
	"time"

	"lakeio/native/internal/errs"
)

// Candidate is a file found in a table's folder, with the write that its name carries.
type Candidate struct {
	Path  string
	Write WriteID
}

const (
	selectOpenWrites = "SELECT id FROM lakeio_writes WHERE table_id = $1 AND state = 'open' AND registered_micros <= $2"
	giveUpWrites     = `UPDATE lakeio_writes SET state = CASE WHEN state = 'open' THEN 'given-up' ELSE state END
		WHERE table_id = $1 AND id IN`
	selectFilePaths      = "SELECT path FROM lakeio_files WHERE table_id = $1 AND path IN"
	selectChangelogPaths = "SELECT path FROM lakeio_changelogs WHERE table_id = $1 AND path IN"
)

// GiveUpWrites gives up the writes that have been open for at least olderThan, and returns them in
// order. A dry run only returns them.
func (c *Catalog) GiveUpWrites(ctx context.Context, table TableID, olderThan time.Duration, dryRun bool) (ids []WriteID, err error) {
	if olderThan < 0 {
		return nil, errs.New(errs.InvalidInput, "the age of the writes to give up cannot be negative: %s", olderThan)
	}
	// The search costs all the table's writes, so it is made before the lock is taken.
	var old []WriteID
	err = c.readTable(ctx, table, func(tx *transaction, _ Table) error {
		var id WriteID
		old = nil
		return tx.each(ctx, selectOpenWrites, []any{table, c.nowMicros() - olderThan.Microseconds()},
			[]any{&id}, func() { old = append(old, id) })
	})
	if err != nil {
		return nil, err
	}
	if slices.Sort(old); dryRun || len(old) == 0 {
		return old, nil
	}
	settled := func(ctx context.Context, tx *transaction, _ Table) (bool, error) {
		records, err := tx.writeStates(ctx, table, old...)
		ids = slices.DeleteFunc(slices.Clone(old), func(id WriteID) bool { return records[id].state == writeCommitted })
		return !slices.ContainsFunc(ids, func(id WriteID) bool { return records[id].state == writeOpen }), err
	}
	err = c.writeTable(ctx, c.durably(), table, func(tx *transaction, t Table) error {
		if _, err := settled(ctx, tx, t); err != nil {
			return err
		}
		return execIn(ctx, tx, giveUpWrites, []any{table}, ids)
	}, settled)
	if err != nil {
		return nil, err
	}
	return ids, nil
}

// Orphans returns the candidates that no row refers to and whose write is not open, in the order
// given. The writes of alsoGivenUp count as not open, for dry runs.
//
// The caller must list the candidates before the call. Their writes were then registered before
// this one consistent read, so one that it does not see open can never add a row again. Rollbacks
// and moves only copy rows that exist. So an orphan stays one, whatever runs meanwhile.
func (c *Catalog) Orphans(ctx context.Context, table TableID, candidates []Candidate, alsoGivenUp []WriteID) ([]string, error) {
	writes := map[WriteID]bool{}
	for _, candidate := range candidates {
		if candidate.Write.check() == nil {
			writes[candidate.Write] = true
		}
	}
	for _, id := range alsoGivenUp {
		delete(writes, id)
	}
	var orphans []string
	err := c.readTable(ctx, table, func(tx *transaction, _ Table) error {
		records, err := tx.writeStates(ctx, table, slices.Sorted(maps.Keys(writes))...)
		if err != nil {
			return err
		}
		var paths []string
		for _, candidate := range candidates {
			if records[candidate.Write].state != writeOpen {
				paths = append(paths, candidate.Path)
			}
		}
		orphans, err = tx.unreferenced(ctx, table, paths)
		return err
	})
	if err != nil {
		return nil, err
	}
	return orphans, nil
}

// unreferenced returns the paths that no file row and no changelog row has.
func (tx *transaction) unreferenced(ctx context.Context, table TableID, paths []string) ([]string, error) {
	var path string
	used := pathSet{}
	for _, query := range []string{selectFilePaths, selectChangelogPaths} {
		// PostgreSQL would refuse to look for text that it cannot store.
		asked := slices.DeleteFunc(slices.Clone(paths), func(p string) bool { return used[p] || checkPathText(p) != nil })
		if err := eachIn(ctx, tx, query, []any{table}, asked, []any{&path}, func() { used[path] = true }); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(slices.Clone(paths), func(p string) bool { return used[p] }), nil
}
