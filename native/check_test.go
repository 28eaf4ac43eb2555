package lakeio

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/catalog/catalogtest"
	"lakeio/native/internal/columnar"
	"lakeio/native/internal/datafile"
	"lakeio/native/internal/store/storetest"
)

// catalogSQL opens a lake's catalog as a plain database.
func catalogSQL(t testing.TB, config Config) *sql.DB {
	driver, name := "pgx", config.Catalog
	if !strings.HasPrefix(name, "postgres") {
		driver, name = "sqlite", strings.TrimPrefix(name, "sqlite://")
	}
	if name == "" {
		name = filepath.Join(config.Warehouse, catalogFile)
	}
	db := must(sql.Open(driver, name))
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func (f *fixture) damage(options CheckOptions) []Damage {
	return must(f.Check(f.t.Context(), options)).Damage
}

func (f *fixture) checksClean() {
	f.t.Helper()
	require.Empty(f.t, f.damage(CheckOptions{}))
	require.Empty(f.t, f.damage(CheckOptions{Quick: true}))
}

func (f *fixture) keepOnlyLatest() {
	must(f.ExpireSnapshots(f.t.Context(), ExpireOptions{RetainLast: new(1), OlderThan: new(time.Duration(0))}))
}

// threeCommits has one file for each, and the second has a tombstone.
func threeCommits(t *testing.T, config Config) *fixture {
	f := create(t, connect(t, config), "id int64, day int32, name string, price money, score double", TableSpec{
		PrimaryKey: []string{"id", "day"}, PartitionBy: []string{"day"}, Options: opts{"bucket": "1", "write-only": "true"},
	})
	f.write(row{1, 7, "a", "1.50", 1.5}, row{2, 7, nil, "2.50", "NaN"})
	must(f.Write(t.Context(), input("id int64, day int32", row{1, 7}), WriteOptions{Change: Forget}))
	f.write(row{3, 7, "c", "3.50", 3.5}, row{4, 7, "d", "4.50", 4.5}, row{5, 7, "e", nil, nil})
	return f
}

func TestCheckFindsWrongRowsInTheCatalog(t *testing.T) {
	const ofThird = " WHERE added_snapshot = 3"
	for _, c := range []struct {
		sql, kind, cause string
		quick            bool
	}{
		{"UPDATE lakeio_files SET file_bytes = 9" + ofThird, "size", "was written with 9", true},
		{"UPDATE lakeio_files SET footer_crc = 9" + ofThird, "checksum", "footer", true},
		{"UPDATE lakeio_files SET row_count = 9" + ofThird + "; UPDATE lakeio_snapshots SET added_rows = 9 WHERE id = 3", "row-count", "counts 9", true},
		{"UPDATE lakeio_files SET buckets = 64, bucket = 63" + ofThird, "placement", "file is in bucket 63", false},
		{"UPDATE lakeio_files SET bucket = 5" + ofThird, "catalog", "bucket 5 of 1", true},
		{"UPDATE lakeio_files SET partition_value = min_key, partition_key = min_key" + ofThird, "placement", "another partition", false},
		{"UPDATE lakeio_files SET partition_key = min_key" + ofThird, "catalog", "indexed under another partition", true},
		{"UPDATE lakeio_files SET partitioning_id = 4" + ofThird, "catalog", "partitioning 4", false},
		{"UPDATE lakeio_files SET max_key = min_key" + ofThird, "statistics", "keys outside the range", false},
		{"UPDATE lakeio_files SET min_key = max_key" + ofThird, "statistics", "keys outside the range", false},
		{"UPDATE lakeio_files SET flags = 0", "statistics", "kinds 0100", false},
		{"UPDATE lakeio_files SET statistics = (SELECT statistics FROM lakeio_files WHERE added_snapshot = 1)" + ofThird, "statistics", `"id" outside`, false},
		{"UPDATE lakeio_files SET definition_version = 8" + ofThird, "catalog", "definition 8", true},
		{"DELETE FROM lakeio_files" + ofThird, "catalog", "snapshot 3 does not have the files", true},
		{"UPDATE lakeio_files SET removed_snapshot = 3 WHERE added_snapshot = 1", "catalog", "snapshot 3 does not lack", true},
		{"UPDATE lakeio_snapshots SET changelog_files = 1 WHERE id = 2", "catalog", "changelog files", true},
		{"UPDATE lakeio_snapshots SET definition_version = 8 WHERE id = 2", "catalog", "definition 8, which is missing", true},
		{"DELETE FROM lakeio_snapshots WHERE id = 2", "catalog", "snapshot 2 is missing", true},
		{"INSERT INTO lakeio_tags SELECT id, 'eod', 9, 0 FROM lakeio_tables", "catalog", `the tag "eod"`, true},
		{"UPDATE lakeio_tables SET last_snapshot = 2", "catalog", "never committed", true},
	} {
		t.Run(c.cause, func(t *testing.T) {
			t.Parallel()
			f := threeCommits(t, Config{})
			must(catalogSQL(t, f.lake.config).Exec(c.sql))
			damage := f.damage(CheckOptions{})
			require.Len(t, damage, 1)
			require.Equal(t, c.kind, damage[0].Kind)
			require.Contains(t, damage[0].Cause, c.cause)
			require.Equal(t, c.quick, len(f.damage(CheckOptions{Quick: true})) == 1)
		})
	}
}

func TestCheckComparesEachTypeWithItsStatistics(t *testing.T) {
	for kind, values := range map[string][2]any{
		"bool": {false, true}, "int8": {-1, 1}, "float": {-1.5, 2}, "double": {3, -3}, "string": {"a", "b"}, "money": {"1.00", "-1.00"},
		"date": {"2020-01-01", "2020-01-02"}, "int64": {nil, 1},
	} {
		f := create(t, connect(t, Config{}), "v "+kind, TableSpec{})
		f.write(row{values[0]})
		f.write(row{values[1]})
		f.checksClean()
		must(catalogSQL(t, f.lake.config).Exec("UPDATE lakeio_files SET statistics = (SELECT statistics FROM lakeio_files WHERE added_snapshot = 1)"))
		damage := f.damage(CheckOptions{})
		require.Len(t, damage, 1, kind)
		require.Equal(t, "statistics", damage[0].Kind)
	}
}

func TestCheckNamesEachDamagedFile(t *testing.T) {
	onBothCatalogs(t, func(t *testing.T, config Config) {
		f := threeCommits(t, config)
		old := f.files()
		must(f.Rollback(t.Context(), AtSnapshot(2)))
		f.write(row{9, 7, "z", nil, nil})
		f.checksClean()
		newest := f.files()[2].Path
		require.NoError(t, os.Truncate(old[2].Path, 10))
		require.NoError(t, os.Remove(newest))

		var done, total int64
		report := must(f.Check(t.Context(), CheckOptions{Progress: func(d, t int64) { done, total = d, t }}))
		require.Equal(t, []int64{4, report.Bytes, report.Bytes}, []int64{report.Files, done, total})
		require.Len(t, report.Damage, 2)
		found := map[string]Damage{}
		for _, d := range report.Damage {
			found[d.Path] = d
		}
		require.Equal(t, "size 3", fmt.Sprint(found[old[2].Path].Kind, " ", found[old[2].Path].Snapshots))
		require.Contains(t, found[old[2].Path].Remedy, "expire")
		require.Equal(t, "missing 5", fmt.Sprint(found[newest].Kind, " ", found[newest].Snapshots))
		require.Contains(t, found[newest].Remedy, "roll back to snapshot 4")

		must(f.Rollback(t.Context(), AtSnapshot(4)))
		f.keepOnlyLatest()
		f.checksClean()
	})
}

func TestCheckCoversEveryByte(t *testing.T) {
	f := keyed(t, "id int64, name string", opts{"bucket": "1"})
	f.write(row{1, "a"}, row{2, nil})
	path := f.files()[0].Path
	sound := must(os.ReadFile(path))
	file := must(os.OpenFile(path, os.O_WRONLY, 0))
	defer file.Close()
	// The footer has one checksum, so a few of its bytes stand for all.
	footer := must(f.lake.catalog.Files(t.Context(), f.id(), 1)).Files[0].FooterBytes
	for at := range sound {
		if at > len(sound)-int(footer) && at%50 != 0 {
			continue
		}
		must(file.WriteAt([]byte{sound[at] ^ 0x10}, int64(at)))
		damage := f.damage(CheckOptions{})
		require.Len(t, damage, 1, "byte %d of %d", at, len(sound))
		require.Equal(t, "checksum", damage[0].Kind)
		must(file.WriteAt(sound[at:at+1], int64(at)))
	}
	f.checksClean()
}

func TestCheckFindsADamagedChangelog(t *testing.T) {
	f := keyed(t, "id int64, v int64", opts{"bucket": "1", "changelog-producer": "input"})
	f.change(row{"+I", 1, 1}, row{"-D", 2, 2})
	f.checksClean()
	files, _, err := f.lake.catalog.Changelog(t.Context(), f.id(), 1)
	require.NoError(t, err)
	require.NoError(t, os.Remove(f.folder.Store.Location(f.folder.Path(files[0].Path))))
	damage := f.damage(CheckOptions{Quick: true})
	require.Len(t, damage, 1)
	require.Contains(t, damage[0].Remedy, "only the changes")
}

// plantRun commits one run with a file for each list of keys, as they are.
func (f *fixture) plantRun(files ...[]int) {
	ctx := f.t.Context()
	def := must(f.load(ctx)).def
	output := f.folder.NewOutput(ctx, func(ctx context.Context, id catalog.WriteID) error {
		return f.lake.catalog.RegisterWrite(ctx, f.id(), id)
	})
	var run []catalog.File
	for _, keys := range files {
		var rows []row
		for _, key := range keys {
			rows = append(rows, row{key})
		}
		arena := f.folder.Budget.NewArena()
		batch := must(columnar.FromArrow(arena, record(columns("id int64!"), rows...), def.Stored))
		run = append(run, must(output.WriteRun(datafile.LayoutOf(def.Table), catalog.File{Buckets: 1}, columnar.Of(batch)))...)
	}
	require.NoError(f.t, output.Seal())
	must(f.lake.catalog.Commit(ctx, []catalog.StagedWrite{
		{Table: f.id(), Write: output.ID, DefinitionVersion: def.version, Runs: [][]catalog.File{run}},
	}))
}

func TestCheckFindsRowsOutOfOrder(t *testing.T) {
	for cause, files := range map[string][][]int{
		"row 3 has a smaller key": {{1, 3, 2, 4}},
		"row 2 repeats the key":   {{1, 1}},
		"do not follow":           {{1, 2}, {3, 5}, {5, 6}},
	} {
		f := keyed(t, "id int64", opts{"bucket": "1"})
		f.plantRun([]int{1, 2}, []int{3})
		f.checksClean()
		f.plantRun(files...)
		damage := f.damage(CheckOptions{})
		require.Len(t, damage, 1, cause)
		require.Equal(t, "order", damage[0].Kind)
		require.Contains(t, damage[0].Cause, cause)
	}
}

func TestCheckTellsAFailingStoreFromDamage(t *testing.T) {
	lake, faulty := connectFaulty(t, Config{})
	f := create(t, lake, "id int64", TableSpec{})
	f.write(row{1})
	f.write(row{2})
	files := f.files()
	require.NoError(t, os.Remove(files[1].Path))

	faulty.SetHook(func(_ storetest.Op, path string) error {
		if strings.HasSuffix(files[0].Path, path) {
			return storetest.ErrInjected
		}
		return nil
	})
	report, err := f.Check(t.Context(), CheckOptions{})
	refused(t, err, ErrStorage, "incomplete")
	require.Len(t, report.Damage, 1)
	require.Equal(t, files[1].Path, report.Damage[0].Path)

	faulty.SetHook(func(storetest.Op, string) error { return storetest.ErrInjected })
	report, err = f.Check(t.Context(), CheckOptions{})
	refused(t, err, ErrStorage, "cannot be reached")
	require.Empty(t, report.Damage)

	faulty.SetHook(nil)
	require.NoError(t, os.Remove(lake.store.Location(markerFile)))
	report, err = f.Check(t.Context(), CheckOptions{})
	refused(t, err, ErrStorage, "cannot be reached")
	require.Empty(t, report.Damage)
}

func TestCheckPassesOverFilesThatExpireUnderIt(t *testing.T) {
	lake, faulty := connectFaulty(t, Config{})
	f := create(t, lake, "id int64", keyedBy("id", opts{"write-only": "true"}))
	f.write(row{1}, row{2}, row{3})
	f.write(row{1}, row{2}, row{3})
	other := &fixture{must(connect(t, Config{Warehouse: lake.config.Warehouse}).Table(t.Context(), "t0")), t, f.columns}
	before := f.stored()
	replaceAll := sync.OnceFunc(func() {
		must(other.Rescale(t.Context(), 3))
		other.keepOnlyLatest()
	})
	faulty.SetHook(func(storetest.Op, string) error { replaceAll(); return nil })
	require.Empty(t, f.damage(CheckOptions{}))
	require.NoFileExists(t, before[0])
}

func TestCheckBesideOtherWork(t *testing.T) {
	onBothCatalogs(t, func(t *testing.T, config Config) {
		f := create(t, connect(t, config), "id int64, v int64", keyedBy("id", opts{
			"changelog-producer": "lookup", "snapshot.num-retained.min": "1", "snapshot.num-retained.max": "2",
		}))
		finished := make(chan struct{})
		go func() {
			defer close(finished)
			for i := range 12 {
				f.write(row{i, i}, row{i + 1, i}, row{0, i})
				if i%4 == 3 {
					_, err := f.Rescale(t.Context(), 1+i%3)
					assert.NoError(t, err)
				}
			}
		}()
		defer func() { <-finished }()
		for running := true; running; {
			select {
			case <-finished:
				running = false
			default:
			}
			f.checksClean()
		}
	})
}

func TestCheckListsALongHistoryInPages(t *testing.T) {
	ctx, f := t.Context(), keyed(t, "id int64", nil)
	history := catalogtest.History{Commits: 5, FilesPerCommit: 700, Template: catalog.File{Buckets: 4}}
	require.NoError(t, catalogtest.LoadHistory(ctx, f.lake.catalog, f.id(), history))
	first := must(f.lake.catalog.Inventory(ctx, f.id(), 0, 4))
	second := must(f.lake.catalog.Inventory(ctx, f.id(), first.Through, 4))
	require.Equal(t, []int{3, 2100, 4, 700}, []int{int(first.Through), len(first.Files), int(second.Through), len(second.Files)})
}
