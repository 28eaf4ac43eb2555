//go:build linux

package chaos

import (
	"context"
	"errors"
	"maps"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	lakeio "lakeio/native"
	"lakeio/native/internal/store"
	"lakeio/native/internal/store/storetest"
)

// A world is one lake with its processes, and what they have promised so far. The readers run in
// the test's process. Each is a consumer, so no error is excusable, not even an expired snapshot.
type world struct {
	t      *testing.T
	config lakeio.Config
	lake   *lakeio.Lake
	tables map[string]*lakeio.Table
	clock  stepClock

	writers    []*writer
	lastWriter int64
	services   []*service
	history    choreHistory
	lease      time.Duration

	mu           sync.Mutex
	acknowledged progress

	scanning sync.Mutex
	seen     progress // by the last scan

	followed       map[string]*follower
	scans, follows atomic.Int64
	stopReaders    func()
}

// A follower rebuilds a table from its changes.
type follower struct {
	position lakeio.SnapshotID
	rows     content
}

// newWorld creates the tables, with a commit of writer 0, so that any later time has a snapshot.
func newWorld(t *testing.T, config lakeio.Config) *world {
	config.Environment = storetest.Environment()
	lake, err := lakeio.Connect(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, lake.Close()) })
	w := &world{
		t: t, config: config, lake: lake, lease: 30 * time.Second, acknowledged: progress{0: 1},
		tables: map[string]*lakeio.Table{}, followed: map[string]*follower{},
	}
	for name, spec := range specs {
		w.tables[name], err = lake.CreateTable(t.Context(), name, rowSchema, spec)
		require.NoError(t, err)
		require.NoError(t, w.tables[name].SetConsumer(t.Context(), "reader", 0))
		require.NoError(t, w.tables[name].SetConsumer(t.Context(), "follower", 0))
		w.followed[name] = &follower{rows: content{}}
	}
	w.tables[bulkTable], err = lake.CreateTable(t.Context(), bulkTable, bulkSchema, lakeio.TableSpec{})
	require.NoError(t, err)
	require.NoError(t, writeCommit(t.Context(), lake, 0, 1, func(report) {}))
	return w
}

// run starts two writers, two services, a reader and a follower of changes.
func (w *world) run() {
	for range 2 {
		w.services = append(w.services, w.startService())
	}
	w.writers = []*writer{w.startWriter(), w.startWriter()}
	var readers sync.WaitGroup
	var stopped atomic.Bool
	repeat := func(rounds *atomic.Int64, round func(context.Context) error) {
		for ; !stopped.Load(); time.Sleep(150 * time.Millisecond) {
			if err := round(w.t.Context()); err != nil {
				if w.t.Context().Err() == nil {
					w.t.Error(err)
				}
				return
			}
			rounds.Add(1)
		}
	}
	readers.Go(func() { repeat(&w.follows, w.follow) })
	readers.Go(func() {
		repeat(&w.scans, func(ctx context.Context) error {
			_, err := w.scan(ctx)
			return err
		})
	})
	w.stopReaders = func() {
		stopped.Store(true)
		readers.Wait()
	}
	w.t.Cleanup(w.stopReaders)
}

func (w *world) acknowledge(writer, commit int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.acknowledged[writer] = commit
}

func (w *world) promised() progress {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.acknowledged)
}

// scan reads both tables as of one time. They must hold whole commits, among them all that were
// acknowledged or seen before.
func (w *world) scan(ctx context.Context) (progress, error) {
	w.scanning.Lock()
	defer w.scanning.Unlock()
	promised, now := w.promised(), lakeio.AsOf(time.Now())
	tables := map[string]content{}
	for name := range specs {
		tables[name] = content{}
		scan, err := w.tables[name].Scan(ctx, lakeio.ScanOptions{Version: now})
		if err != nil {
			return nil, err
		}
		if err := errors.Join(tables[name].add(ctx, scan), w.tables[name].SetConsumer(ctx, "reader", scan.Snapshot())); err != nil {
			return nil, err
		}
	}
	seen, err := wholeCommits(tables)
	if err != nil {
		return nil, err
	}
	err = errors.Join(seen.covers(promised, "acknowledged"), seen.covers(w.seen, "seen"))
	w.seen = seen
	return seen, err
}

func (w *world) audit() progress {
	w.t.Helper()
	seen, err := w.scan(w.t.Context())
	require.NoError(w.t, err)
	return seen
}

