package catalog

import (
	"cmp"
	"context"
	"slices"

	"lakeio/native/internal/errs"
)

// CompactionGroup replaces runs of one bucket with one run, or the oldest runs of one partition
// with a run for each bucket. What it adds takes the position of the newest input.
type CompactionGroup struct {
	// Inputs are files as they were listed. They make up whole runs, which must be adjacent unless
	// they have no buckets and so no order.
	Inputs []File
	// Outputs are the new run in key order. There are none if no row is left. An input may be
	// among them, and then moves without being rewritten.
	Outputs []File
	// Rebucketed, used instead of Outputs, has a run for each bucket of one count that has rows.
	// The inputs must then be every live file of the partition up to the newest of them.
	Rebucketed [][]File
}

const selectPartitionRuns = `SELECT path, added_snapshot, run_snapshot, run_order, bucket, buckets
	FROM lakeio_files WHERE table_id = $1 AND partitioning_id = $2 AND partition_key = $3
	AND run_snapshot BETWEEN $4 AND $5 AND removed_snapshot IS NULL`

// rebuckets is also true of a group that takes several buckets and leaves nothing.
func (g *CompactionGroup) rebuckets() bool {
	return g.Rebucketed != nil ||
		len(g.Outputs) == 0 && slices.ContainsFunc(g.Inputs, func(f File) bool { return !f.SameBucket(&g.Inputs[0]) })
}

// runs returns the positions of the inputs in order.
func (g *CompactionGroup) runs() []Position {
	runs := make([]Position, len(g.Inputs))
	for i := range g.Inputs {
		runs[i] = g.Inputs[i].Position
	}
	slices.SortFunc(runs, Position.Compare)
	return runs
}

func (g *CompactionGroup) check(inputs, outputs pathSet) error {
	if len(g.Inputs) == 0 {
		return errs.New(errs.InvalidInput, "a group of the compaction has no input")
	}
	first := &g.Inputs[0]
	if !g.rebuckets() {
		return cmp.Or(inputs.addBucket(g.Inputs, first), outputs.addBucket(g.Outputs, first))
	}
	if len(g.Outputs) > 0 {
		return errs.New(errs.InvalidInput, "a group of the compaction has both outputs and rebucketed runs")
	}
	var heads []File
	filled := map[int]bool{}
	for _, run := range g.Rebucketed {
		if len(run) == 0 {
			continue
		}
		if heads = append(heads, run[0]); filled[run[0].Bucket] || run[0].Buckets != heads[0].Buckets {
			return errs.New(errs.InvalidInput,
				"rebucketed runs must be in different buckets of one count, but that of %q is not", run[0].Path)
		}
		filled[run[0].Bucket] = true
		if err := outputs.addBucket(run, &run[0]); err != nil {
			return err
		}
	}
	for _, file := range slices.Concat(g.Inputs, heads) {
		if file.partition().compare(first.partition()) != 0 {
			return errs.New(errs.InvalidInput, "the files %q and %q must be in the same partition", first.Path, file.Path)
		}
	}
	return inputs.add(g.Inputs)
}

// placeRewrites checks the groups against the live files, and returns their outputs in position.
func (tx *transaction) placeRewrites(
	ctx context.Context, table *Table, groups []CompactionGroup, write *StagedWrite,
) (placed []File, err error) {
	byPartition := map[partitionID][]*CompactionGroup{}
	for i := range groups {
		id := groups[i].Inputs[0].partition().id()
		byPartition[id] = append(byPartition[id], &groups[i])
	}
	for i := range groups {
		id := groups[i].Inputs[0].partition().id()
		if err := tx.checkGroups(ctx, table, id, byPartition[id]); err != nil {
			return nil, err
		}
		delete(byPartition, id)
		placed = groups[i].appendOutputs(placed, write)
	}
	return placed, nil
}

