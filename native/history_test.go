package lakeio

import (
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/compact"
	"lakeio/native/internal/store/storetest"
)

var everything = ExpireOptions{RetainLast: new(1), OlderThan: new(time.Duration(0))}

func (f *fixture) kept() []SnapshotID {
	var ids []SnapshotID
	for _, s := range must(f.Snapshots(f.t.Context())) {
		ids = append(ids, s.ID)
	}
	return ids
}

// clock stands still until a test moves it.
type clock struct{ offset atomic.Int64 }

func (c *clock) now() time.Time { return time.Unix(1_800_000_000, c.offset.Load()) }

func TestChangesNeverStartLaterThanAsked(t *testing.T) {
	f := keyed(t, counters, nil)
	for n := range 3 {
		f.write(row{1, n})
	}
	planned := must(f.Changes(t.Context(), 0, ScanOptions{}))
	must(f.ExpireSnapshots(t.Context(), everything))
	refused(t, failure(f.read(planned, nil)), ErrSnapshotExpired)
	refused(t, failure(f.Changes(t.Context(), 0, ScanOptions{})), ErrSnapshotExpired)
	refused(t, failure(f.Scan(t.Context(), at(2))), ErrSnapshotExpired)
	refused(t, failure(f.Scan(t.Context(), at(4))), ErrNotFound)
	require.Empty(t, f.changesAfter(3))
}

func TestExpiryKeepsTagsAndWhatALaggingConsumerNeeds(t *testing.T) {
	onBothCatalogs(t, func(t *testing.T, config Config) {
		var c clock
		config.catalogOptions.Clock = c.now
		ctx, f := t.Context(), create(t, connect(t, config), counters, keyedBy(counters, with(summed, "write-only", "true")))
		for range 4 {
			f.write(row{1, 1})
		}
		f.compactFully()
		must(f.CreateTag(ctx, "first", new(SnapshotID(1))))
		require.NoError(t, f.SetConsumer(ctx, "etl", 3))
		c.offset.Add(int64(time.Hour))
		must(f.ExpireSnapshots(ctx, everything))
		require.Equal(t, []SnapshotID{1, 3, 4, 5}, f.kept())
		require.Equal(t, []string{"1 3 -U 4", "1 4 +U 4"}, f.changesAfter(3))

		c.offset.Add(int64(8 * 24 * time.Hour))
		must(f.ExpireSnapshots(ctx, everything))
		require.Empty(t, must(f.Consumers(ctx)))
		require.Equal(t, []string{"1 1"}, f.rowsOf(ScanOptions{Version: AtTag("first")}))
		require.Len(t, f.stored(), 2)
	})
}

func TestAReadDuringExpiryGivesAllItsRowsOrSnapshotExpired(t *testing.T) {
	lake, faulty := connectFaulty(t, Config{Access: Access{Options: opts{"threads": "1"}}})
	outcomes := map[bool]int{}
	for step := int32(1); outcomes[true] == 0; step++ {
		f := seeded(t, lake, tableKinds["keyed"])
		f.compactFully()
		var steps atomic.Int32
		faulty.SetHook(func(op storetest.Op, _ string) error {
			if op != storetest.Delete && steps.Add(1) == step {
				must(f.ExpireSnapshots(t.Context(), everything))
			}
			return nil
		})
		rows, err := f.tryRows(at(2))
		faulty.SetHook(nil)
		if outcomes[err == nil]++; err != nil {
			refused(t, err, ErrSnapshotExpired)
		} else {
			require.Equal(t, allAt(6, 2), rows)
		}
	}
	require.Positive(t, outcomes[false])
}

func TestVacuumSparesLiveAndStagedFilesWhileCommitsAndExpiryRun(t *testing.T) {
	onBothCatalogs(t, func(t *testing.T, config Config) {
		ctx := t.Context()
		f := create(t, connect(t, config), counters, keyedBy(counters, with(summed, "snapshot.num-retained.max", "2", "bucket", "2")))
		checkpoint := f.stage(input(counters, ones(8)...), WriteOptions{})
		stop := busy(f, 8)
		defer stop()
		for f.last() < 40 {
			must(f.Vacuum(ctx, VacuumOptions{}))
		}
		commits := stop()
		must(f.lake.Commit(ctx, checkpoint))
		require.NoError(t, f.lake.WaitForUpkeep(ctx))
		f.has(allAt(8, commits+1)...)
		require.Len(t, f.kept(), 2)
	})
}

func TestVacuumGivesUpAnOldWriteWhoseCommitThenFails(t *testing.T) {
	ctx, f := t.Context(), keyed(t, counters, opts{"bucket": "1"})
	f.write(row{1, 1})
	abandoned := f.stage(input(counters, row{2, 2}), WriteOptions{})
	notes := filepath.Join(filepath.Dir(f.livePaths()[0]), "notes.txt")
	require.NoError(t, os.WriteFile(notes, nil, 0o600))

	doomed := must(f.Vacuum(ctx, VacuumOptions{OlderThan: everything.OlderThan, DryRun: true}))
	require.Len(t, doomed, 1)
	require.FileExists(t, doomed[0])
	require.Equal(t, doomed, must(f.Vacuum(ctx, VacuumOptions{OlderThan: everything.OlderThan})))
	require.Equal(t, sorted(append(f.livePaths(), notes)), sorted(f.stored()))
	refused(t, failure(f.lake.Commit(ctx, abandoned)), ErrConflict)
}

