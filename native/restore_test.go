package lakeio

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"lakeio/native/internal/catalog/catalogtest"
	"lakeio/native/internal/store"
	"lakeio/native/internal/store/storetest"
)

func (f *fixture) vacuumAll() []string {
	return must(f.Vacuum(f.t.Context(), VacuumOptions{OlderThan: new(time.Duration(0))}))
}

func TestAMoveKeepsEverythingEitherWay(t *testing.T) {
	ctx, postgres := t.Context(), catalogtest.Postgres(t)
	lake := connect(t, Config{})
	f := newTally(t, lake)
	f.write(row{1, 1})
	must(f.CreateTag(ctx, "it's \"π\"\n", nil))
	once := CommitOptions{Writes: []*Staged{f.stage(input(tally, row{1, 2}), WriteOptions{})}, ID: "job", Marks: []string{"mark"}}
	must(f.Commit(ctx, once))
	require.NoError(t, f.SetConsumer(ctx, "reader", 1))
	require.NoError(t, lake.CreateDatabase(ctx, "empty"))
	f.compactFully()
	staged := f.stage(input(tally, row{1, 4}), WriteOptions{})
	replayed := create(t, lake, tally, keyedBy(tally, opts{"changelog-producer": "input"}))
	replayed.change(row{"-D", 1, 1})
	newTally(t, lake)
	require.NoError(t, lake.DropTable(ctx, "t2"))
	rows := func(f *fixture) string {
		_, rows, _ := strings.Cut(unzipped(f.backUp().Location), "\n")
		return rows
	}
	want, config := rows(f), lake.config

	config.Catalog = postgres
	report := must(RestoreCatalog(ctx, config, RestoreOptions{}))
	require.True(t, report.Exact)
	require.Equal(t, filepath.Join(config.Warehouse, catalogFile), report.Retired)
	require.Equal(t, want, rows(f.reopened(config)))

	back := catalogtest.SQLite(t)
	require.True(t, must(MoveCatalog(ctx, config, back, MoveOptions{})).Exact)
	refused(t, failure(Connect(ctx, config)), ErrInvalidInput, "retired")
	config.Catalog = back
	f = f.reopened(config)
	require.Equal(t, want, rows(f))

	require.Equal(t, SnapshotID(2), must(f.Commit(ctx, once)).ID)
	require.Equal(t, SnapshotID(2), must(f.FindCommit(ctx, "mark")).ID)
	must(f.lake.Commit(ctx, staged))
	f.has("1 7")
	require.Equal(t, []string{"1 1"}, f.rowsOf(ScanOptions{Version: AtTag("it's \"π\"\n")}))
	require.Equal(t, []string{"1 1 -D 1"}, replayed.reopened(config).changesAfter(0))
	require.Empty(t, f.vacuumAll())
	f.checksClean()
}

func TestAMoveUnderWritersLosesNoCommit(t *testing.T) {
	onBothCatalogs(t, func(t *testing.T, config Config) {
		ctx := t.Context()
		f := newTally(t, connect(t, config))
		var acknowledged atomic.Int64
		var writers, started sync.WaitGroup
		for range 3 {
			started.Add(1)
			running := sync.OnceFunc(started.Done)
			writers.Go(func() {
				for {
					_, err := f.Write(ctx, input(tally, row{1, 1}), WriteOptions{})
					if running(); err != nil {
						assert.ErrorContains(t, err, "retired")
						return
					}
					acknowledged.Add(1)
				}
			})
		}
		started.Wait()
		config, moved := f.lake.config, catalogtest.SQLite(t)
		must(MoveCatalog(ctx, config, moved, MoveOptions{}))
		writers.Wait()
		refused(t, failure(f.Vacuum(ctx, VacuumOptions{})), ErrInvalidInput, "retired")
		refused(t, f.lake.DropTable(ctx, "t0"), ErrInvalidInput, "retired")

		config.Catalog = moved
		require.Equal(t, SnapshotID(acknowledged.Load()), f.reopened(config).last())
		f.reopened(config).checksClean()
	})
}

