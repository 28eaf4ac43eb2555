package lakeio

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/parallel"
	"lakeio/native/internal/store/storetest"
)

func with(options opts, more ...string) opts {
	options = maps.Clone(options)
	for pair := range slices.Chunk(more, 2) {
		options[pair[0]] = pair[1]
	}
	return options
}

func TestOrderComesFromTheCommitAndSurvivesCompaction(t *testing.T) {
	f := keyed(t, counters, nil)
	first, second := f.stage(input(counters, row{1, 10}), WriteOptions{}), f.stage(input(counters, row{1, 20}), WriteOptions{})
	f.has()
	must(f.lake.Commit(t.Context(), second))
	must(f.lake.Commit(t.Context(), first))
	f.has("1 10")
	f.compactFully()
	f.has("1 10")
}

func TestACommitSpansTablesWholeOrNotAtAll(t *testing.T) {
	onBothCatalogs(t, func(t *testing.T, config Config) {
		ctx, lake := t.Context(), connect(t, config)
		orders := create(t, lake, counters, keyedBy(counters, with(summed, "write-mode", "copy-on-write")))
		lines := create(t, lake, counters, TableSpec{})
		orders.write(row{1, 1})
		order, lost := orders.stage(input(counters, row{1, 1}), WriteOptions{}), lines.stage(input(counters, row{1, 1}), WriteOptions{})
		require.NoError(t, lake.Abort(ctx, lost))
		refused(t, failure(lake.Commit(ctx, order, lost)), ErrConflict)
		orders.has("1 1")

		line := lines.stage(input(counters, row{1, 2}), WriteOptions{})
		snapshots := must(lake.Commit(ctx, order, line))
		require.Equal(t, snapshots[0].Time, snapshots[1].Time)
		require.Equal(t, snapshots, must(lake.Commit(ctx, order, line)))
		require.NoError(t, lake.Abort(ctx, order, line))
		orders.has("1 2")
		lines.has("1 2")
		require.Len(t, orders.files(), 1)
	})
}

func TestACommitWhoseReplyIsLostLandsOnce(t *testing.T) {
	onBothCatalogs(t, func(t *testing.T, config Config) {
		var losses atomic.Int32
		config.catalogOptions.AroundCommit = func(commit func() error) error {
			if err := commit(); err != nil || losses.Add(-1) < 0 {
				return err
			}
			return errors.New("the connection broke")
		}
		f := create(t, connect(t, config), counters, keyedBy(counters, with(summed, "write-only", "true")))
		staged := f.stage(input(counters, ones(9)...), WriteOptions{})
		losses.Store(1)
		must(f.lake.Commit(t.Context(), staged))

		staged = f.stage(input(counters, ones(9)...), WriteOptions{})
		losses.Store(1000)
		refused(t, failure(f.lake.Commit(t.Context(), staged)), ErrCommitUnknown)
		losses.Store(0)
		require.Equal(t, SnapshotID(2), must(f.lake.Commit(t.Context(), staged))[0].ID)
		f.has(allAt(9, 2)...)

		// This write registers its id before the replies are lost, and commits in one call.
		keyless := create(t, f.lake, counters, TableSpec{Options: opts{"write-only": "true"}})
		w := must(keyless.NewWriter(t.Context(), WriteOptions{}))
		require.NoError(t, w.WriteAll(t.Context(), input(counters, ones(9)...)))
		losses.Store(1000)
		refused(t, failure(w.Commit(t.Context())), ErrCommitUnknown)
		losses.Store(0)
		require.Equal(t, SnapshotID(1), must(w.Commit(t.Context())).ID)
		keyless.has(allAt(9, 1)...)
	})
}

// An operation is tried against a table of counters with keys 0 to 5, all at 2, in two runs.
type operation func(ctx context.Context, f *fixture) error

func writing(options WriteOptions, text string, rows ...row) operation {
	return func(ctx context.Context, f *fixture) error {
		return failure(f.Write(ctx, input(text, rows...), options))
	}
}