func TestCommitsDoNotWaitForExpiryOrCompaction(t *testing.T) {
	ctx := t.Context()
	lake, faulty := connectFaulty(t, Config{})
	f := create(t, lake, counters, keyedBy(counters, with(summed, "bucket", "1", "write-only", "true")))
	for range 25*compact.Trigger - 1 {
		f.write(row{0, 1})
	}
	deleting, resume := make(chan struct{}, 1000), make(chan struct{})
	faulty.SetHook(func(op storetest.Op, _ string) error {
		if op == storetest.Delete {
			deleting <- struct{}{}
			<-resume
		}
		return nil
	})
	require.NoError(t, f.Alter(ctx, ResetOptions("write-only"), SetOptions(opts{"snapshot.num-retained.max": "1"})))
	f.write(row{0, 1})
	<-deleting
	for range 9 {
		f.write(row{0, 1})
	}
	close(resume)
	require.NoError(t, lake.WaitForUpkeep(ctx))
	f.has("0 209")
	require.Len(t, f.kept(), 1)
	require.Less(t, len(f.stored()), compact.MaxRuns)
}

func TestUpkeepExpiresEvenIfCommitsOutrunCompaction(t *testing.T) {
	ctx := t.Context()
	lake, faulty := connectFaulty(t, Config{})
	f := create(t, lake, counters, keyedBy(counters, with(summed, "bucket", "1", "snapshot.num-retained.max", "1")))
	other := &fixture{must(connect(t, Config{Warehouse: lake.config.Warehouse}).Table(ctx, "t0")), t, counters}
	var backlog []*Staged
	for range 5 * compact.Trigger {
		backlog = append(backlog, other.stage(input(counters, row{0, 1}), WriteOptions{}))
	}
	// Each compaction sees enough new runs arrive to start another.
	commit := func() {
		var writes []catalog.StagedWrite
		for _, staged := range backlog[:compact.Trigger] {
			writes = append(writes, staged.form.StagedWrite)
		}
		backlog = backlog[compact.Trigger:]
		must(lake.catalog.Commit(ctx, writes))
	}
	first := backlog[:compact.Trigger]
	backlog = backlog[compact.Trigger:]
	faulty.SetHook(func(op storetest.Op, _ string) error {
		if op == storetest.Create && len(backlog) > 0 {
			commit()
		}
		return nil
	})
	must(lake.Commit(ctx, first...))
	require.NoError(t, lake.WaitForUpkeep(ctx))
	require.NotEmpty(t, backlog)
	require.Len(t, f.kept(), 1)
}

func TestWritersKeepATableHealthy(t *testing.T) {
	for _, spec := range []TableSpec{keyedBy(counters, opts{"bucket": "1"}), {}} {
		f := create(t, connect(t, Config{}), counters, spec)
		var want []string
		for i := range 40 {
			f.write(row{i, 0})
			require.NoError(t, f.lake.WaitForUpkeep(t.Context()))
			require.Less(t, len(f.files()), compact.Trigger)
			want = allAt(i+1, 0)
		}
		require.Equal(t, want, must(f.read(f.Scan(t.Context(), ScanOptions{}))))
	}
}

func TestCompactionMovesFilesThatOverlapNothing(t *testing.T) {
	f := keyed(t, counters, opts{"bucket": "1", "target-file-size": "1 KiB"})
	f.write(row{10, 1}, row{19, 1})
	f.write(row{0, 1}, row{9, 1})
	apart := f.livePaths()
	f.write(row{20, 1}, row{29, 1})
	f.write(row{25, 1})
	f.compactFully()
	require.Len(t, f.files(), 3)
	require.Subset(t, f.livePaths(), apart)
	require.False(t, slices.ContainsFunc(f.files(), func(file File) bool { return file.Run > 0 }))
	must(f.ExpireSnapshots(t.Context(), everything))
	f.has("0 1", "9 1", "10 1", "19 1", "20 1", "25 1", "29 1")
}

func TestTheInputProducerReplaysWrites(t *testing.T) {
	for _, mode := range []string{"merge-on-read", "copy-on-write"} {
		f := keyed(t, "id int32, s string!", opts{"changelog-producer": "input", "write-mode": mode})
		f.write(row{2, "a"}, row{1, "a"})
		f.change(row{"-U", 1, "a"}, row{"+U", 1, "a"}, row{"-D", 7, nil})
		f.forget(row{2})
		require.Equal(t, []string{"2 a +I 1", "1 a +I 1", "1 a -U 2", "1 a +U 2", "7 ∅ -D 2", "2 a -D 3"}, f.changesAfter(0))
	}
}

func TestOtherProducersCacheTheExactChanges(t *testing.T) {
	for producer, runs := range map[string]int{"lookup": 4, "full-compaction": 1} {
		lake, meter := connectMetered(t)
		options := opts{"bucket": "1", "changelog-producer": producer, "full-compaction.delta-commits": "4"}
		f := create(t, lake, "id int32, x double", keyedBy("id", options))
		for _, x := range []any{1, "NaN", "NaN", 2} {
			f.write(row{1, x})
		}
		require.NoError(t, lake.WaitForUpkeep(t.Context()))
		opened, _ := meter.during(func() {
			require.Equal(t, []string{"1 1 -U 2", "1 NaN +U 2", "1 NaN -U 4", "1 2 +U 4"}, f.changesAfter(1))
		})
		require.Equal(t, int64(2), opened, producer)
		require.Len(t, f.files(), runs)
	}
}
