package lakeio

import (
	"context"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/catalog/catalogtest"
	"lakeio/native/internal/compact"
	"lakeio/native/internal/definition"
	"lakeio/native/internal/parallel"
)

// served is an instance of the service that remembers its turns.
type served struct {
	*Service
	mu    sync.Mutex
	turns []Turn
}

func newServed(lake *Lake, o ServiceOptions) *served {
	s := &served{}
	if o.Poll == 0 {
		o.Poll = 20 * time.Millisecond
	}
	o.Logger, o.Observe = slog.New(slog.DiscardHandler), func(turn Turn) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.turns = append(s.turns, turn)
	}
	s.Service = must(lake.NewService(o))
	return s
}

// start runs the instance until stop is called or the test ends.
func (s *served) start(t *testing.T) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	running := parallel.Go(func() error { return s.Run(ctx) })
	stop = func() {
		cancel()
		require.NoError(t, running.Wait())
	}
	t.Cleanup(stop)
	return stop
}

// did returns the turns at a chore that did something or failed.
func (s *served) did(chore string) []Turn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.turns), func(turn Turn) bool { return turn.Chore != chore || turn.Summary+turn.Error == "" })
}

func servedOnce(t *testing.T, lake *Lake) *served {
	t.Helper()
	s := newServed(lake, ServiceOptions{})
	require.NoError(t, s.RunOnce(t.Context()))
	return s
}

func awaitService(t *testing.T, what string, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, 2*time.Minute, 10*time.Millisecond, what)
}

// unkept creates a write-only table with one bucket, and so many runs.
func unkept(t *testing.T, lake *Lake, runs int, options opts) *fixture {
	all := opts{"write-only": "true", "bucket": "1"}
	maps.Copy(all, options)
	f := create(t, lake, "id int64, v int64", keyedBy("id", all))
	f.addRuns(runs)
	return f
}

func (f *fixture) addRuns(count int) {
	for i := range count {
		f.write(row{0, i}, row{1 + i%3, i})
	}
}

func (f *fixture) awaitCompacted(t *testing.T) {
	t.Helper()
	awaitService(t, "the table is compacted", func() bool { return f.health().Deepest[0].Runs < compact.Trigger })
}

func TestServiceKeepsATableInOnePass(t *testing.T) {
	onBothCatalogs(t, func(t *testing.T, config Config) {
		lake, store := connectFaulty(t, config)
		f := unkept(t, lake, 10, opts{"snapshot.num-retained.min": "1", "snapshot.num-retained.max": "1", "staged.time-retained": "1 ms"})
		rows := f.rowsOf(ScanOptions{})
		f.stage(input(f.columns, row{9, 9}), WriteOptions{})
		time.Sleep(2 * time.Millisecond)
		require.Empty(t, must(lake.Activity(t.Context())).Done, "before any service has run")

		s := servedOnce(t, lake)
		f.has(rows...)
		require.Len(t, f.files(), 1)
		require.Equal(t, f.livePaths(), f.stored())
		require.Equal(t, f.files()[0].Bytes, s.did("compact")[0].WrittenBytes)
		require.EqualValues(t, 10, s.did("expire")[0].ExpiredSnapshots)
		require.EqualValues(t, 1, s.did("vacuum")[0].VacuumedFiles)

		activity := must(f.Activity(t.Context()))
		var told []string
		for _, w := range activity.Done {
			told = append(told, w.Table+" "+w.Summary)
		}
		require.Equal(t, []string{
			"default.t0 deleted 1 stray file", "default.t0 expired 10 snapshots", "default.t0 merged 10 files into 1, as snapshot 11",
		}, told)
		require.Empty(t, activity.Instances)
		require.Empty(t, activity.Running)

		store.SetHook(nil)
		require.Empty(t, servedOnce(t, lake).turns, "the next instance knows that the vacuum is not due")
		require.Zero(t, store.Count())
	})
}

