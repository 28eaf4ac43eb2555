package lakeio

import (
	"context"
	"math"
	"slices"
	"time"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/compact"
	"lakeio/native/internal/datafile"
)

// Health says how well a table's latest snapshot is kept.
type Health struct {
	// Snapshots counts those that are kept, from Oldest to Latest.
	Snapshots      int64
	Oldest, Latest Snapshot

	// Rows are as stored, before the merge.
	Partitions, Files, Rows, Bytes int64
	// SmallFiles have fewer bytes than SmallFileBytes, below which a compaction joins a file to its
	// neighbours.
	SmallFiles, SmallFileBytes int64
	// FileSizes counts the files in classes of rising size. All tables have the same classes.
	FileSizes []SizeClass

	// BucketsByRuns counts, for each number of runs, the buckets of all partitions that have so many.
	BucketsByRuns map[int]int64
	// Deepest holds up to 32 buckets with the most runs, in falling order.
	Deepest []BucketHealth
	// RunsTrigger is the number of runs from which upkeep looks at a bucket.
	RunsTrigger int
	// DueBuckets counts the buckets that upkeep would compact now.
	DueBuckets int64

	Consumers []ConsumerLag
}

// SizeClass totals the files that have fewer bytes than Below, and are in no earlier class. The last
// class has math.MaxInt64.
type SizeClass struct{ Below, Files, Bytes int64 }

// BucketHealth totals the files of one bucket of one partition.
type BucketHealth struct {
	// Partition is as File.Partition spells it.
	Partition    string
	Bucket, Runs int
	Files, Bytes int64
}

// ConsumerLag says how far a consumer is behind.
type ConsumerLag struct {
	Consumer
	// Snapshots counts those that it has yet to consume, without compactions.
	Snapshots int64
	// Behind is the age of the first of them, or 0.
	Behind time.Duration
}

const deepestBuckets = 32

// Health reads only the catalog. It costs the table's live files, and holds one partition's at a time.
func (t *Table) Health(ctx context.Context) (Health, error) {
	return call(ctx, t.lake, func(ctx context.Context) (h Health, err error) {
		if h, err = t.fileHealth(ctx); err != nil {
			return h, err
		}
		count, oldest, err := t.lake.catalog.Span(ctx, t.id())
		if err != nil {
			return h, err
		}
		h.Snapshots, h.Oldest = count, snapshotOf(oldest)
		if h.Latest, err = t.latestSnapshot(ctx); err != nil {
			return h, err
		}
		h.Consumers, err = t.consumerLags(ctx)
		return h, err
	})
}

func (t *Table) fileHealth(ctx context.Context) (h Health, err error) {
	s, err := t.load(ctx)
	if err != nil {
		return h, err
	}
	var buckets int
	start := func(table catalog.Table) {
		buckets = table.Buckets
		h = Health{SmallFileBytes: compact.SmallFileBytes(s.def.Table), BucketsByRuns: map[int]int64{}, RunsTrigger: compact.Trigger}
		for _, below := range []int64{64 << 10, 256 << 10, 1 << 20, 4 << 20, 16 << 20, 64 << 20, 256 << 20, math.MaxInt64} {
			h.FileSizes = append(h.FileSizes, SizeClass{Below: below})
		}
	}
	err = t.lake.catalog.Outline(ctx, t.id(), 0, nil, start, func(partition []catalog.File) {
		h.Partitions++
		for _, job := range (compact.Policy{Effort: compact.Upkeep}).Plan(s.def.Table, buckets, partition) {
			h.DueBuckets += int64(len(datafile.Buckets(job.Files)))
		}
		for _, bucket := range datafile.Buckets(partition) {
			h.addBucket(bucket, func() string { return t.partitionName(s.def, &bucket[0]) })
		}
	})
	return h, err
}

func (h *Health) addBucket(files []catalog.File, partition func() string) {
	rows, bytes := datafile.Size(files)
	h.Files, h.Rows, h.Bytes = h.Files+int64(len(files)), h.Rows+rows, h.Bytes+bytes
	for i := range files {
		size := files[i].Bytes
		if size < h.SmallFileBytes {
			h.SmallFiles++
		}
		class := &h.FileSizes[slices.IndexFunc(h.FileSizes, func(c SizeClass) bool { return size < c.Below || c.Below == math.MaxInt64 })]
		class.Files, class.Bytes = class.Files+1, class.Bytes+size
	}
	runs := len(datafile.Runs(files))
	h.BucketsByRuns[runs]++
	place := len(h.Deepest)
	for place > 0 && h.Deepest[place-1].Runs < runs {
		place--
	}
	if place < deepestBuckets {
		h.Deepest = slices.Insert(h.Deepest, place, BucketHealth{partition(), files[0].Bucket, runs, int64(len(files)), bytes})
		h.Deepest = h.Deepest[:min(len(h.Deepest), deepestBuckets)]
	}
}

func (t *Table) consumerLags(ctx context.Context) ([]ConsumerLag, error) {
	consumers, err := t.Consumers(ctx)
	if err != nil {
		return nil, err
	}
	lags := make([]ConsumerLag, len(consumers))
	for i, consumer := range consumers {
		count, firstMicros, err := t.lake.catalog.ChangesAfter(ctx, t.id(), catalog.SnapshotID(consumer.Snapshot))
		if err != nil {
			return nil, err
		}
		lags[i] = ConsumerLag{Consumer: consumer, Snapshots: count}
		if count > 0 {
			lags[i].Behind = max(time.Since(time.UnixMicro(firstMicros)), 0)
		}
	}
	return lags, nil
}