func TestRestoreSaysWhatIsLostAndKeepsItsFiles(t *testing.T) {
	onBothCatalogs(t, func(t *testing.T, config Config) {
		ctx, lake := t.Context(), connect(t, config)
		f := newTally(t, lake)
		f.write(row{1, 1})
		must(f.CreateTag(ctx, "kept", nil))
		f.write(row{1, 2})
		must(f.CreateTag(ctx, "dropped", nil))
		require.NoError(t, f.SetConsumer(ctx, "slow", 2))
		f.compactFully()
		f.write(row{1, 4})
		staged, aborted := f.stage(input(tally, row{1, 8}), WriteOptions{}), f.stage(input(tally, row{1, 64}), WriteOptions{})
		taken := f.backUp()

		require.NoError(t, lake.Abort(ctx, aborted))
		must(lake.Commit(ctx, staged))
		later := f.stage(input(tally, row{1, 16}), WriteOptions{})
		must(lake.Commit(ctx, later))
		require.NoError(t, f.DropTag(ctx, "dropped"))
		require.NoError(t, f.DropConsumer(ctx, "slow"))
		f.keepOnlyLatest()
		newer := newTally(t, lake)
		newer.write(row{1, 1})
		config = loseCatalog(t, lake)

		refused(t, failure(Connect(ctx, config)), ErrInvalidInput, "lakeio catalog restore")
		preview := must(RestoreCatalog(ctx, config, RestoreOptions{DryRun: true}))
		report := must(RestoreCatalog(ctx, config, RestoreOptions{}))
		require.Equal(t, preview.Tables, report.Tables)
		require.False(t, report.Exact)
		require.Equal(t, taken.Time, report.Time)
		table := report.Tables[0]
		require.Equal(t, RestoredTable{
			Name: "default.t0", Snapshot: 4, Time: table.Time, SoundSnapshot: 4, ExpiredSnapshots: SnapshotRanges{{2, 2}},
			DroppedTags: []string{"dropped"}, StrandedConsumers: []string{"slow"}, GivenUpWrites: 1,
			UnclaimedFiles: 2, UnclaimedBytes: table.UnclaimedBytes,
		}, table)
		require.Len(t, report.UnknownTables, 1)
		require.Equal(t, newer.folder.Store.Location(newer.folder.Root()), report.UnknownTables[0].Folder)

		f = f.reopened(config)
		f.has("1 7")
		f.checksClean()
		require.Equal(t, []string{"1 1"}, f.rowsOf(ScanOptions{Version: AtTag("kept")}))
		refused(t, failure(f.Changes(ctx, 2, ScanOptions{})), ErrSnapshotExpired)
		refused(t, failure(f.lake.Commit(ctx, later)), ErrConflict, "not registered")
		require.NoError(t, f.lake.Abort(ctx, later))
		refused(t, failure(f.lake.Commit(ctx, aborted)), ErrConflict, "given up")
		must(f.lake.Commit(ctx, staged))
		f.has("1 15")

		require.Empty(t, f.vacuumAll())
		require.Empty(t, must(f.lake.VacuumDropped(ctx, VacuumOptions{OlderThan: new(time.Duration(0))})))
		require.Len(t, must(f.Unclaimed(ctx)), 2)
		require.NoError(t, f.ReleaseUnclaimed(ctx))
		require.Len(t, f.vacuumAll(), 1)
		require.NoError(t, f.DropTag(ctx, "kept"))
		require.NoError(t, f.DropConsumer(ctx, "slow"))
		f.keepOnlyLatest()
		f.has("1 15")
		require.Equal(t, f.livePaths(), sorted(f.stored()))
	})
}

func TestRestoreLeavesATableThatLacksFilesFailing(t *testing.T) {
	ctx, lake := t.Context(), connect(t, Config{})
	f := newTally(t, lake)
	f.write(row{1, 1})
	must(f.CreateTag(ctx, "old", nil))
	f.write(row{1, 2})
	gone := f.files()[1].Path
	f.backUp()
	f.compactFully()
	f.keepOnlyLatest()

	config := loseCatalog(t, lake)
	table := must(RestoreCatalog(ctx, config, RestoreOptions{})).Tables[0]
	require.Equal(t, []string{gone}, table.MissingFiles)
	require.Equal(t, []int{2, 1, 1}, []int{int(table.Snapshot), int(table.SoundSnapshot), table.UnclaimedFiles})
	f = f.reopened(config)
	refused(t, failure(f.tryRows(ScanOptions{})), ErrCorrupt, gone)
	require.Len(t, f.damage(CheckOptions{Quick: true}), 1)
	must(f.Rollback(ctx, AtSnapshot(table.SoundSnapshot)))
	f.has("1 1")
	require.Empty(t, f.vacuumAll())
}

