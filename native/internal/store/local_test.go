package store_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/errs"
	"lakeio/native/internal/store"
)

func TestOpenCreatesNothing(t *testing.T) {
	root := filepath.Join(t.TempDir(), "lake")
	require.Equal(t, filepath.Join(root, "a"), open(t, "file://"+root, store.Config{}).Location("a"))
	require.NoDirExists(t, root)
}

func TestTemporaryNameStartsWithTheFinalOne(t *testing.T) {
	s := open(t, t.TempDir(), store.Config{})
	upload, err := s.Create(t.Context(), "t/data.parquet")
	require.NoError(t, err)
	defer upload.Abort()
	paths := list(t, s, "t")
	require.Len(t, paths, 1)
	require.Regexp(t, `^t/data\.parquet\..+\.tmp$`, paths[0])
}

func TestAPrivateFileStaysPrivateWhenItIsReplaced(t *testing.T) {
	s := open(t, t.TempDir(), store.Config{})
	require.NoError(t, os.WriteFile(s.Location("report"), nil, 0o600))
	require.NoError(t, write(t.Context(), s, "report", []byte("new")))
	info, err := os.Stat(s.Location("report"))
	require.NoError(t, err)
	require.EqualValues(t, 3, info.Size())
	require.EqualValues(t, 0o600, info.Mode().Perm())
}

func TestOnlyRegularFilesAreReadOrReplaced(t *testing.T) {
	s := open(t, t.TempDir(), store.Config{})
	require.NoError(t, os.Mkdir(s.Location("folder"), 0o700))
	require.NoError(t, syscall.Mkfifo(s.Location("pipe"), 0o600))
	for _, path := range []string{"folder", "pipe"} {
		_, err := s.Open(t.Context(), path, -1)
		requireError(t, err, errs.InvalidInput, "regular file")
		requireError(t, write(t.Context(), s, path, nil), errs.InvalidInput, "regular file")
	}
	requireError(t, write(t.Context(), s, "pipe/a", nil), errs.Storage, "is a file")
	requireError(t, write(t.Context(), s, strings.Repeat("n", 300), nil), errs.InvalidInput, "shorter")
}

func TestFileTruncatedWhileOpen(t *testing.T) {
	s := open(t, t.TempDir(), store.Config{})
	require.NoError(t, write(t.Context(), s, "file", noise(1, 100)))
	file, err := s.Open(t.Context(), "file", 100)
	require.NoError(t, err)
	defer file.Close()
	require.NoError(t, os.Truncate(s.Location("file"), 50))
	requireError(t, file.ReadAt(t.Context(), make([]byte, 100), 0), errs.Corrupt, "truncated")
}

// requireNoRoom expects a folder to take less than 2 MiB.
func requireNoRoom(t *testing.T, folder string, words ...string) {
	s := open(t, folder, store.Config{})
	require.NoError(t, write(t.Context(), s, "file", []byte("old")))
	requireError(t, write(t.Context(), s, "file", noise(1, 2<<20)), errs.Storage, words...)
	requireError(t, s.PutNew(t.Context(), "other", noise(1, 2<<20)), errs.Storage, words...)
	require.Equal(t, []string{"file"}, list(t, s, ""))
	requireContent(t, s, "file", []byte("old"))
}

// The limit binds a whole process, so the test runs itself again in a child.
func TestFileSizeLimit(t *testing.T) {
	const inChild = "LAKEIO_TEST_FILE_SIZE_LIMIT"
	if os.Getenv(inChild) != "" {
		require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: 1 << 20}))
		requireNoRoom(t, t.TempDir(), "file too large", "ulimit -f")
		return
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^TestFileSizeLimit$")
	child.Env = append(os.Environ(), inChild+"=1")
	output, err := child.CombinedOutput()
	require.NoError(t, err, string(output))
	require.Contains(t, string(output), "--- PASS: TestFileSizeLimit")
}
