package lakeio

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/catalog/catalogtest"
	"lakeio/native/internal/store/storetest"
)

const tally = "id int64, n int64"

// newTally creates a table in which every commit shows: it sums, and nothing compacts it unasked.
func newTally(t *testing.T, lake *Lake) *fixture {
	return create(t, lake, tally, keyedBy(tally, opts{
		"merge-engine": "aggregation", "fields.n.aggregate-function": "sum", "bucket": "1", "write-only": "true",
	}))
}

func (f *fixture) backUp() Backup { return must(f.lake.BackupCatalog(f.t.Context(), BackupOptions{})) }

// reopened is the same table through a new connection.
func (f *fixture) reopened(config Config) *fixture {
	lake := connect(f.t, config)
	return &fixture{lake.table(f.id()), f.t, f.columns}
}

// loseCatalog closes a lake, and destroys its catalog.
func loseCatalog(t *testing.T, lake *Lake) Config {
	location := lake.catalog.Location()
	require.NoError(t, lake.Close())
	if filepath.IsAbs(location) {
		require.NoError(t, os.Remove(location))
	} else {
		must(catalogSQL(t, lake.config).Exec("DROP SCHEMA public CASCADE; CREATE SCHEMA public"))
	}
	return lake.config
}

func unzipped(path string) string {
	return string(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(path))))))))
}

func zipped(text string) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	must(w.Write([]byte(text)))
	must(0, w.Close())
	return out.Bytes()
}

func TestBackupsBesideWritersAreConsistent(t *testing.T) {
	onBothCatalogs(t, func(t *testing.T, config Config) {
		ctx, lake := t.Context(), connect(t, config)
		a, b := newTally(t, lake), newTally(t, lake)
		finished := make(chan struct{})
		go func() {
			defer close(finished)
			for range 10 {
				must(lake.Commit(ctx, a.stage(input(tally, row{1, 1}), WriteOptions{}), b.stage(input(tally, row{1, 1}), WriteOptions{})))
			}
		}()
		var backups []Backup
		for range 5 {
			backups = append(backups, a.backUp())
		}
		<-finished
		config = loseCatalog(t, lake)
		for i, taken := range backups {
			config.Catalog = fmt.Sprintf("sqlite://%s/%d.db", t.TempDir(), i)
			report := must(RestoreCatalog(ctx, config, RestoreOptions{From: taken.Location, Force: true}))
			require.Equal(t, report.Tables[0].Snapshot, report.Tables[1].Snapshot)
			restored := b.reopened(config)
			restored.checksClean()
			if n := report.Tables[1].Snapshot; n > 0 {
				restored.has(fmt.Sprint("1 ", n))
			}
		}
	})
}

func TestBackupsArePrunedAndSkipped(t *testing.T) {
	ctx, folder := t.Context(), t.TempDir()
	lake, neighbour := connect(t, Config{}), connect(t, Config{})
	others := must(neighbour.BackupCatalog(ctx, BackupOptions{To: folder}))
	var taken []Backup
	for range 3 {
		taken = append(taken, must(lake.BackupCatalog(ctx, BackupOptions{To: folder})))
	}
	abandoned := filepath.Join(folder, "2001"+filepath.Base(taken[0].Location)[4:]+".x.tmp")
	require.NoError(t, os.WriteFile(abandoned, nil, 0o600))

	skipped := must(lake.BackupCatalog(ctx, BackupOptions{To: folder, Every: time.Hour, Keep: 1}))
	require.Equal(t, Backup{Location: taken[2].Location, Time: taken[2].Time, Skipped: true}, skipped)
	last := must(lake.BackupCatalog(ctx, BackupOptions{To: folder, Every: time.Nanosecond, Keep: 2}))
	require.ElementsMatch(t, []string{others.Location, taken[2].Location, last.Location}, must(filepath.Glob(folder+"/*")))
	require.Equal(t, must(os.Stat(last.Location)).Size(), last.Bytes)

	refused(t, failure(lake.BackupCatalog(ctx, BackupOptions{To: last.Location})), ErrAlreadyExists)
	refused(t, failure(lake.BackupCatalog(ctx, BackupOptions{To: folder + "/new.gz", Keep: 1})), ErrInvalidInput, "folder")
}

func TestAFailedBackupLeavesNothing(t *testing.T) {
	lake, faulty := connectFaulty(t, Config{})
	f := newTally(t, lake)
	f.write(row{1, 1})
	for _, op := range []storetest.Op{storetest.Create, storetest.Write, storetest.Finish} {
		faulty.SetHook(storetest.FailAt(1, op))
		refused(t, failure(lake.BackupCatalog(t.Context(), BackupOptions{Hold: true})), ErrStorage)
		require.Empty(t, must(filepath.Glob(lake.store.Location(backupFolder)+"/*")))
		require.Empty(t, must(f.Tags(t.Context())))
	}
}

func TestAHoldKeepsABackupRestorable(t *testing.T) {
	ctx, lake := t.Context(), connect(t, Config{})
	f := newTally(t, lake)
	require.Empty(t, f.backUp().AtRisk)
	require.NoError(t, f.Alter(ctx, SetOptions(opts{"snapshot.num-retained.max": "10"})))
	require.Equal(t, []string{"default.t0"}, f.backUp().AtRisk)
	for range 2 {
		f.write(row{1, 1})
		require.Empty(t, must(lake.BackupCatalog(ctx, BackupOptions{Hold: true})).AtRisk)
		require.Len(t, must(f.Tags(ctx)), 1)
	}
	f.write(row{1, 1})
	f.compactFully()
	f.keepOnlyLatest()

	config := loseCatalog(t, lake)
	require.Empty(t, must(RestoreCatalog(ctx, config, RestoreOptions{})).Tables[0].MissingFiles)
	f.reopened(config).has("1 2")
}

