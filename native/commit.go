package lakeio

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/datafile"
	"lakeio/native/internal/errs"
)

// Staged is a write whose files are durable, and which is not yet visible. Its JSON form is
// self-contained and holds no secret, so any process of any later release can commit it.
type Staged struct {
	write catalog.StagedWrite
}

// MarshalJSON implements json.Marshaler.
func (s *Staged) MarshalJSON() ([]byte, error) { return json.Marshal(s.write) }

// UnmarshalJSON implements json.Unmarshaler.
func (s *Staged) UnmarshalJSON(text []byte) error {
	err := decodeStrictly(text, &s.write)
	foreign := func(path string) bool {
		write, ours := datafile.WriteOf(path)
		return !ours || write != s.write.Write
	}
	if err != nil || s.write.Write == "" || slices.ContainsFunc(s.paths(), foreign) {
		return errs.New(errs.InvalidInput, "this is not a staged write of this release; pass on what prepare returned, unchanged")
	}
	return nil
}

func (s *Staged) paths() []string { return datafile.Paths(slices.Concat(s.write.Runs...)) }

var errNilStaged = errs.New(errs.InvalidInput, "a staged write is null; leave out the writes that had no rows")

// Commit publishes staged writes, of any tables, in one transaction. The writes of a table become
// one snapshot, in which they apply in the order given. A write that is already committed is passed
// over, so repeating a commit is safe. It returns, for each write, the snapshot that published it.
func (l *Lake) Commit(ctx context.Context, writes ...*Staged) ([]Snapshot, error) {
	return call(ctx, l, func(ctx context.Context) ([]Snapshot, error) { return l.commit(ctx, writes) })
}

func (l *Lake) commit(ctx context.Context, writes []*Staged) ([]Snapshot, error) {
	if slices.Contains(writes, nil) {
		return nil, errNilStaged
	}
	staged := make([]catalog.StagedWrite, len(writes))
	for i, w := range writes {
		staged[i] = w.write
	}
	snapshots, err := l.catalog.Commit(ctx, staged)
	return snapshotsOf(snapshots), err
}

// Abort gives up staged writes and deletes their files. It leaves committed ones alone.
func (l *Lake) Abort(ctx context.Context, writes ...*Staged) error {
	if slices.Contains(writes, nil) {
		return errNilStaged
	}
	return l.do(ctx, func(ctx context.Context) error {
		for _, w := range writes {
			if err := l.table(w.write.Table).abort(ctx, w.write.Write, w.paths()); err != nil {
				return err
			}
		}
		return nil
	})
}

func (t *Table) newOutput(ctx context.Context) *datafile.Output {
	return t.folder.NewOutput(ctx, func(ctx context.Context, id catalog.WriteID) error {
		return t.lake.catalog.RegisterWrite(ctx, t.id(), id)
	})
}

// abort deletes a write's files, once the catalog has agreed that it will never be committed.
func (t *Table) abort(ctx context.Context, id catalog.WriteID, paths []string) error {
	mayDelete, err := t.lake.catalog.AbortWrite(ctx, t.id(), id)
	if err != nil || !mayDelete {
		return err
	}
	return t.folder.Delete(ctx, paths)
}

// Cleaning up after a failure must not hold up the report of it for long.
const cleanupTime = 10 * time.Second

// cleanUp is abort after a failure or a cancel. What it cannot delete is left to vacuum.
func (t *Table) cleanUp(ctx context.Context, id catalog.WriteID, paths []string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTime)
	defer cancel()
	_ = t.abort(ctx, id, paths)
}

// giveUp cleans up after a commit that failed with the given error, unless it may have landed.
func (t *Table) giveUp(ctx context.Context, failure error, id catalog.WriteID, paths []string) {
	if !errors.Is(failure, errs.CommitUnknown) {
		t.cleanUp(ctx, id, paths)
	}
}

// discard cleans up an output that was never offered for commit.
func (t *Table) discard(ctx context.Context, output *datafile.Output) {
	_ = output.Wait() // the files go whether or not they arrived
	if output.Registered() {
		t.cleanUp(ctx, output.ID, output.Paths())
	}
}