func TestRestoreForgetsAChangelogThatIsGone(t *testing.T) {
	ctx := t.Context()
	f := keyed(t, tally, opts{"changelog-producer": "lookup", "bucket": "1"})
	f.write(row{1, 1})
	require.NoError(t, f.lake.WaitForUpkeep(ctx))
	require.NoError(t, f.Alter(ctx, SetOptions(opts{"write-only": "true"})))
	f.backUp()
	f.write(row{2, 2})
	f.keepOnlyLatest()
	require.Len(t, f.stored(), 2)

	config := loseCatalog(t, f.lake)
	must(RestoreCatalog(ctx, config, RestoreOptions{}))
	f = f.reopened(config)
	f.checksClean()
	require.Equal(t, []string{"1 1 +I 1"}, f.changesAfter(0))
}

func TestRestoreRespectsACatalogThatStillExists(t *testing.T) {
	ctx, old := t.Context(), catalogtest.Postgres(t)
	f := newTally(t, connect(t, Config{Catalog: old}))
	f.write(row{1, 1})
	f.backUp()
	config := f.lake.config
	refused(t, failure(RestoreCatalog(ctx, config, RestoreOptions{Force: true})), ErrAlreadyExists, "not empty")
	f.write(row{1, 2})

	config.Catalog = catalogtest.SQLite(t)
	refused(t, failure(RestoreCatalog(ctx, config, RestoreOptions{})), ErrInvalidInput, "--replaces")
	refused(t, failure(RestoreCatalog(ctx, config, RestoreOptions{Replaces: old})), ErrConflict, "catalog move")
	stranger := "sqlite://" + connect(t, Config{}).catalog.Location()
	refused(t, failure(RestoreCatalog(ctx, config, RestoreOptions{Replaces: stranger})), ErrInvalidInput, "not the one")
	require.NoFileExists(t, strings.TrimPrefix(config.Catalog, "sqlite://"))
	f.write(row{1, 4})

	// The old catalog is not retired, but none that is connected to it may delete anything.
	require.Empty(t, must(RestoreCatalog(ctx, config, RestoreOptions{Force: true})).Retired)
	restored := f.reopened(config)
	restored.write(row{1, 8})
	f.compactFully()
	refused(t, failure(f.ExpireSnapshots(ctx, ExpireOptions{RetainLast: new(1), OlderThan: new(time.Duration(0))})), ErrInvalidInput, "another catalog")
	refused(t, failure(f.Vacuum(ctx, VacuumOptions{})), ErrInvalidInput, "another catalog")
	refused(t, failure(f.lake.BackupCatalog(ctx, BackupOptions{})), ErrInvalidInput, "another catalog")
	refused(t, f.lake.DropTable(ctx, "t0"), ErrInvalidInput, "another catalog")
	refused(t, failure(Connect(ctx, f.lake.config)), ErrInvalidInput, "another catalog")
	restored.has("1 9")
	restored.checksClean()
}

func TestARunningServiceLeavesALostCatalogEmpty(t *testing.T) {
	ctx := t.Context()
	f := newTally(t, connect(t, Config{Catalog: catalogtest.Postgres(t)}))
	f.write(row{1, 1})
	f.backUp()
	running := connect(t, f.lake.config)
	config := loseCatalog(t, f.lake)
	refused(t, running.catalog.PrepareService(ctx), ErrCorrupt) // as its heartbeat does on missing its tables
	must(RestoreCatalog(ctx, config, RestoreOptions{}))
	f.reopened(config).has("1 1")
}

