package catalog

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/catalog/internal/testdb"
	"lakeio/native/internal/errs"
)

// python runs a statement in Python's SQLite, which waits for no lock, and returns its rows or its
// error.
func python(t *testing.T, path, statement string) string {
	const script = `
import sqlite3, sys
db = sqlite3.connect(sys.argv[1], timeout=0, isolation_level=None)
try:
    print(db.execute(sys.argv[2]).fetchall())
except sqlite3.OperationalError as error:
    print(error)
db.close()
`
	output, err := exec.CommandContext(t.Context(), "python3", "-c", script, path, statement).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return strings.TrimSpace(string(output))
}

func TestSQLitePathsStayText(t *testing.T) {
	for _, name := range []string{"a b.db", "a?mode=memory", "a#b", "100%", "%41", "größe", ":memory:", "file:a"} {
		path := filepath.Join(t.TempDir(), "new folder?", name)
		id := open(t, "sqlite://"+path, Options{}).ID()
		require.FileExists(t, path)

		t.Chdir(filepath.Dir(path))
		relative, err := OpenFile(t.Context(), name, Options{})
		require.NoError(t, err)
		require.Equal(t, id, relative.ID())
		require.NoError(t, relative.Close())
	}
}

func TestBadLocationsAreRefused(t *testing.T) {
	for _, uri := range []string{"", "catalog.db", "sqlite://relative.db", "sqlite:///a\x00b", "mysql://u:hunter2@127.0.0.1/d"} {
		_, err := Open(t.Context(), uri, Options{})
		requireClass(t, err, errs.InvalidInput)
		require.NotContains(t, err.Error(), "hunter2")
	}
	folder := t.TempDir()
	requireClass(t, failure(OpenFile(t.Context(), folder, Options{})), errs.Storage, folder)
}

func TestSQLiteIsDurableExceptInALazyTransaction(t *testing.T) {
	l := newLake(t, testdb.SQLite(t))
	ctx := t.Context()
	var journal string
	require.NoError(t, l.db.QueryRowContext(ctx, "PRAGMA journal_mode").Scan(&journal))
	require.Equal(t, "wal", journal)
	synchronous := func(m mode, outcome error) (level int) {
		err := l.locking(ctx, m, func(tx *transaction) error {
			must(tx.one(ctx, "PRAGMA synchronous", nil, &level))
			return outcome
		})
		require.Equal(t, outcome, err)
		return level
	}
	const normal, full = 1, 2
	for _, outcome := range []error{nil, errLost, nil} {
		require.Equal(t, full, synchronous(l.durably(), nil))
		require.Equal(t, normal, synchronous(l.lazily(), outcome))
	}
	require.Equal(t, full, synchronous(l.durably(), nil))
}

func TestRegisteringALazyWriteAgainReachesTheLog(t *testing.T) {
	l := newLake(t, testdb.SQLite(t))
	require.NoError(t, l.RegisterWriteLazily(t.Context(), l.table, "w"))
	before := must(os.Stat(l.location + "-wal")).Size()
	require.NoError(t, l.RegisterWrite(t.Context(), l.table, "w"))
	require.Greater(t, must(os.Stat(l.location+"-wal")).Size(), before)
}

func TestSQLiteWritersDoWithoutAQueueThatTheyCannotOpen(t *testing.T) {
	uri := testdb.SQLite(t)
	queue := strings.TrimPrefix(uri, "sqlite://") + sqliteDialect.queueSuffix
	require.NoError(t, os.Symlink(filepath.Join("missing", "folder"), queue))
	l, other := newLake(t, uri), open(t, uri, Options{})
	l.whileLocked(func() {
		requireWaits(t, func(ctx context.Context) error { return other.RegisterWriteLazily(ctx, l.table, "w") })
	})
	require.NoError(t, other.RegisterWrite(t.Context(), l.table, "w"))
}

func TestAFileThatIsNoCatalogIsRefusedAndLeftAlone(t *testing.T) {
	l := newLake(t, testdb.SQLite(t))
	require.NoError(t, l.Close())
	whole, err := os.ReadFile(l.location)
	require.NoError(t, err)
	foreignPath := filepath.Join(t.TempDir(), "foreign.db")
	python(t, foreignPath, "CREATE TABLE recipes (name)")
	foreign, err := os.ReadFile(foreignPath)
	require.NoError(t, err)

	const page = 4096
	for name, content := range map[string][]byte{
		"text":        []byte("id,name\n1,one\n"),
		"foreign":     foreign,
		"truncated":   whole[:len(whole)/2],
		"overwritten": append(bytes.Clone(whole[:page]), bytes.Repeat([]byte{0xff}, len(whole)-page)...),
	} {
		path := filepath.Join(t.TempDir(), name)
		require.NoError(t, os.WriteFile(path, content, 0o600))
		requireClass(t, failure(OpenFile(t.Context(), path, Options{})), errs.Corrupt, path)
		after, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, content, after)
	}
}

func TestAFullDatabaseCommitsNothing(t *testing.T) {
	l := newLake(t, testdb.SQLite(t))
	files := run("big")
	files[0].Statistics = make([]byte, 1<<20)
	staged := l.stage(files)
	// The limit gives the error of a full disk. It holds for the pool's one connection.
	l.sql("PRAGMA max_page_count = 50")
	requireClass(t, failure(l.Commit(t.Context(), []StagedWrite{staged})), errs.Storage, "disk is full")
	require.Empty(t, l.files(Latest))
	l.sql("PRAGMA max_page_count = 100000")
	require.Equal(t, SnapshotID(1), l.commit(staged)[0].ID)
}

func TestASecondSQLiteSharesTheFile(t *testing.T) {
	l := newLake(t, testdb.SQLite(t))
	l.commitEach("a")
	require.Equal(t, "[('a',)]", python(t, l.location, "SELECT path FROM lakeio_files"))
	require.FileExists(t, l.location+"-wal")
	l.whileLocked(func() { require.Equal(t, "database is locked", python(t, l.location, "BEGIN IMMEDIATE")) })

	require.Equal(t, "[]", python(t, l.location, "INSERT INTO lakeio_databases VALUES ('python')"))
	require.NoError(t, l.DropDatabase(t.Context(), "python"))
	require.Equal(t, "[('ok',)]", python(t, l.location, "PRAGMA integrity_check"))
}