var operations = map[string]operation{
	"write":  writing(WriteOptions{}, counters, row{1, 5}, row{4, -2}, row{9, 2}),
	"evolve": writing(WriteOptions{EvolveSchema: true}, counters+", a string", row{2, 1, "x"}),
	"rival":  writing(WriteOptions{EvolveSchema: true}, counters+", b int32", row{2, 1, 7}),
	"delete": func(ctx context.Context, f *fixture) error {
		return failure(f.Delete(ctx, where("n <= 2 AND id != 0")))
	},
	"update": func(ctx context.Context, f *fixture) error {
		return failure(f.Update(ctx, input("n int64", row{40}), where("n <= 2 AND id > 0")))
	},
	"overwrite": func(ctx context.Context, f *fixture) error {
		return failure(f.Overwrite(ctx, input(counters, row{1, 1}, row{7, 1}), nil, WriteOptions{}))
	},
	"replace": func(ctx context.Context, f *fixture) error {
		return failure(f.Overwrite(ctx, input(counters, row{8, 3}), where("n >= 2 OR id = 1"), WriteOptions{}))
	},
	"compact": func(ctx context.Context, f *fixture) error {
		return failure(f.Compact(ctx, CompactOptions{Full: true}))
	},
	"rescale":  func(ctx context.Context, f *fixture) error { return failure(f.Rescale(ctx, 3)) },
	"rollback": func(ctx context.Context, f *fixture) error { return failure(f.Rollback(ctx, AtSnapshot(1))) },
}

var tableKinds = map[string]TableSpec{
	"keyed":         keyedBy(counters, with(summed, "bucket", "2", "write-only", "true")),
	"copy-on-write": keyedBy(counters, with(summed, "bucket", "2", "write-only", "true", "write-mode", "copy-on-write")),
	"keyless":       {Options: opts{"bucket-key": "id", "bucket": "2", "write-only": "true"}},
}

func seeded(t *testing.T, lake *Lake, spec TableSpec) *fixture {
	f := create(t, lake, counters, spec)
	f.write(ones(6)...)
	f.write(ones(6)...)
	return f
}

// Each operation is overtaken, when it has read the table and is writing its files, by each other.
func TestEveryPairOfOperationsRacesToTheResultOfTheirCommitOrder(t *testing.T) {
	names := slices.Sorted(maps.Keys(operations))
	for kind, spec := range tableKinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			ctx := t.Context()
			lake, faulty := connectFaulty(t, Config{})
			for _, slow := range names {
				for _, fast := range names {
					raced, serial := seeded(t, lake, spec), seeded(t, lake, spec)
					var started atomic.Bool
					var fastErr error
					faulty.SetHook(func(op storetest.Op, _ string) error {
						if op == storetest.Create && started.CompareAndSwap(false, true) {
							fastErr = operations[fast](ctx, raced)
						}
						return nil
					})
					require.NoError(t, operations[slow](ctx, raced), "%s overtaken by %s", slow, fast)
					faulty.SetHook(nil)
					if !started.Load() {
						continue // it writes no file
					}
					require.NoError(t, errors.Join(fastErr, operations[fast](ctx, serial), operations[slow](ctx, serial)))
					require.Equal(t, serial.rowsOf(ScanOptions{}), raced.rowsOf(ScanOptions{}), "%s overtaken by %s", slow, fast)
					require.Empty(t, must(raced.Vacuum(ctx, VacuumOptions{OlderThan: everything.OlderThan})), "%s overtaken by %s", slow, fast)
				}
			}
		})
	}
}

func TestAFaultAtEveryStorageStepCommitsNothingAndTheRetrySucceeds(t *testing.T) {
	for kind, spec := range tableKinds {
		for name, operate := range operations {
			t.Run(kind+"/"+name, func(t *testing.T) {
				ctx := t.Context()
				lake, faulty := connectFaulty(t, Config{})
				f, clean := seeded(t, lake, spec), seeded(t, lake, spec)
				before, files := f.rowsOf(ScanOptions{}), f.stored()
				for step := 1; ; step += 1 + step/8 {
					faulty.SetHook(storetest.FailAt(step, storetest.Open, storetest.Read, storetest.Create, storetest.Write, storetest.Finish))
					err := operate(ctx, f)
					faulty.SetHook(nil)
					if err == nil {
						break
					}
					require.ErrorIs(t, err, storetest.ErrInjected, "step %d", step)
					require.Equal(t, SnapshotID(2), f.last(), "step %d", step)
					require.Equal(t, files, f.stored(), "step %d", step)
					require.Equal(t, before, f.rowsOf(ScanOptions{}), "step %d", step)
				}
				require.NoError(t, operate(ctx, clean))
				require.Equal(t, clean.rowsOf(ScanOptions{}), f.rowsOf(ScanOptions{}))
			})
		}
	}
}

// busy adds 1 to every key, on several goroutines, until it is stopped. stop returns how often.
func busy(f *fixture, keys int) (stop func() int) {
	var commits atomic.Int64
	var stopped atomic.Bool
	task := parallel.Go(func() error {
		return parallel.Each(3, 3, func(int) error {
			for first := true; first || !stopped.Load(); first = false {
				f.write(ones(keys)...)
				commits.Add(1)
			}
			return nil
		})
	})
	return sync.OnceValue(func() int {
		stopped.Store(true)
		require.NoError(f.t, task.Wait())
		return int(commits.Load())
	})
}

