package lakeio

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/stretchr/testify/require"
)

// These are the model's steps and checks for what a cluster's jobs do.

func (r *modelRun) division() Division {
	if r.rng.IntN(3) > 0 {
		return Division{} // the others make many more splits
	}
	d := Division{SplitBytes: pick[int64](r.rng, 0, 700, 3000)}
	if must(r.Describe(r.t.Context())).Buckets > 0 && r.rng.IntN(3) > 0 {
		d.Buckets, d.Lanes = 1+r.rng.IntN(4), r.rng.IntN(4)
	}
	return d
}

// changeDivision has no lanes for a keyless table, since equal rows cancel only within one.
func (r *modelRun) changeDivision() Division {
	if r.engine == "" {
		return Division{}
	}
	return r.division()
}

// readSplits reads each split from its JSON form, in two goes.
func (r *modelRun) readSplits(scan *Scan, d Division) (lines []string) {
	ctx := r.t.Context()
	for _, split := range must(scan.Divide(ctx, d)) {
		var copied Split
		require.NoError(r.t, json.Unmarshal(must(json.Marshal(split)), &copied))
		rows := must(drain(r.lake.ReadSplit(ctx, &copied, 0)))
		if split.Exact() {
			require.Len(r.t, rows, int(split.Rows()))
		}
		if len(rows) > 1 && r.rng.IntN(4) == 0 {
			skip := r.rng.IntN(len(rows))
			require.Equal(r.t, rows[skip:], must(drain(r.lake.ReadSplit(ctx, &copied, int64(skip)))))
		}
		lines = append(lines, rows...)
	}
	return lines
}

func (r *modelRun) checkNetChanges() {
	ctx := r.t.Context()
	snapshots := must(r.Snapshots(ctx))
	for range min(len(snapshots), 3) {
		a, b := pick(r.rng, snapshots...).ID, pick(r.rng, snapshots...).ID
		before, after := r.history[min(a, b)], r.history[max(a, b)]
		if before.overflows(after.columns) || after.overflows(after.columns) {
			continue
		}
		want := sorted(difference(before, after, after.columns, max(a, b)))
		scan := must(r.NetChanges(ctx, min(a, b), at(max(a, b))))
		require.Equal(r.t, want, sorted(must(r.read(scan, nil))), "from snapshot %d to %d", min(a, b), max(a, b))
		require.Equal(r.t, want, sorted(r.readSplits(scan, r.changeDivision())))
	}
}

// statement stages a statement, lets writes, compactions and a rescale come first, and expects the
// table that committing it before them would have given.
func (r *modelRun) statement() {
	ctx := r.t.Context()
	r.remember()
	read, description := r.clone(), must(r.Describe(ctx))
	options := CommitOptions{Operation: OperationUpdate, ReadSnapshot: &description.Snapshot}
	var steps []func()
	if r.engine == "" {
		options.Filter, _ = r.condition()
		options.Splits = must(must(r.Scan(ctx, ScanOptions{Selection: Selection{Filter: options.Filter}})).Divide(ctx, Division{WholeFiles: true}))
		for _, split := range options.Splits {
			rows := must(r.lake.ReadSplit(ctx, split, 0))
			options.Writes = append(options.Writes, r.stage(rows, WriteOptions{}))
			rows.Release()
		}
	}
	if r.options["bucket-key"] == "" {
		rows, apply := r.rowsFor(r.model.columns)
		options.Writes, steps = append(options.Writes, r.stage(rows, withOp)), append(steps, apply)
	}
	options.Writes = slices.DeleteFunc(options.Writes, func(w *Staged) bool { return w == nil })
	for range r.rng.IntN(4) {
		rows, apply := r.rowsFor(r.model.columns)
		must(r.Write(ctx, rows, withOp))
		apply()
		steps = append(steps, apply)
		switch n := r.rng.IntN(6); {
		case n < 2:
			must(r.Compact(ctx, CompactOptions{Full: n == 0}))
		case n == 2 && description.Buckets > 0:
			must(r.Rescale(ctx, 1+r.rng.IntN(4)))
		}
		r.remember()
	}
	_, err := r.Commit(ctx, options)
	if errors.Is(err, ErrConflict) && description.Options["write-mode"] == "copy-on-write" {
		require.NoError(r.t, r.lake.Abort(ctx, options.Writes...))
		return
	}
	require.NoError(r.t, err)
	r.entries, r.rows = maps.Clone(read.entries), slices.Clone(read.rows)
	for _, step := range steps {
		step()
	}
}
