package lakeio

import (
	"context"
	"errors"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/compact"
	"lakeio/native/internal/datafile"
	"lakeio/native/internal/errs"
)

// CompactOptions say how much to compact. The zero value merges the runs of each bucket, except
// old ones that dwarf the rest.
type CompactOptions struct {
	// Full leaves one run in each bucket.
	Full bool `json:"full"`
}

// A compaction that loses a race starts again this many times.
const compactionTries = 5

// Compact merges runs into fewer files, which never changes what a scan returns. With nothing to
// do it returns the latest snapshot.
func (t *Table) Compact(ctx context.Context, options CompactOptions) (Snapshot, error) {
	effort := compact.Balanced
	if options.Full {
		effort = compact.Full
	}
	return call(ctx, t.lake, func(ctx context.Context) (snapshot Snapshot, err error) {
		for range compactionTries {
			if snapshot, err = t.compact(ctx, effort); !errors.Is(err, errs.Conflict) {
				break
			}
		}
		return snapshot, err
	})
}

func (t *Table) compact(ctx context.Context, effort compact.Effort) (Snapshot, error) {
	listing, def, err := t.list(ctx, catalog.Latest)
	if err != nil {
		return Snapshot{}, err
	}
	var jobs []compact.Job
	for _, bucket := range datafile.Buckets(listing.Files) {
		if job, due := compact.Choose(bucket, effort, def.Keyed() && def.Rules.Sequence != nil); due {
			jobs = append(jobs, job)
		}
	}
	if len(jobs) == 0 {
		return snapshotOf(listing.Snapshot), nil
	}
	output := t.newOutput(ctx)
	compactor := compact.Compactor{Output: output, Table: def.Table, Version: def.version}
	groups, err := compactor.Run(ctx, jobs)
	if err == nil {
		err = output.Register()
	}
	if err != nil {
		t.discard(ctx, output)
		return Snapshot{}, err
	}
	snapshot, err := t.lake.catalog.CommitCompaction(ctx, t.id(), output.ID, groups)
	if err != nil {
		t.giveUp(ctx, err, output.ID, output.Paths())
	}
	return snapshotOf(snapshot), err
}