func TestABusyStreamCannotStarveAnUpdate(t *testing.T) {
	onBothCatalogs(t, func(t *testing.T, config Config) {
		f := create(t, connect(t, config), counters, keyedBy(counters, with(summed, "bucket", "2")))
		f.write(ones(8)...)
		stop := busy(f, 8)
		defer stop()
		var updated Snapshot
		for range 3 {
			updated = must(f.Update(t.Context(), input("n int64", row{0}), where("n >= 0")))
			require.Equal(t, allAt(8, 0), f.rowsOf(at(updated.ID)))
		}
		stop()
		since := 0
		for _, s := range must(f.Snapshots(t.Context())) {
			if s.ID > updated.ID && s.Operation == "write" {
				since++
			}
		}
		f.has(allAt(8, since)...)
	})
}

func TestRescalesAndSchemaChangesWhileWritersRun(t *testing.T) {
	for _, mode := range []string{"merge-on-read", "copy-on-write"} {
		ctx := t.Context()
		f := keyed(t, counters, with(summed, "write-mode", mode))
		stop := busy(f, 30)
		defer stop()
		for i, buckets := range []int{7, 1, 3} {
			must(f.Rescale(ctx, buckets))
			extra := columns(fmt.Sprint("x", i, " string")).Field(0)
			require.NoError(t, f.Alter(ctx, AddColumn(extra)))
			must(f.Compact(ctx, CompactOptions{}))
			require.NoError(t, f.Alter(ctx, DropColumn(extra.Name)))
		}
		want := allAt(30, stop())
		f.has(want...)
		f.compactFully()
		f.has(want...)
		require.Len(t, f.files(), 3)
	}
}

func TestACompactionThatKeepsLosingHoldsBackNoUpsert(t *testing.T) {
	ctx := t.Context()
	lake, faulty := connectFaulty(t, Config{})
	f := seeded(t, lake, keyedBy(counters, with(summed, "bucket", "1", "write-only", "true")))
	rival := &fixture{must(connect(t, Config{Warehouse: lake.config.Warehouse}).Table(ctx, "t0")), t, counters}
	tries := 0
	faulty.SetHook(func(op storetest.Op, _ string) error {
		if op == storetest.Create {
			if tries++; tries <= triesWithoutGate {
				rival.compactFully()
			}
			rival.write(ones(6)...) // on the last try this would wait for ever at an ordinary gate
		}
		return nil
	})
	f.compactFully()
	require.Equal(t, triesWithoutGate+1, tries)
	f.has(allAt(6, 2+tries)...)
}

func TestCopyOnWriteLeavesOneRunInOneSnapshot(t *testing.T) {
	f := keyed(t, counters, with(summed, "write-mode", "copy-on-write"))
	require.Equal(t, SnapshotID(1), f.write(ones(20)...))
	require.Equal(t, SnapshotID(2), f.write(ones(20)...))
	f.forget(row{19})
	f.has(allAt(19, 2)...)
	aborted := f.stage(input(counters, ones(20)...), WriteOptions{})
	require.NoError(t, f.lake.Abort(t.Context(), aborted))
	refused(t, failure(f.lake.Commit(t.Context(), aborted)), ErrConflict, "given up")
	for _, file := range f.files() {
		require.Zero(t, file.Run)
	}
}

func TestACancelledOrFailedWriterCommitsNothing(t *testing.T) {
	f := create(t, connect(t, Config{}), counters, TableSpec{})
	w := must(f.NewWriter(t.Context(), WriteOptions{}))
	require.NoError(t, w.WriteAll(t.Context(), input(counters, ones(3)...)))
	refused(t, w.WriteAll(t.Context(), input("id int64, m int64")), ErrInvalidInput, `"m"`)
	refused(t, failure(w.Commit(t.Context())), ErrInvalidInput, `"m"`)

	w = must(f.NewWriter(t.Context(), WriteOptions{}))
	require.NoError(t, w.WriteAll(t.Context(), input(counters, ones(3)...)))
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	refused(t, failure(w.Commit(cancelled)), ErrCancelled)
	require.Zero(t, f.write())
	require.Empty(t, f.stored())
}

func TestASpillThatFailsNamesItsRemedy(t *testing.T) {
	lake := connect(t, Config{Access: Access{Options: opts{"memory-limit": "64 KiB", "spill-dir": "/dev/null/spill"}}})
	f := create(t, lake, counters, keyedBy(counters, nil))
	refused(t, failure(f.Write(t.Context(), input(counters, ones(5000)...), WriteOptions{})), ErrStorage, "spill-dir")
	require.Zero(t, f.last())
}
