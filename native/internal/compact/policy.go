// Package compact chooses runs to merge, and merges them.
//
// Invariants:
//   - Only adjacent runs of a bucket are merged, and the result takes their place in its order.
//   - What older runs still need is kept, unless the oldest run is among the inputs.
//
// The policy is size-tiered. It merges a window of runs only if the result is at least half as large
// again as its largest input, so a byte is rewritten O(log n) times. Where no such window exists the
// sizes grow geometrically, so a bucket has O(log n) runs; MaxRuns caps that too.
package compact

import (
	"slices"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/cluster"
	"lakeio/native/internal/datafile"
	"lakeio/native/internal/definition"
	"lakeio/native/internal/keys"
	"lakeio/native/internal/merge"
)

// Effort says how much to merge.
type Effort int

const (
	// Repair only rewrites the partitions that have files of another number of buckets than the
	// table. Every effort does that.
	Repair Effort = iota
	// Upkeep merges only buckets that have Trigger runs or more.
	Upkeep
	// Balanced merges all runs of each bucket, except old ones that dwarf the rest.
	Balanced
	// Full leaves one run in each bucket, without explicit deletes.
	Full
	// Purge is Full, and also drops the retractions that hold back late rows.
	Purge
)

const (
	// Trigger is the number of runs at which upkeep looks at a bucket.
	Trigger = 8
	// MaxRuns is the number at which it merges whatever their sizes.
	MaxRuns = 16

	// Rewriting this little costs less than opening the file once more.
	negligibleBytes = 16 << 10
	minWindow       = 4
	dwarfs          = 4
)

// Job is adjacent runs to replace by one.
type Job struct {
	Files []catalog.File
	Goal  merge.Goal
	// Rebucket says that the files are a whole partition, to divide into the table's buckets.
	Rebucket bool
	// Order, if not nil, says that the files are a whole partition, to put in this order.
	Order *cluster.Order
}

// Policy chooses what to merge.
type Policy struct {
	Effort Effort

	// Own, if not nil, holds the commits of this process that prompt the upkeep. It then leaves a
	// bucket to other processes unless it is this one's turn.
	Own map[catalog.SnapshotID]bool

	// Parts, if not 0, divides the work into shares, of which Part is taken.
	Part, Parts int

	// Order, if not nil, has every partition rewritten in this order, whatever the effort.
	Order *cluster.Order
}

// Plan returns the jobs for a listing of a table that has the given number of buckets.
func (p Policy) Plan(t *definition.Table, buckets int, files []catalog.File) []Job {
	var jobs []Job
	oldest := merge.OldestStates
	if p.Effort == Purge && t.Keyed() && t.Rules.Sequence != nil {
		oldest = merge.PurgedStates
	}
	for _, partition := range datafile.Partitions(files) {
		if p.Order != nil {
			if p.takes(partition[0].Partition, 0) {
				jobs = append(jobs, Job{Files: partition, Order: p.Order})
			}
			continue
		}
		if !datafile.HasBuckets(partition, buckets) {
			if p.takes(partition[0].Partition, 0) && p.repairs(partition, buckets) {
				jobs = append(jobs, Job{Files: datafile.OldestFirst(partition), Goal: oldest, Rebucket: true})
			}
			continue
		}
		for _, bucket := range datafile.Buckets(partition) {
			if job, due := p.choose(bucket, oldest); due && p.takes(bucket[0].Partition, bucket[0].Bucket) {
				jobs = append(jobs, job)
			}
		}
	}
	return jobs
}

func (p Policy) takes(partition []byte, bucket int) bool {
	return p.Parts == 0 || keys.Lane(partition, bucket, p.Parts) == p.Part
}

// hasTurn keeps many writers from all merging the same runs, of which only one could commit. The
// turn falls to the writer of every Trigger-th run.
func (p Policy) hasTurn(runs [][]catalog.File) bool {
	for i := Trigger - 1; i < len(runs); i += Trigger {
		if p.Own[runs[i][0].Position.Snapshot] {
			return true
		}
	}
	return p.Own == nil
}

// repairs is hasTurn for a partition with files of another number of buckets. The turn falls to the
// writer of such a file, and now and then to any, in case a rescale was interrupted.
func (p Policy) repairs(partition []catalog.File, buckets int) bool {
	return p.Own == nil || slices.ContainsFunc(partition, func(f catalog.File) bool {
		return p.Own[f.Position.Snapshot] && (f.Buckets != buckets || f.Position.Snapshot%Trigger == 0)
	})
}

// choose picks the runs to merge in one bucket. oldest is the goal if they include its first.
func (p Policy) choose(files []catalog.File, oldest merge.Goal) (Job, bool) {
	runs := datafile.Runs(files)
	sizes := make([]int64, len(runs))
	for i, run := range runs {
		_, sizes[i] = datafile.Size(run)
		sizes[i] = max(sizes[i], negligibleBytes)
	}
	from, to := 0, len(runs)
	switch p.Effort {
	case Repair:
		return Job{}, false
	case Upkeep:
		if !p.hasTurn(runs) {
			return Job{}, false
		}
		from, to = window(sizes)
	case Balanced:
		for from < to-2 && sizes[from] > dwarfs*total(sizes[from+1:]) {
			from++
		}
	}
	job := Job{Files: slices.Concat(runs[from:to]...), Goal: merge.States}
	if from == 0 {
		job.Goal = oldest
	}
	return job, to-from > 1 || p.Effort >= Full && job.simplifies(files)
}

// simplifies reports whether the job's goal would drop or fold some rows of the files, alone.
func (j Job) simplifies(files []catalog.File) bool {
	flags := datafile.Flags(files)
	return j.Goal >= merge.OldestStates && flags&^merge.Retraction != 0 || j.Goal == merge.PurgedStates && flags != 0
}

// window returns the longest balanced range of runs, which is empty if the bucket can wait.
func window(sizes []int64) (from, to int) {
	if len(sizes) < Trigger {
		return 0, 0
	}
	for start := range sizes {
		var sum, largest int64
		for end := start + 1; end <= len(sizes); end++ {
			sum, largest = sum+sizes[end-1], max(largest, sizes[end-1])
			if 2*sum >= 3*largest && end-start > to-from {
				from, to = start, end
			}
		}
		if to == len(sizes) {
			break
		}
	}
	switch {
	case to-from >= minWindow:
		return from, to
	case len(sizes) < MaxRuns:
		return 0, 0
	}
	from = 0
	for start := range len(sizes) - minWindow + 1 {
		if total(sizes[start:start+minWindow]) < total(sizes[from:from+minWindow]) {
			from = start
		}
	}
	return from, from + minWindow
}

func total(sizes []int64) (sum int64) {
	for _, size := range sizes {
		sum += size
	}
	return sum
}

// SmallFileBytes is the size below which a file is rewritten with its neighbours, and not moved.
func SmallFileBytes(t *definition.Table) int64 { return t.TargetFileSize / movableShare }
