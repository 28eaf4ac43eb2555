package lakeio

import (
	"context"
	"fmt"
	"time"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/errs"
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

func (t *Table) expire(ctx context.Context, retention catalog.Retention) (int, error) {
	return t.expireUntil(ctx, retention, func() bool { return false })
}

// expireUntil asks before each batch whether to stop.
func (t *Table) expireUntil(ctx context.Context, retention catalog.Retention, stop func() bool) (count int, err error) {
	for more := true; more && !stop(); {
		expired, err := t.lake.catalog.Expire(ctx, t.id(), retention)
		if err != nil {
			return count, err
		}
		count, more = count+expired.Snapshots, expired.More
		if err := t.deleteExpired(ctx, expired.Paths); err != nil {
			return count, fmt.Errorf("snapshots have expired, but files are left; run a vacuum: %w", err)
		}
	}
	return count, nil
}

func (t *Table) deleteExpired(ctx context.Context, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	if err := t.lake.confirmOwnership(ctx); err != nil {
		return err
	}
	return t.folder.Delete(ctx, paths)
}