// follow applies the changes of each table's next few commits, and then the net change of the rest,
// so that it catches up however slow the machine is.
func (w *world) follow(ctx context.Context) error {
	const few = 4
	for name, f := range w.followed {
		table := w.tables[name]
		now, err := table.Describe(ctx)
		if err != nil {
			return err
		}
		if err := f.advance(ctx, name, table.Changes, min(f.position+few, now.Snapshot)); err != nil {
			return err
		}
		if err := f.advance(ctx, name, table.NetChanges, now.Snapshot); err != nil {
			return err
		}
		if err := table.SetConsumer(ctx, "follower", f.position); err != nil {
			return err
		}
	}
	return nil
}

type planChanges func(context.Context, lakeio.SnapshotID, lakeio.ScanOptions) (*lakeio.Scan, error)

// advance requires that the changes lead to whole commits.
func (f *follower) advance(ctx context.Context, table string, plan planChanges, through lakeio.SnapshotID) error {
	changes, err := plan(ctx, f.position, lakeio.ScanOptions{Version: lakeio.AtSnapshot(through)})
	if err != nil {
		return err
	}
	if err := f.rows.add(ctx, changes); err != nil {
		return err
	}
	f.position = through
	_, err = wholeCommits(map[string]content{table: f.rows})
	return err
}

// awaitProgress returns when the writers, the readers and the services have all done more.
func (w *world) awaitProgress() {
	w.t.Helper()
	before, scans, follows, jobs := w.promised(), w.scans.Load(), w.follows.Load(), w.history.compactions()
	for _, child := range w.writers {
		await(w.t, "commits of each kind", func() bool { return w.promised()[child.id] >= before[child.id]+3 })
	}
	await(w.t, "a scan", func() bool { return w.scans.Load() > scans+1 })
	await(w.t, "the follower", func() bool { return w.follows.Load() > follows+1 })
	await(w.t, "a compaction", func() bool { return w.history.compactions() > jobs })
}

// finish stops everything, and requires exactly the acknowledged commits in a clean lake.
func (w *world) finish() {
	t := w.t
	for _, child := range w.writers {
		child.stop(syscall.SIGTERM)
	}
	for _, s := range w.services {
		s.requireHealthy()
		s.stop(syscall.SIGTERM)
	}
	w.stopReaders()
	require.NoError(t, w.lake.WaitForUpkeep(t.Context()))
	promised := w.promised()
	require.Equal(t, promised, w.audit())
	require.NoError(t, w.follow(t.Context()))
	for name, f := range w.followed {
		require.True(t, maps.Equal(promised.content(name), f.rows), "the changes of %s do not lead to its rows", name)
	}
	w.check()
	strays := w.vacuum()
	require.Equal(t, promised, w.audit())
	w.check()
	var commits int64
	for _, last := range promised {
		commits += last
	}
	t.Logf("%d commits, %d scans, %d reads of changes and %d compactions by the services; vacuum found %d files",
		commits, w.scans.Load(), w.follows.Load(), w.history.compactions(), strays)
	require.Empty(t, w.history.errors())
}

// command prepares to run lakeio on the lake.
func (w *world) command(arguments ...string) *exec.Cmd {
	path, err := program()
	require.NoError(w.t, err)
	arguments = append(arguments, "--warehouse="+w.config.Warehouse, "--catalog="+w.config.Catalog)
	for name, value := range w.config.Options {
		arguments = append(arguments, "--option="+name+"="+value)
	}
	cmd := exec.Command(path, arguments...)
	cmd.Env = append(cmd.Environ(), "GORACE=atexit_sleep_ms=0")
	for name, value := range w.config.Environment {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

func (w *world) check() {
	output, err := w.command("check").CombinedOutput()
	require.NoError(w.t, err, "lakeio check: %s", output)
}

// vacuum expires and vacuums, and requires that the store then holds only the latest snapshots.
func (w *world) vacuum() (strays int) {
	t, ctx := w.t, w.t.Context()
	var live, stored []string
	for _, table := range w.tables {
		_, err := table.ExpireSnapshots(ctx, lakeio.ExpireOptions{})
		require.NoError(t, err)
		found, err := table.Vacuum(ctx, lakeio.VacuumOptions{OlderThan: new(time.Duration(0))})
		require.NoError(t, err)
		strays += len(found)
		files, err := table.Files(ctx, nil)
		require.NoError(t, err)
		for _, file := range files {
			live = append(live, file.Path)
		}
	}
	warehouse, err := store.Open(ctx, w.config.Warehouse, store.Config{Options: w.config.Options, Environment: w.config.Environment})
	require.NoError(t, err)
	defer warehouse.Close()
	require.NoError(t, warehouse.List(ctx, "tables", func(e store.Entry) error {
		stored = append(stored, warehouse.Location(e.Path))
		return nil
	}))
	slices.Sort(live)
	slices.Sort(stored)
	require.Equal(t, live, stored)
	return strays
}
