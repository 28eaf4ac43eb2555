package lakeio

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/compact"
	"lakeio/native/internal/definition"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/parallel"
	"lakeio/native/internal/read"
)

// upkeep caches changes, compacts and expires, in the background, the tables that a lake commits
// to. A table has at most one task, which takes on all the commits that came while it worked.
type upkeep struct {
	ctx  context.Context //nolint:containedctx // it outlives the commits that start it
	stop context.CancelFunc

	mu     sync.Mutex
	tables map[catalog.TableID]*chores
}

type chores struct {
	task    *parallel.Task
	commits map[catalog.SnapshotID]bool
	files   []catalog.File // they stand for the partitions that were touched
}

// note schedules the upkeep after a commit.
func (u *upkeep) note(t *Table, def *versioned, change *catalog.Change, snapshots []catalog.Snapshot) {
	if def.WriteOnly {
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	c := u.tables[t.id()]
	if c == nil {
		c = &chores{commits: map[catalog.SnapshotID]bool{}}
		u.tables[t.id()] = c
		c.task = parallel.Go(func() error { u.work(t, c); return nil })
	}
	for i, w := range change.Writes {
		c.commits[snapshots[i].ID] = true
		for _, run := range w.Runs {
			c.files = append(c.files, catalog.File{Partitioning: run[0].Partitioning, Partition: run[0].Partition})
		}
	}
}

func (u *upkeep) work(t *Table, c *chores) {
	for {
		u.mu.Lock()
		commits, files := c.commits, c.files
		c.commits, c.files = map[catalog.SnapshotID]bool{}, nil
		if len(commits) == 0 {
			delete(u.tables, t.id())
		}
		u.mu.Unlock()
		if len(commits) == 0 {
			return
		}
		err := t.keepUp(u.ctx, commits, read.PartitionsOf(files))
		if err != nil && u.ctx.Err() == nil && !errors.Is(err, errs.NotFound) {
			slog.Warn("lakeio: a table's upkeep failed, and will be tried again after its next commit", "table", t.id(), "error", err)
		}
	}
}

// wait returns when the upkeep of the commits so far, of one table or of all if it is "", is done.
func (u *upkeep) wait(ctx context.Context, table catalog.TableID) error {
	u.mu.Lock()
	tables := maps.Clone(u.tables)
	u.mu.Unlock()
	for id, c := range tables {
		if table != "" && table != id {
			continue
		}
		select {
		case <-c.task.Done():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// WaitForUpkeep returns when the compaction and expiry that this lake's commits started are done.
func (l *Lake) WaitForUpkeep(ctx context.Context) error { return classify(l.upkeep.wait(ctx, "")) }

// keepUp does each chore whether or not the one before failed.
func (t *Table) keepUp(ctx context.Context, commits map[catalog.SnapshotID]bool, touched catalog.Selector) (err error) {
	defer errs.Recover(&err)
	s, err := t.load(ctx)
	if err != nil {
		return err
	}
	policy := compact.Policy{Effort: compact.Upkeep, Own: commits}
	var caching error
	switch latest := slices.Max(slices.Collect(maps.Keys(commits))); s.def.Producer {
	case definition.ProduceLookup:
		_, caching = t.cacheChanges(ctx, latest, 1, len(commits))
	case definition.ProduceFullCompaction:
		var due bool
		if due, caching = t.cacheChanges(ctx, latest, s.def.DeltaCommits, len(commits)); due {
			policy.Effort, touched = compact.Full, catalog.Selector{}
		}
	}
	var compacting error
	for worked := true; worked && compacting == nil; policy = (compact.Policy{Effort: compact.Upkeep}) {
		_, worked, compacting = t.compact(ctx, touched, policy, "")
	}
	_, expiring := t.expire(ctx, retentionOf(s.def))
	// Losing a race means that another process is looking after the table.
	return errors.Join(slices.DeleteFunc([]error{caching, compacting, expiring}, overtaken)...)
}
