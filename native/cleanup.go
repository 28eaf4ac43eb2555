package lakeio

import (
	"context"
	"slices"
	"strings"
	"time"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/datafile"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/store"
)

// ExpireOptions override the table's options for one expiry.
type ExpireOptions struct {
	// RetainLast replaces snapshot.num-retained.min: that many are kept whatever their age.
	RetainLast *int
	// OlderThan replaces snapshot.time-retained.
	OlderThan *time.Duration
}

// ExpireSnapshots forgets old snapshots, then deletes the files that only they used, and returns
// how many snapshots went. The latest, the tagged ones and those that consumers need are kept.
func (t *Table) ExpireSnapshots(ctx context.Context, options ExpireOptions) (int, error) {
	return call(ctx, t.lake, func(ctx context.Context) (int, error) {
		s, err := t.load(ctx)
		if err != nil {
			return 0, err
		}
		retention := retentionOf(s.def)
		if options.RetainLast != nil {
			retention.Min, retention.Max = *options.RetainLast, max(retention.Max, *options.RetainLast)
		}
		if options.OlderThan != nil {
			retention.Age = *options.OlderThan
		}
		if retention.Min < 1 || retention.Age < 0 {
			return 0, errs.New(errs.InvalidInput, "expiry must retain at least 1 snapshot, and its age cannot be negative")
		}
		return t.expire(ctx, retention)
	})
}

func retentionOf(def *versioned) catalog.Retention {
	return catalog.Retention{Min: def.MinSnapshots, Max: def.MaxSnapshots, Age: def.SnapshotAge, ConsumerAge: def.ConsumerAge}
}

func (t *Table) expire(ctx context.Context, retention catalog.Retention) (count int, err error) {
	for more := true; more && err == nil; {
		var expired catalog.Expired
		if expired, err = t.lake.catalog.Expire(ctx, t.id(), retention); err == nil {
			count, more, err = count+expired.Snapshots, expired.More, t.folder.Delete(ctx, expired.Paths)
		}
	}
	return count, err
}

// VacuumOptions say what a vacuum may delete.
type VacuumOptions struct {
	// OlderThan replaces staged.time-retained: an unfinished write of that age is given up, and
	// committing it then fails.
	OlderThan *time.Duration
	// DryRun changes nothing.
	DryRun bool
}

// Vacuum deletes the files that failed and abandoned writes have left, and returns their locations.
// It leaves alone any file that lakeio did not name.
func (t *Table) Vacuum(ctx context.Context, options VacuumOptions) ([]string, error) {
	return call(ctx, t.lake, func(ctx context.Context) ([]string, error) {
		s, err := t.load(ctx)
		if err != nil {
			return nil, err
		}
		age := s.def.StagedAge
		if options.OlderThan != nil {
			if age = *options.OlderThan; age < 0 {
				return nil, errs.New(errs.InvalidInput, "vacuum's age cannot be negative; give 0 or more")
			}
		}
		givenUp, err := t.lake.catalog.GiveUpWrites(ctx, t.id(), age, options.DryRun)
		if err != nil {
			return nil, err
		}
		// The store is listed first: a file seen there has a write that the catalog already knows.
		var paths []string
		if err := t.folder.Store.List(ctx, t.folder.Root(), func(e store.Entry) error {
			paths = append(paths, strings.TrimPrefix(e.Path, t.folder.Path("")))
			return nil
		}); err != nil {
			return nil, err
		}
		if paths, err = t.orphans(ctx, paths, givenUp); err == nil && !options.DryRun {
			err = t.folder.Delete(ctx, paths)
		}
		slices.Sort(paths)
		for i, path := range paths {
			paths[i] = t.folder.Store.Location(t.folder.Path(path))
		}
		return paths, err
	})
}

// orphans returns those of the paths that no snapshot uses and no write may still commit.
func (t *Table) orphans(ctx context.Context, paths []string, givenUp []catalog.WriteID) ([]string, error) {
	var candidates []catalog.Candidate
	for _, path := range paths {
		if write, ours := datafile.WriteOf(path); ours {
			candidates = append(candidates, catalog.Candidate{Path: path, Write: write})
		}
	}
	return t.lake.catalog.Orphans(ctx, t.id(), candidates, givenUp)
}
