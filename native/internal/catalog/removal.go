package catalog

import (
	"context"

	"lakeio/native/internal/errs"
)

// A path has one live row. Asking for it in WHERE would tempt the planners to scan all of
// lakeio_files_live, so the statements that go by path do not.
const (
	selectPathRows = `SELECT path, added_snapshot, COALESCE(removed_snapshot, 0) FROM lakeio_files
		WHERE table_id = $1 AND path IN`
	removeFiles = `UPDATE lakeio_files SET removed_snapshot = COALESCE(removed_snapshot, $2)
		WHERE table_id = $1 AND path IN`
	removeLiveFiles = "UPDATE lakeio_files SET removed_snapshot = $2 WHERE table_id = $1 AND removed_snapshot IS NULL"
	selectRemover   = `SELECT COALESCE(f.removed_snapshot, 0), COALESCE(s.operation, 'expired') FROM lakeio_files f
		LEFT JOIN lakeio_snapshots s ON s.table_id = f.table_id AND s.id = f.removed_snapshot
		WHERE f.table_id = $1 AND f.path = $2 AND f.added_snapshot = $3`
)

// fileRow identifies a row. The path alone would mistake a file that was removed and added again
// for the one that the caller saw.
type fileRow struct {
	path  string
	added SnapshotID
}

func (f *File) row() fileRow { return fileRow{f.Path, f.Added} }

func appendPaths(paths []string, files []File) []string {
	for i := range files {
		paths = append(paths, files[i].Path)
	}
	return paths
}

// removeFor ends, at the table's next snapshot, the rows that a change removes, and counts them.
// The inputs of its rewrites must have been checked.
func (tx *transaction) removeFor(ctx context.Context, table *Table, change *Change) (int64, error) {
	if err := tx.checkLive(ctx, table, change.Remove); err != nil {
		return 0, err
	}
	paths := appendPaths(nil, change.Remove)
	for _, group := range change.Rewrites {
		paths = appendPaths(paths, group.Inputs)
	}
	removed := int64(len(paths))
	if err := tx.removePaths(ctx, table, paths); err != nil || change.RemoveAll == nil {
		return removed, err
	}
	err := tx.eachSelected(ctx, table, table.LastSnapshot, *change.RemoveAll, func(condition string, args ...any) error {
		rows, err := tx.count(ctx, removeLiveFiles+condition, append([]any{table.ID, table.LastSnapshot + 1}, args...)...)
		removed += rows
		return err
	})
	return removed, err
}

func (tx *transaction) removePaths(ctx context.Context, table *Table, paths []string) error {
	return execIn(ctx, tx, removeFiles, []any{table.ID, table.LastSnapshot + 1}, paths)
}

func (tx *transaction) checkLive(ctx context.Context, table *Table, files []File) error {
	var row fileRow
	var removed SnapshotID
	live := make(map[fileRow]bool, len(files))
	err := eachIn(ctx, tx, selectPathRows, []any{table.ID}, appendPaths(nil, files),
		[]any{&row.path, &row.added, &removed}, func() { live[row] = removed == 0 })
	if err != nil {
		return err
	}
	for i := range files {
		if !live[files[i].row()] {
			return tx.explainMissing(ctx, table, files[i].row())
		}
	}
	return nil
}

func (tx *transaction) explainMissing(ctx context.Context, table *Table, input fileRow) error {
	var remover SnapshotID
	var operation Operation
	switch found, err := tx.one(ctx, selectRemover, []any{table.ID, input.path, input.added}, &remover, &operation); {
	case err != nil:
		return err
	case !found:
		return errs.New(errs.Conflict,
			"cannot replace files of the table %q: it no longer has the input %q; plan it again", table.Name, input.path)
	case remover == 0:
		return errs.New(errs.InvalidInput,
			"cannot replace files of the table %q: the input %q is not in the bucket and position given",
			table.Name, input.path)
	default:
		return errs.New(errs.Conflict,
			"cannot replace files of the table %q: snapshot %d (%s) removed the input %q first; plan it again",
			table.Name, remover, operation, input.path)
	}
}