func TestRestoringOneBackupTwiceFencesTheFirstCatalog(t *testing.T) {
	ctx := t.Context()
	f := newTally(t, connect(t, Config{}))
	f.write(row{1, 1})
	f.backUp()
	config := loseCatalog(t, f.lake)
	must(RestoreCatalog(ctx, config, RestoreOptions{}))
	refused(t, failure(RestoreCatalog(ctx, config, RestoreOptions{})), ErrAlreadyExists, "a restore has finished")

	first, away := f.reopened(config), t.TempDir()
	for _, name := range []string{catalogFile, catalogFile + "-wal", catalogFile + "-shm"} {
		require.NoError(t, os.Rename(filepath.Join(config.Warehouse, name), filepath.Join(away, name)))
	}
	must(RestoreCatalog(ctx, config, RestoreOptions{Force: true}))
	second := f.reopened(config)
	second.write(row{1, 2})
	_, err := first.Vacuum(ctx, VacuumOptions{})
	second.has("1 3")
	refused(t, err, ErrInvalidInput, "another catalog")
}

func TestRestoreTellsTheSchemasOfOneDatabaseApart(t *testing.T) {
	ctx, old := t.Context(), catalogtest.Postgres(t)
	f := newTally(t, connect(t, Config{Catalog: old}))
	f.write(row{1, 1})
	f.backUp()
	f.write(row{1, 2})
	must(catalogSQL(t, f.lake.config).Exec("CREATE SCHEMA other"))
	other := must(url.Parse(old))
	other.RawQuery = strings.TrimPrefix(other.RawQuery+"&search_path=other", "&")
	config := f.lake.config
	config.Catalog = other.String()

	refused(t, failure(RestoreCatalog(ctx, config, RestoreOptions{})), ErrInvalidInput, "may still be in use")
	must(MoveCatalog(ctx, f.lake.config, config.Catalog, MoveOptions{}))
	f.reopened(config).has("1 3")
}

func TestRestoreIntoACopyLeavesTheOriginalAlone(t *testing.T) {
	f := newTally(t, connect(t, Config{Catalog: catalogtest.SQLite(t)}))
	f.write(row{1, 1})
	f.backUp()
	config := Config{Warehouse: t.TempDir()}
	require.NoError(t, os.CopyFS(config.Warehouse, os.DirFS(f.lake.config.Warehouse)))
	require.NoError(t, os.Remove(filepath.Join(config.Warehouse, markerFile)))
	require.Empty(t, must(RestoreCatalog(t.Context(), config, RestoreOptions{})).Retired)
	f.reopened(config).has("1 1")
	f.write(row{1, 1})
}

func TestWarehousesThatShareACatalogMoveInTurn(t *testing.T) {
	ctx, old, moved := t.Context(), catalogtest.SQLite(t), catalogtest.SQLite(t)
	tables := []*fixture{newTally(t, connect(t, Config{Catalog: old})), newTally(t, connect(t, Config{Catalog: old}))}
	for _, f := range tables {
		f.write(row{1, 1})
	}
	for i, f := range tables {
		config := f.lake.config
		require.True(t, must(MoveCatalog(ctx, config, moved, MoveOptions{})).Tables[1-i].OtherWarehouse)
		config.Catalog = moved
		f.reopened(config).has("1 1")
	}
}

func TestAMoveSurvivesAFaultAtEveryStep(t *testing.T) {
	for step := 1; ; step++ {
		ctx := t.Context()
		f := newTally(t, connect(t, Config{}))
		f.write(row{1, 1})
		config, moved := f.lake.config, catalogtest.SQLite(t)
		failing := config
		failing.wrapStore = func(s store.Store) store.Store {
			faulty := storetest.NewFaulty(s)
			faulty.SetHook(storetest.FailAt(step))
			return faulty
		}
		_, err := MoveCatalog(ctx, failing, moved, MoveOptions{})
		if err == nil {
			require.Greater(t, step, 8)
			return
		}
		want := "1 1"
		if refused(t, err, ErrStorage); !strings.Contains(err.Error(), "run this again") {
			refused(t, failure(Connect(ctx, Config{Warehouse: config.Warehouse, Catalog: moved})), ErrInvalidInput, "another catalog")
			f.write(row{1, 1})
			want = "1 2"
		}
		must(MoveCatalog(ctx, config, moved, MoveOptions{}))
		config.Catalog = moved
		f.reopened(config).has(want)
	}
}
