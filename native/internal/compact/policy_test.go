package compact

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/datafile"
	"lakeio/native/internal/merge"
)

const mebibyte = 1 << 20

func runsOf(sizes ...int64) []catalog.File {
	files := make([]catalog.File, len(sizes))
	for i, size := range sizes {
		files[i] = catalog.File{Bytes: size * mebibyte, Position: catalog.Position{Snapshot: catalog.SnapshotID(i + 1)}}
	}
	return files
}

func TestUpkeepBoundsRunsAndRewriting(t *testing.T) {
	const commits = 5000
	rng := rand.New(rand.NewPCG(3, 3))
	for name, size := range map[string]func(i int) int64{
		"equal":     func(int) int64 { return 1 },
		"uneven":    func(int) int64 { return 1 << rng.IntN(11) },
		"growing":   func(i int) int64 { return int64(i + 1) },
		"shrinking": func(i int) int64 { return int64(commits - i) },
		"sawtooth":  func(i int) int64 { return 1 << (20 - i%20) },
	} {
		var files []catalog.File
		var written, rewritten int64
		most := 0
		for i := range commits {
			id := catalog.SnapshotID(i + 1)
			files = append(files, catalog.File{Bytes: size(i) * mebibyte, Position: catalog.Position{Snapshot: id}})
			written, most = written+files[len(files)-1].Bytes, max(most, len(files))
			for _, policy := range []Policy{{Effort: Upkeep, Own: map[catalog.SnapshotID]bool{id: true}}, {Effort: Upkeep}} {
				job, due := policy.choose(files, merge.OldestStates)
				if !due {
					break
				}
				from := slices.IndexFunc(files, func(f catalog.File) bool { return f.Position == job.Files[0].Position })
				require.Equal(t, from == 0, job.Goal == merge.OldestStates)
				merged := job.Files[len(job.Files)-1]
				_, merged.Bytes = datafile.Size(job.Files)
				files, rewritten = slices.Replace(files, from, from+len(job.Files), merged), rewritten+merged.Bytes
			}
		}
		t.Logf("%s: at most %d runs, each byte rewritten %.1f times", name, most, float64(rewritten)/float64(written))
		require.LessOrEqual(t, most, MaxRuns, name)
		require.Less(t, float64(rewritten)/float64(written), math.Log2(commits), name)
	}
}

func TestEffortsChooseTheirRuns(t *testing.T) {
	withFlags := func(files []catalog.File, flags merge.Kind) []catalog.File {
		files[0].Flags = int64(flags)
		return files
	}
	for name, c := range map[string]struct {
		policy Policy
		files  []catalog.File
		oldest merge.Goal
		merged int
	}{
		"upkeep waits for the trigger":      {Policy{Effort: Upkeep}, runsOf(1, 1, 1, 1, 1, 1, 1), merge.OldestStates, 0},
		"upkeep spares a large old run":     {Policy{Effort: Upkeep}, runsOf(99, 1, 1, 1, 1, 1, 1, 1), merge.OldestStates, 7},
		"it is another writer's turn":       {Policy{Effort: Upkeep, Own: map[catalog.SnapshotID]bool{9: true}}, runsOf(1, 1, 1, 1, 1, 1, 1, 1, 1), merge.OldestStates, 0},
		"balanced merges two runs":          {Policy{Effort: Balanced}, runsOf(99, 1), merge.OldestStates, 2},
		"balanced spares a large old run":   {Policy{Effort: Balanced}, runsOf(99, 2, 1), merge.OldestStates, 2},
		"full has nothing to do":            {Policy{Effort: Full}, runsOf(1), merge.OldestStates, 0},
		"full drops the deletes of one run": {Policy{Effort: Full}, withFlags(runsOf(1), merge.Tombstone), merge.OldestStates, 1},
		"full keeps retractions":            {Policy{Effort: Full}, withFlags(runsOf(1), merge.Retraction), merge.OldestStates, 0},
		"purge drops them":                  {Policy{Effort: Purge}, withFlags(runsOf(1), merge.Retraction), merge.PurgedStates, 1},
	} {
		job, due := c.policy.choose(c.files, c.oldest)
		require.Equal(t, c.merged > 0, due, name)
		if due {
			require.Equal(t, c.files[len(c.files)-c.merged:], job.Files, name)
		}
	}
}
