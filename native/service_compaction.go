package lakeio

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/compact"
	"lakeio/native/internal/datafile"
	"lakeio/native/internal/definition"
	"lakeio/native/internal/service"
)

const (
	// One commit takes whole partitions, until it has so many files or bytes to merge.
	batchFiles = 2048
	batchBytes = 256 << 20
	// A turn is small if it reads no more than this share of the memory limit.
	smallTurnShare = 32
)

// compactChore compacts a table by the policy of upkeep. After a first look at all its partitions, it
// looks only at those that have gained files, or were due before.
type compactChore struct {
	table *Table
	// What was added through checked has been judged, when the table had so many buckets.
	checked catalog.SnapshotID
	buckets int
	due     []duePartition

	// Writers that compact for themselves have grace, from seenAt, to deal with the files through seen.
	grace  time.Duration
	seen   catalog.SnapshotID
	seenAt time.Time

	// A full-compaction producer caches its changes, and then owes its partitions a full compaction.
	cache    cacheChore
	cacheDue bool
	owed     []duePartition
}

// duePartition is one for which the policy has jobs.
type duePartition struct {
	catalog.Partition
	// runs are those of its deepest bucket, files are all that it has, and bytes are those to merge.
	runs, files int
	bytes       int64
}

func (c *compactChore) Judge(ctx context.Context, head catalog.Head, once bool) (service.Verdict, error) {
	verdict := service.Verdict{Lane: service.LargeMerges}
	def, err := c.table.definitionAt(ctx, head.Version)
	if err != nil {
		return verdict, err
	}
	if head.Buckets != c.buckets || head.LastSnapshot < c.checked {
		c.buckets, c.checked = head.Buckets, 0
	}
	through := head.LastSnapshot
	if !once && !def.WriteOnly && time.Since(time.UnixMicro(head.LastTimeMicros)) < c.grace {
		if c.seenAt.IsZero() {
			c.seen, c.seenAt = head.LastSnapshot, time.Now()
		}
		if wait := c.grace - time.Since(c.seenAt); wait > 0 {
			through, verdict.Again = c.checked, wait // what is due already has had its grace
		} else {
			through, verdict.Again, c.seenAt = c.seen, c.grace, time.Time{}
		}
	} else {
		c.seenAt = time.Time{}
	}
	if through > c.checked || len(c.due) > 0 {
		due, err := c.find(ctx, def, compact.Upkeep, c.checked, through)
		if err != nil {
			return verdict, err
		}
		c.due, c.checked = due, through
	}
	missing, err := c.cache.missing(ctx, head, definition.ProduceFullCompaction)
	c.cacheDue = missing > 0
	var bytes int64
	for _, p := range c.due {
		verdict.Need, bytes = max(verdict.Need, p.runs), bytes+p.bytes
	}
	if c.cacheDue || len(c.owed) > 0 {
		verdict.Need = max(verdict.Need, compact.Trigger)
	} else if bytes <= c.table.folder.Budget.Limit()/smallTurnShare {
		verdict.Lane = service.SmallMerges
	}
	return verdict, err
}

// find returns the partitions that are due, deepest first, among those that were and those that have
// gained files after a snapshot. It sees only the files that were added through another.
func (c *compactChore) find(ctx context.Context, def *versioned, effort compact.Effort, after, through catalog.SnapshotID) (due []duePartition, err error) {
	var buckets int
	start := func(table catalog.Table) { due, buckets = nil, table.Buckets }
	err = c.table.lake.catalog.Outline(ctx, c.table.id(), after, partitionsOf(c.due), start, func(files []catalog.File) {
		files = slices.DeleteFunc(files, func(f catalog.File) bool { return f.Added > through })
		jobs := compact.Policy{Effort: effort}.Plan(def.Table, buckets, files)
		if len(jobs) == 0 {
			return
		}
		p := duePartition{Partition: catalog.Partition{Partitioning: files[0].Partitioning, Value: files[0].Partition}, files: len(files)}
		for _, bucket := range datafile.Buckets(files) {
			p.runs = max(p.runs, len(datafile.Runs(bucket)))
		}
		for _, job := range jobs {
			_, bytes := datafile.Size(job.Files)
			p.bytes += bytes
		}
		due = append(due, p)
	})
	slices.SortStableFunc(due, func(a, b duePartition) int { return cmp.Compare(b.runs, a.runs) })
	return due, err
}