func TestABadBackupRestoresNothing(t *testing.T) {
	ctx, lake := t.Context(), connect(t, Config{})
	f := newTally(t, lake)
	f.write(row{1, 1})
	path := f.backUp().Location
	sound, text := must(os.ReadFile(path)), unzipped(path)
	foreign := must(os.ReadFile(newTally(t, connect(t, Config{})).backUp().Location))
	config := loseCatalog(t, lake)

	withoutTrailer, _, _ := strings.Cut(text, `{"tables"`)
	flipped := bytes.Clone(sound)
	flipped[len(flipped)/2] ^= 1
	for _, c := range []struct {
		content []byte
		class   Class
		words   string
	}{
		{nil, ErrCorrupt, "not a backup"},
		{[]byte("id,n\n1,2\n"), ErrCorrupt, "not a backup"},
		{zipped("id,n\n"), ErrCorrupt, "no header"},
		{flipped, ErrCorrupt, "damaged"},
		{sound[:len(sound)-1], ErrCorrupt, "damaged"},
		{zipped(withoutTrailer), ErrCorrupt, "cut off"},
		{zipped(text + text), ErrCorrupt, "after its end"},
		{zipped(strings.Replace(text, `"t0"`, `"t1"`, 1)), ErrCorrupt, "checksum"},
		{zipped(strings.Replace(text, `"lakeio_writes"`, `"x; DROP TABLE y"`, 1)), ErrCorrupt, "no catalog has a table"},
		{zipped(strings.Replace(text, `"version":1`, `"version":2`, 1)), ErrInvalidInput, "upgrade"},
		{foreign, ErrInvalidInput, "not that warehouse"},
	} {
		require.NoError(t, os.WriteFile(path, c.content, 0o600))
		refused(t, failure(RestoreCatalog(ctx, config, RestoreOptions{})), c.class, c.words)
		require.NoFileExists(t, filepath.Join(config.Warehouse, catalogFile))
	}
	require.NoError(t, os.WriteFile(path, sound, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(config.Warehouse, catalogFile+"-wal"), nil, 0o600))
	refused(t, failure(RestoreCatalog(ctx, config, RestoreOptions{})), ErrAlreadyExists, "-wal")
	require.NoError(t, os.Remove(path))
	refused(t, failure(RestoreCatalog(ctx, config, RestoreOptions{})), ErrNotFound, "no backup")
}

func TestBackupAndRestoreOnS3(t *testing.T) {
	root, options := storetest.S3(t)
	ctx, access := t.Context(), Access{Options: options, Environment: storetest.Environment()}
	config := Config{Warehouse: root + "/lake", Catalog: catalogtest.Postgres(t), Access: access}
	f := newTally(t, connect(t, config))
	f.write(row{1, 1})
	local := must(f.lake.BackupCatalog(ctx, BackupOptions{To: t.TempDir()}))
	require.NotContains(t, unzipped(local.Location), options["s3.secret-access-key"])
	require.NotContains(t, unzipped(local.Location), "@")
	must(f.lake.BackupCatalog(ctx, BackupOptions{To: root + "/elsewhere/", Keep: 1}))
	f.write(row{1, 1})

	loseCatalog(t, f.lake)
	report := must(RestoreCatalog(ctx, config, RestoreOptions{From: root + "/elsewhere/"}))
	require.Equal(t, 1, report.Tables[0].UnclaimedFiles)
	f = f.reopened(config)
	f.has("1 1")
	f.checksClean()
	must(MoveCatalog(ctx, config, catalogtest.SQLite(t), MoveOptions{}))
}

// testdata/format-1.catalog.jsonl.gz is a backup of version 1 of the lake in testdata/format-1. It must
// never be written again: every later release has to restore it as it is.
func TestABackupOfVersion1Restores(t *testing.T) {
	onBothCatalogs(t, func(t *testing.T, config Config) {
		ctx := t.Context()
		config.Warehouse = t.TempDir()
		require.NoError(t, os.CopyFS(config.Warehouse, os.DirFS("testdata/format-1")))
		require.NoError(t, os.Remove(filepath.Join(config.Warehouse, catalogFile)))
		report := must(RestoreCatalog(ctx, config, RestoreOptions{From: "testdata/format-1.catalog.jsonl.gz"}))
		require.Len(t, report.Tables, 3)
		lake := connect(t, config)
		open := func(name string) *fixture { return &fixture{Table: must(lake.Table(ctx, name)), t: t} }
		for _, table := range report.Tables {
			open(table.Name).checksClean()
		}
		open("shop.sums").has("eu 1 200 a ∅", "eu 2 1 fresh ∅", "eu 3 -4 ∅ ∅", "us 5 9 set true")
		require.Len(t, open("shop.sums").rowsOf(ScanOptions{Version: AtTag("first")}), 3)
		require.Equal(t, []string{"1 a +I 1", "1 a -U 2", "1 b +U 2"}, open("shop.replayed").changesAfter(0))
	})
}