func TestServiceFollowsTables(t *testing.T) {
	onBothCatalogs(t, func(t *testing.T, config Config) {
		lake := connect(t, config)
		s := newServed(lake, ServiceOptions{ExpireEvery: 20 * time.Millisecond})
		stop := s.start(t)
		f := unkept(t, lake, compact.Trigger, opts{"snapshot.num-retained.min": "1", "snapshot.time-retained": "300 ms"})
		f.awaitCompacted(t)
		awaitService(t, "snapshots expire by age alone", func() bool { return f.health().Snapshots == 1 })

		require.NoError(t, lake.RenameTable(t.Context(), "t0", "shop.orders"))
		f.addRuns(compact.Trigger)
		awaitService(t, "a turn has the new name", func() bool {
			return slices.ContainsFunc(s.did("compact"), func(turn Turn) bool { return turn.Table == "shop.orders" })
		})
		require.Equal(t, s.State().Instance, must(lake.Activity(t.Context())).Instances[0].ID)

		f.addRuns(compact.Trigger)
		require.NoError(t, lake.DropTable(t.Context(), "shop.orders"))
		awaitService(t, "the table is forgotten", func() bool { return s.State().Tables == 0 })
		stop()
		for _, turn := range s.turns {
			require.Empty(t, turn.Error)
		}
		activity := must(lake.Activity(t.Context()))
		require.Empty(t, activity.Instances)
		require.Empty(t, slices.DeleteFunc(activity.Done, func(w Work) bool { return w.Table == "" }))
	})
}

func TestServiceTakesTheNeediestFirst(t *testing.T) {
	lake := connect(t, Config{Access: Access{Options: opts{"threads": "1"}}})
	for _, runs := range []int{9, 3, 14, 11} {
		unkept(t, lake, runs, nil)
	}
	var order []string
	for _, turn := range servedOnce(t, lake).did("compact") {
		order = append(order, turn.Table)
	}
	require.Equal(t, []string{"default.t2", "default.t3", "default.t0"}, order)
}

func TestServiceGetsPastADamagedFile(t *testing.T) {
	onBothCatalogs(t, func(t *testing.T, config Config) {
		lake := connect(t, config)
		damaged := create(t, lake, "id int64, p int64", TableSpec{
			PrimaryKey: []string{"id", "p"}, PartitionBy: []string{"p"}, Options: opts{"write-only": "true", "bucket": "1"},
		})
		for range compact.Trigger {
			damaged.write(row{1, 1}, row{1, 2})
		}
		path, away := damaged.files()[0].Path, filepath.Join(t.TempDir(), "away")
		require.NoError(t, os.Rename(path, away))
		sound := unkept(t, lake, compact.Trigger, nil)

		refused(t, newServed(lake, ServiceOptions{}).RunOnce(t.Context()), ErrCorrupt, "1 of the service's tasks", "compact default.t0")
		require.Len(t, sound.files(), 1)
		activity := must(lake.Activity(t.Context()))
		require.Len(t, activity.Failing, 1)
		require.Equal(t, activity.Failed[0].Error, activity.Failing[0].Error)

		s := newServed(lake, ServiceOptions{})
		s.start(t)
		awaitService(t, "the other partition is compacted", func() bool { return len(damaged.files()) == compact.Trigger+1 })
		awaitService(t, "the failure is recorded", func() bool { return len(s.did("compact")) > 0 })
		failed := must(lake.Activity(t.Context())).Failed
		require.Greater(t, failed[len(failed)-2].Ended.Sub(failed[len(failed)-1].Ended), 700*time.Millisecond, "a new instance keeps the pause")

		require.NoError(t, os.Rename(away, path))
		awaitService(t, "the record is cleared", func() bool { return len(must(lake.Activity(t.Context())).Failing) == 0 })
		require.Len(t, damaged.files(), 2)
		damaged.has("1 1", "1 2")
	})
}

func TestServiceCachesChanges(t *testing.T) {
	lake := connect(t, Config{})
	lookup := unkept(t, lake, 3, opts{"changelog-producer": "lookup"})
	full := unkept(t, lake, 2, opts{"changelog-producer": "full-compaction", "full-compaction.delta-commits": "3"})
	missing := func(f *fixture) int { return len(must(f.uncached(t.Context(), catalog.SnapshotID(f.last()), 100))) }
	changes := sorted(lookup.changesAfter(0))
	servedOnce(t, lake)
	require.Zero(t, missing(lookup))
	require.Equal(t, changes, sorted(lookup.changesAfter(0)))
	require.Equal(t, 2, missing(full))

	full.addRuns(1)
	changes = sorted(full.changesAfter(0))
	require.Empty(t, servedOnce(t, lake).did("cache"))
	require.Zero(t, missing(full))
	require.Len(t, full.files(), 1)
	require.Equal(t, changes, sorted(full.changesAfter(0)))
}

