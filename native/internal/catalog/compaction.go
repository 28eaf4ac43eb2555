package catalog

import (
	"context"
	"slices"

	"lakeio/native/internal/errs"
)

// CompactionGroup replaces runs of one bucket with one run.
type CompactionGroup struct {
	// Inputs are files as Files listed them. They make up whole runs, which must be adjacent
	// unless the table has no buckets and so no order.
	Inputs []File
	// Outputs are the new run in key order. There are none if no row is left. An input may be
	// among them, and then moves without being rewritten.
	Outputs []File
}

const (
	selectBucketRuns = `SELECT path, added_snapshot, run_snapshot, run_order FROM lakeio_files
		WHERE table_id = $1 AND partitioning_id = $2 AND partition_key = $3 AND bucket = $4
		AND run_snapshot BETWEEN $5 AND $6 AND removed_snapshot IS NULL`
	selectRemover = `SELECT f.removed_snapshot, COALESCE(s.operation, 'expired') FROM lakeio_files f
		LEFT JOIN lakeio_snapshots s ON s.table_id = f.table_id AND s.id = f.removed_snapshot
		WHERE f.table_id = $1 AND f.path = $2 AND f.added_snapshot = $3`
	// A path has one live row. Asking for it in WHERE would tempt the planners to scan all of
	// lakeio_files_live.
	removeFiles = `UPDATE lakeio_files SET removed_snapshot = COALESCE(removed_snapshot, $2)
		WHERE table_id = $1 AND path IN`
)

// CommitCompaction publishes a registered write that replaces files without changing the table's
// rows, and returns its snapshot, or the latest if there are no groups. If an input is no longer
// live it gives errs.Conflict and commits no group. Repeating it is safe, as with Commit.
func (c *Catalog) CommitCompaction(
	ctx context.Context, table TableID, id WriteID, groups []CompactionGroup,
) (Snapshot, error) {
	if err := checkCompaction(id, groups); err != nil {
		return Snapshot{}, err
	}
	var snapshot Snapshot
	err := c.write(ctx, func(tx *transaction) error {
		locked, records, err := tx.lockWrites(ctx, table, []WriteID{id})
		if snapshot = records[id].snapshot; err != nil || records[id].state == writeCommitted {
			return err
		}
		if err := records[id].checkOpen(locked, id); err != nil {
			return err
		}
		if snapshot, err = tx.compact(ctx, locked, id, groups); err != nil {
			return err
		}
		return tx.markCommitted(ctx, table, []WriteID{id}, snapshot)
	}, func(ctx context.Context, tx *transaction) (bool, error) {
		_, records, err := tx.lockWrites(ctx, table, []WriteID{id})
		snapshot = records[id].snapshot
		return records[id].state == writeCommitted, err
	})
	if err != nil {
		return Snapshot{}, err
	}
	return snapshot, nil
}

func checkCompaction(id WriteID, groups []CompactionGroup) error {
	inputs, outputs := pathSet{}, pathSet{}
	for _, group := range groups {
		if len(group.Inputs) == 0 {
			return errs.New(errs.InvalidInput, "a group of the compaction has no input")
		}
		if err := inputs.addBucket(group.Inputs, &group.Inputs[0]); err != nil {
			return err
		}
		if err := outputs.addBucket(group.Outputs, &group.Inputs[0]); err != nil {
			return err
		}
	}
	return id.check()
}

func (tx *transaction) compact(ctx context.Context, table Table, id WriteID, groups []CompactionGroup) (Snapshot, error) {
	if len(groups) == 0 {
		return tx.snapshot(ctx, table, Latest)
	}
	var removed []string
	var added []File
	for _, group := range groups {
		position, err := tx.checkInputs(ctx, table, group.Inputs)
		if err != nil {
			return Snapshot{}, err
		}
		madeBy := make(map[string]WriteID, len(group.Inputs))
		for _, input := range group.Inputs {
			madeBy[input.Path] = input.Write
			removed = append(removed, input.Path)
		}
		for index, file := range group.Outputs {
			file.Position, file.Index, file.Write = position, index, id
			if original, moved := madeBy[file.Path]; moved {
				file.Write = original
			}
			if err := table.admits(&file); err != nil {
				return Snapshot{}, err
			}
			added = append(added, file)
		}
	}
	for batch := range slices.Chunk(removed, tx.dialect.batch) {
		query, args := withList(removeFiles, []any{table.ID, table.LastSnapshot + 1}, batch)
		if err := tx.exec(ctx, query, args...); err != nil {
			return Snapshot{}, err
		}
	}
	return tx.publish(ctx, table, Snapshot{
		TimeMicros:   max(tx.options.Clock().UnixMicro(), table.lastTimeMicros+1),
		Operation:    OperationCompact,
		RemovedFiles: int64(len(removed)),
	}, added)
}

// fileRow identifies a row. The path alone would mistake a file that was removed and added again
// for the one that the compaction saw.
type fileRow struct {
	path     string
	added    SnapshotID
	position Position
}

// checkInputs makes sure that the inputs are live, whole and adjacent runs, and returns the
// position of the newest.
func (tx *transaction) checkInputs(ctx context.Context, table Table, inputs []File) (Position, error) {
	runs := make([]Position, len(inputs))
	for i := range inputs {
		runs[i] = inputs[i].Position
	}
	slices.SortFunc(runs, Position.Compare)
	first, oldest, newest := &inputs[0], runs[0], runs[len(runs)-1]

	var row fileRow
	others := map[fileRow]bool{}
	err := tx.each(ctx, selectBucketRuns,
		[]any{table.ID, first.Partitioning, partitionKey(first.Partition), first.Bucket, oldest.Snapshot, newest.Snapshot},
		[]any{&row.path, &row.added, &row.position.Snapshot, &row.position.Order},
		func() { others[row] = true })
	if err != nil {
		return Position{}, err
	}
	for i := range inputs {
		input := fileRow{path: inputs[i].Path, added: inputs[i].Added, position: inputs[i].Position}
		if !others[input] {
			return Position{}, tx.explainMissing(ctx, table, input)
		}
		delete(others, input)
	}
	for other := range others {
		at, inRun := slices.BinarySearchFunc(runs, other.position, Position.Compare)
		if between := at > 0 && at < len(runs); inRun || (between && table.Buckets > 0) {
			return Position{}, errs.New(errs.InvalidInput,
				"a compaction of the table %q must take whole, adjacent runs, but it leaves out %q", table.Name, other.path)
		}
	}
	return newest, nil
}

func (tx *transaction) explainMissing(ctx context.Context, table Table, input fileRow) error {
	var remover *SnapshotID
	var operation Operation
	switch found, err := tx.one(ctx, selectRemover, []any{table.ID, input.path, input.added}, &remover, &operation); {
	case err != nil:
		return err
	case !found:
		return errs.New(errs.Conflict,
			"cannot compact the table %q: it no longer has the input %q; plan the compaction again", table.Name, input.path)
	case remover == nil:
		return errs.New(errs.InvalidInput,
			"cannot compact the table %q: the input %q is not in the bucket and position given", table.Name, input.path)
	default:
		return errs.New(errs.Conflict,
			"cannot compact the table %q: snapshot %d (%s) removed the input %q first; plan the compaction again",
			table.Name, *remover, operation, input.path)
	}
}