func (g *CompactionGroup) appendOutputs(placed []File, write *StagedWrite) []File {
	position := g.runs()[len(g.Inputs)-1]
	madeBy := make(map[string]WriteID, len(g.Inputs))
	for i := range g.Inputs {
		madeBy[g.Inputs[i].Path] = g.Inputs[i].Write
	}
	for _, run := range append([][]File{g.Outputs}, g.Rebucketed...) {
		for index, file := range run {
			file.Position, file.Index, file.Write = position, index, cmp.Or(madeBy[file.Path], write.Write)
			file.DefinitionVersion = cmp.Or(file.DefinitionVersion, write.DefinitionVersion)
			placed = append(placed, file)
		}
	}
	return placed
}

// liveRun is a live file row with its place.
type liveRun struct {
	fileRow
	position        Position
	bucket, buckets int
}

// liveRuns holds rows of one partition by their bucket count, and then by their bucket.
type liveRuns map[int]map[int][]liveRun

// checkGroups checks all the groups of one partition, with one query for the positions they span.
func (tx *transaction) checkGroups(ctx context.Context, table *Table, id partitionID, groups []*CompactionGroup) error {
	if len(groups) == 0 {
		return nil
	}
	oldest, newest := table.LastSnapshot, SnapshotID(0)
	for _, group := range groups {
		runs := group.runs()
		oldest, newest = min(oldest, runs[0].Snapshot), max(newest, runs[len(runs)-1].Snapshot)
		if group.rebuckets() {
			oldest = 0
		}
	}
	var row liveRun
	live, isLive := liveRuns{}, map[liveRun]bool{}
	err := tx.each(ctx, selectPartitionRuns, []any{table.ID, id.partitioning, []byte(id.key), oldest, newest},
		[]any{&row.path, &row.added, &row.position.Snapshot, &row.position.Order, &row.bucket, &row.buckets},
		func() {
			if live[row.buckets] == nil {
				live[row.buckets] = map[int][]liveRun{}
			}
			live[row.buckets][row.bucket] = append(live[row.buckets][row.bucket], row)
			isLive[row] = true
		})
	if err != nil {
		return err
	}
	for _, group := range groups {
		var listedAfter SnapshotID
		for i := range group.Inputs {
			input := &group.Inputs[i]
			if !isLive[liveRun{input.row(), input.Position, input.Bucket, input.Buckets}] {
				return tx.explainMissing(ctx, table, input.row())
			}
			listedAfter = max(listedAfter, input.Added, input.Epoch)
		}
		if listedAfter < table.lastRollback {
			return errs.New(errs.Conflict,
				"cannot rewrite files of the table %q: snapshot %d (rollback) came after they were listed; plan it again",
				table.Name, table.lastRollback)
		}
		if err := group.checkOrder(table, live); err != nil {
			return err
		}
	}
	return nil
}

// checkOrder makes sure that no row changes places with a row of the same key that stays.
func (g *CompactionGroup) checkOrder(table *Table, live liveRuns) error {
	first, runs, rebuckets := &g.Inputs[0], g.runs(), g.rebuckets()
	taken := make(pathSet, len(g.Inputs))
	for i := range g.Inputs {
		taken[g.Inputs[i].Path] = true
	}
	for count, buckets := range live {
		if !rebuckets && count == first.Buckets {
			buckets = map[int][]liveRun{first.Bucket: buckets[first.Bucket]}
		}
		for _, rows := range buckets {
			for _, other := range rows {
				at, inRun := slices.BinarySearchFunc(runs, other.position, Position.Compare)
				between := at > 0 && at < len(runs)
				switch {
				case taken[other.path]:
				case rebuckets && at < len(runs):
					return errs.New(errs.InvalidInput,
						"rebucketing the table %q must take all the older files of a partition, but it leaves out %q",
						table.Name, other.path)
				case count != first.Buckets && (inRun || between):
					return errs.New(errs.Conflict,
						"cannot rewrite files of the table %q that have %d buckets: %q lies between them and has %d; "+
							"rebucket the partition", table.Name, first.Buckets, other.path, count)
				case inRun || (between && count > 0):
					return errs.New(errs.InvalidInput,
						"a compaction of the table %q must take whole, adjacent runs, but it leaves out %q",
						table.Name, other.path)
				}
			}
		}
	}
	return nil
}
