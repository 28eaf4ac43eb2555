package lakeio

import (
	"context"
	"errors"
	"time"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/datafile"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/parallel"
)

const (
	triesWithoutGate = 2
	maxTries         = 10

	// A process that dies holding a gate keeps the table's commits waiting this long.
	gateLease = 3 * time.Second
)

// contend runs try until what it read is no longer stale. Its later tries hold the gates of the
// tables, which are in id order, as the given owner.
func (l *Lake) contend(ctx context.Context, tables []catalog.TableID, owner func() catalog.WriteID, try func(gate catalog.WriteID) error) error {
	var err error
	var gate catalog.WriteID
	for tries := range maxTries {
		if tries == triesWithoutGate {
			gate = owner()
			for _, table := range tables {
				release, err := l.holdGate(ctx, table, gate)
				if err != nil {
					return err
				}
				defer release()
			}
		}
		if err = try(gate); !overtaken(err) {
			return err
		}
	}
	return errs.New(errs.Conflict, "other commits came first %d times, and nothing was committed; try again: %s", maxTries, err.Error())
}

// overtaken reports whether another commit, or the expiry after it, is why an operation failed.
func overtaken(err error) bool {
	return errors.Is(err, catalog.ErrStale) || errors.Is(err, errs.SnapshotExpired)
}

// staleIfConflict is for a change that takes files away, and conflicts if another has taken them.
func staleIfConflict(err error) error {
	if errors.Is(err, errs.Conflict) && !errors.Is(err, catalog.ErrStale) {
		return errs.New(errs.Conflict, "%w: %w", err, catalog.ErrStale)
	}
	return err
}

func (l *Lake) holdGate(ctx context.Context, table catalog.TableID, owner catalog.WriteID) (release func(), err error) {
	if err := l.catalog.HoldGate(ctx, table, owner, gateLease); err != nil {
		return nil, err
	}
	renewing, stop := context.WithCancel(ctx)
	renewal := parallel.Go(func() error {
		for {
			select {
			case <-renewing.Done():
				return nil
			case <-time.After(gateLease / 3):
				_ = l.catalog.HoldGate(renewing, table, owner, gateLease) // losing the gate costs only a retry
			}
		}
	})
	return func() {
		stop()
		<-renewal.Done()
		ctx, cancel := afterwards(ctx)
		defer cancel()
		_ = l.catalog.ReleaseGate(ctx, table, owner) // it expires anyway
	}, nil
}

// explain replaces the error for a missing file by its cause, if the snapshot that was being read
// has expired or its table is dropped.
func (t *Table) explain(ctx context.Context, snapshot catalog.SnapshotID, err error) error {
	if !datafile.IsMissing(err) {
		return err
	}
	_, cause := t.lake.catalog.Snapshot(ctx, t.id(), snapshot)
	if errors.Is(cause, errs.SnapshotExpired) || errors.Is(cause, errs.NotFound) {
		return cause
	}
	return err
}