func partitionsOf(due []duePartition) []catalog.Partition {
	partitions := make([]catalog.Partition, len(due))
	for i, p := range due {
		partitions[i] = p.Partition
	}
	return partitions
}

func (c *compactChore) Do(ctx context.Context, turn service.Turn) (service.Result, error) {
	var caching service.Result
	var failure error
	if c.cacheDue {
		if caching, failure = c.cache.Do(ctx, turn); caching.Summary != "" {
			failure = c.oweFullCompaction(ctx)
		}
	}
	var total merged
	var err error
	if c.owed, err = c.merge(ctx, turn, compact.Full, c.owed, &total); err == nil {
		// They stay due until the next judgement has seen what came of them.
		_, err = c.merge(ctx, turn, compact.Upkeep, c.due, &total)
	}
	if total.inputs == 0 {
		return caching, cmp.Or(failure, err)
	}
	summary := fmt.Sprintf("merged %s into %d, as snapshot %d", counted(total.inputs, "file"), total.outputs, total.snapshot)
	return service.Result{Summary: summary, WrittenBytes: total.writtenBytes}, cmp.Or(failure, err)
}

func (c *compactChore) oweFullCompaction(ctx context.Context) error {
	s, err := c.table.load(ctx)
	if err == nil {
		c.owed, err = c.find(ctx, s.def, compact.Full, 0, s.record.LastSnapshot)
	}
	return err
}

// merged totals the commits of a turn.
type merged struct {
	inputs, outputs, writtenBytes int64
	snapshot                      SnapshotID
}

// merge compacts partitions in batches until the turn is over, and returns those that it did not
// reach, with the first failure. After a failed turn it takes them one by one and in any order, so
// that a damaged file holds up only its own partition.
func (c *compactChore) merge(ctx context.Context, turn service.Turn, effort compact.Effort, due []duePartition, total *merged) (left []duePartition, failure error) {
	if turn.Failures > 0 {
		rand.Shuffle(len(due), func(i, j int) { due[i], due[j] = due[j], due[i] })
	}
	for len(due) > 0 && !turn.Over() && ctx.Err() == nil {
		count, files, bytes := 1, due[0].files, due[0].bytes
		for ; turn.Failures == 0 && count < len(due) && files < batchFiles && bytes < batchBytes; count++ {
			files, bytes = files+due[count].files, bytes+due[count].bytes
		}
		batch := catalog.Selector{Exact: partitionsOf(due[:count])}
		due = due[count:]
		switch snapshot, worked, err := c.table.compact(ctx, batch, compact.Policy{Effort: effort}, ""); {
		case err == nil && worked:
			total.inputs, total.outputs = total.inputs+snapshot.RemovedFiles, total.outputs+snapshot.AddedFiles
			total.writtenBytes, total.snapshot = total.writtenBytes+c.writtenBy(ctx, snapshot.ID), snapshot.ID
		case !overtaken(err):
			failure = cmp.Or(failure, err)
		}
	}
	return due, cmp.Or(failure, ctx.Err())
}

// writtenBy returns the bytes of the files that a compaction made and did not just move. It is only
// for show, and is 0 if they cannot be read.
func (c *compactChore) writtenBy(ctx context.Context, snapshot SnapshotID) (bytes int64) {
	delta, _ := c.table.lake.catalog.Delta(ctx, c.table.id(), catalog.SnapshotID(snapshot))
	inputs := make(map[string]bool, len(delta.Removed))
	for i := range delta.Removed {
		inputs[delta.Removed[i].Path] = true
	}
	for i := range delta.Added {
		if !inputs[delta.Added[i].Path] {
			bytes += delta.Added[i].Bytes
		}
	}
	return bytes
}