func TestServiceLeavesWritersTimeToCompact(t *testing.T) {
	lake := connect(t, Config{})
	f := unkept(t, lake, compact.Trigger, nil)
	require.NoError(t, f.Alter(t.Context(), SetOptions(opts{"write-only": "false"})))
	head := must(lake.catalog.Heads(t.Context()))[0]
	chore := &compactChore{table: f.Table, grace: time.Hour, cache: cacheChore{table: f.Table}}
	verdict := must(chore.Judge(t.Context(), head, false))
	require.Zero(t, verdict.Need)
	require.Positive(t, verdict.Again)

	chore.seenAt = chore.seenAt.Add(-time.Hour)
	require.Equal(t, compact.Trigger, must(chore.Judge(t.Context(), head, false)).Need, "though the table is still being written")
}

// A verdict of no need would clear the record of a failed turn, and with it the pause.
func TestServiceGivesWritersTheirTimeOnlyOnce(t *testing.T) {
	lake := connect(t, Config{})
	f := unkept(t, lake, compact.Trigger, nil)
	require.NoError(t, f.Alter(t.Context(), SetOptions(opts{"write-only": "false"})))
	head := must(lake.catalog.Heads(t.Context()))[0]
	chore := &compactChore{table: f.Table, grace: time.Hour, cache: cacheChore{table: f.Table}}
	need := func() int { return must(chore.Judge(t.Context(), head, false)).Need }
	require.Zero(t, need())
	chore.seenAt = chore.seenAt.Add(-time.Hour)
	require.Equal(t, compact.Trigger, need())
	require.Equal(t, compact.Trigger, need(), "the runs are still there")
	f.compactFully()
	require.Zero(t, need())
}

func TestServiceFinishesARescale(t *testing.T) {
	lake := connect(t, Config{})
	f := unkept(t, lake, 2, nil)
	rows := f.rowsOf(ScanOptions{})
	s := newServed(lake, ServiceOptions{})
	s.start(t)
	awaitService(t, "it has seen the table", func() bool { return s.State().Tables == 1 })
	require.NoError(t, f.redefine(t.Context(), func(def *definition.Table) (*definition.Table, error) { return def.Rescale(4) }))
	awaitService(t, "the table is rewritten", func() bool { return f.last() == 3 })
	require.Zero(t, f.health().DueBuckets)
	f.has(rows...)
}

func TestServiceBacksUpOnceForAllInstances(t *testing.T) {
	onBothCatalogs(t, func(t *testing.T, config Config) {
		config.Warehouse = t.TempDir()
		lake := connect(t, config)
		f := unkept(t, lake, 1, nil)
		backups := func(o ServiceOptions) (made int) {
			s := newServed(lake, o)
			require.NoError(t, s.RunOnce(t.Context()))
			return len(s.did("backup"))
		}
		require.Zero(t, backups(ServiceOptions{}))
		require.Equal(t, 1, backups(ServiceOptions{BackupEvery: time.Hour}))
		require.Zero(t, backups(ServiceOptions{BackupEvery: time.Hour}))
		require.Empty(t, must(f.Tags(t.Context())))

		require.Equal(t, 1, backups(ServiceOptions{BackupEvery: time.Microsecond, BackupKeep: 1, BackupHold: true}))
		require.Len(t, must(os.ReadDir(filepath.Join(config.Warehouse, backupFolder))), 1)
		require.Len(t, must(f.Tags(t.Context())), 1)
	})
}

func TestServiceLeavesTheTablesOfOtherWarehouses(t *testing.T) {
	shared := Config{Catalog: catalogtest.SQLite(t)}
	own, other := unkept(t, connect(t, shared), compact.Trigger, nil), unkept(t, connect(t, shared), compact.Trigger, nil)
	servedOnce(t, own.lake)
	require.Len(t, own.files(), 1)
	require.Len(t, other.files(), compact.Trigger)
	require.Empty(t, must(own.lake.Activity(t.Context())).Failing)

	vacuumed := func(turn Turn) bool { return turn.Chore == "vacuum" && turn.Table != "" }
	require.True(t, slices.ContainsFunc(servedOnce(t, other.lake).turns, vacuumed))
	require.Len(t, other.files(), 1)
}

func TestServiceRefusesBadOptions(t *testing.T) {
	lake := connect(t, Config{})
	refused(t, failure(lake.NewService(ServiceOptions{Poll: time.Microsecond})), ErrInvalidInput, "poll")
	refused(t, failure(lake.NewService(ServiceOptions{Lease: -time.Second})), ErrInvalidInput, "lease")
	refused(t, failure(lake.NewService(ServiceOptions{VacuumEvery: -time.Second})), ErrInvalidInput, "negative")
}
