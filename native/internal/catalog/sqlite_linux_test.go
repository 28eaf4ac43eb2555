package catalog

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"lakeio/native/internal/catalog/internal/testdb"
	"lakeio/native/internal/errs"
)

// The test does what a second SQLite in this process would: it asks for POSIX locks on the files,
// and closes them.
func TestSQLiteLocksHoldInsideTheProcess(t *testing.T) {
	l := newLake(t, testdb.SQLite(t))
	l.whileLocked(func() {
		for _, suffix := range []string{"", "-shm"} {
			file, err := os.OpenFile(l.location+suffix, os.O_RDWR, 0)
			require.NoError(t, err)
			err = unix.FcntlFlock(file.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK})
			require.ErrorIs(t, err, unix.EAGAIN, "catalog.db%s", suffix)
			require.NoError(t, file.Close())
		}
		require.Equal(t, "database is locked", python(t, l.location, "BEGIN IMMEDIATE"))
	})
	require.Equal(t, "[(1,)]", python(t, l.location, "SELECT count(*) FROM lakeio_files"))
	require.FileExists(t, l.location+"-wal")
}

// The rows fit in SQLite's cache, so it is the SQL COMMIT that runs out of room.
func TestAWriteThatFailsInTheCommitIsKnownToHaveFailed(t *testing.T) {
	l := newLake(t, testdb.SQLite(t))
	files := run("big")
	files[0].Statistics = make([]byte, 1<<20)
	staged := l.stage(files)
	l.inject(func(commit func() error) error {
		var limit unix.Rlimit
		require.NoError(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &limit))
		require.NoError(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 1 << 20, Max: limit.Max}))
		defer func() { require.NoError(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &limit)) }()
		return commit()
	})
	requireClass(t, failure(l.Commit(t.Context(), []StagedWrite{staged})), errs.Storage, "nothing was committed")
	require.Empty(t, l.files(Latest))
	require.Equal(t, SnapshotID(1), l.commit(staged)[0].ID)
}
