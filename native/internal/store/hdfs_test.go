package store_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/errs"
	"lakeio/native/internal/store"
)

func TestHDFSFilesFollowTheConfiguration(t *testing.T) {
	c := sharedHDFS(t)
	s := c.open(t, "dfs.replication", "2", "dfs.blocksize", "1m", "fs.permissions.umask-mode", "027")
	data := noise(1, 2<<20+777)
	require.NoError(t, write(t.Context(), s, "d/file", data))
	require.Equal(t, "alice 640 2 1048576\n", c.do(t, "fs", "-stat", "%u %a %r %o", s.Location("d/file")))
	require.Equal(t, "alice 750\n", c.do(t, "fs", "-stat", "%u %a", s.Location("d")))
	c.requireReadable(t, s, "d/file", data)

	// Ranges that go back into an earlier block are where a reused reader would err.
	file, err := s.Open(t.Context(), "d/file", -1)
	require.NoError(t, err)
	for _, offset := range []int{1 << 20, 5000, 1<<20 - 500, len(data) - 1000} {
		got := make([]byte, 1000)
		require.NoError(t, file.ReadAt(t.Context(), got, int64(offset)))
		require.Equal(t, data[offset:][:1000], got)
	}

	byDefault := strings.Replace(s.Location(""), "hdfs://mini/", "hdfs:///", 1)
	same := open(t, byDefault, store.Config{Environment: c.environment})
	require.Equal(t, s.Location(""), same.Location(""))
	requireContent(t, same, "d/file", data)

	bob := open(t, byDefault, store.Config{Environment: c.environment, Options: map[string]string{"hdfs.user": "bob"}})
	_, err = read(t.Context(), bob, "d/file", -1)
	requireError(t, err, errs.Storage, "permission denied", `"bob"`, "hdfs.user")
	requireError(t, write(t.Context(), bob, "new", nil), errs.Storage, "permission denied")
	requireError(t, bob.Delete(t.Context(), "d/file"), errs.Storage, "permission denied")
}

func TestHDFSErasureCodingIsRefused(t *testing.T) {
	c := sharedHDFS(t)
	s := c.open(t)
	require.NoError(t, write(t.Context(), s, "before", []byte("replicated")))
	c.do(t, "erasure-code", s.Location(""))
	c.do(t, "fs", "-cp", s.Location("before"), s.Location("striped"))
	for _, size := range []int64{-1, 10} {
		_, err := read(t.Context(), s, "striped", size)
		requireError(t, err, errs.Storage, s.Location("striped"), "erasure-coded (XOR-2-1-1024k)")
	}
	requireError(t, write(t.Context(), s, "d/new", []byte("x")), errs.Storage, "XOR-2-1-1024k", "-setPolicy -replicate")
	requireError(t, s.PutNew(t.Context(), "new", []byte("x")), errs.Storage, "XOR-2-1-1024k")
	require.Equal(t, []string{"before", "striped"}, list(t, s, ""))
	requireContent(t, s, "before", []byte("replicated"))

	c.do(t, "replicate", s.Location(""))
	require.NoError(t, write(t.Context(), s, "d/new", []byte("x")))
	c.requireReadable(t, s, "d/new", []byte("x"))
}

func TestHDFSRefusalsNameTheRemedy(t *testing.T) {
	c := sharedHDFS(t)
	s := c.open(t)
	require.NoError(t, write(t.Context(), s, "d/file", []byte("x")))
	requireError(t, write(t.Context(), s, "10:30", nil), errs.InvalidInput, "colon")
	requireError(t, write(t.Context(), s, strings.Repeat("n", 300), nil), errs.InvalidInput, "another name")
	requireError(t, write(t.Context(), s, "d", nil), errs.InvalidInput, "is a folder")
	requireError(t, write(t.Context(), s, "d/file/below", nil), errs.Storage, "in the way")
	_, err := read(t.Context(), s, "d", -1)
	requireError(t, err, errs.InvalidInput, "is a folder")
	c.do(t, "quota", s.Location(""), "1000")
	requireError(t, write(t.Context(), s, "big", []byte("x")), errs.Storage, "raise the quota")
	require.Equal(t, []string{"d/file"}, list(t, s, ""))
}

func TestHDFSFileReplacedDuringARead(t *testing.T) {
	s := sharedHDFS(t).open(t)
	require.NoError(t, write(t.Context(), s, "file", []byte("old")))
	file, err := s.Open(t.Context(), "file", -1)
	require.NoError(t, err)
	require.NoError(t, write(t.Context(), s, "file", []byte("new")))
	requireError(t, file.ReadAt(t.Context(), make([]byte, 3), 0), errs.Storage, "replaced")
}

func TestHDFSPutNewFinishesTheWorkOfADeadWriter(t *testing.T) {
	s := sharedHDFS(t).open(t)
	require.NoError(t, write(t.Context(), s, "id.claim.tmp/TOKEN", []byte("first")))
	requireError(t, s.PutNew(t.Context(), "id", []byte("second")), errs.AlreadyExists)
	requireContent(t, s, "id", []byte("first"))
	require.Equal(t, []string{"id"}, list(t, s, ""))
}

func TestHDFSDamagedReplicas(t *testing.T) {
	c := sharedHDFS(t)
	s := c.open(t)
	data := noise(77, 4321)
	require.NoError(t, write(t.Context(), s, "file", data))
	var replicas []string
	require.NoError(t, filepath.WalkDir(c.folder, func(path string, entry fs.DirEntry, _ error) error {
		if info, _ := os.Stat(path); info != nil && info.Size() == int64(len(data)) && strings.HasPrefix(entry.Name(), "blk_") {
			if stored, _ := os.ReadFile(path); bytes.Equal(stored, data) {
				replicas = append(replicas, path)
			}
		}
		return nil
	}))
	require.Len(t, replicas, 3)
	for _, replica := range replicas {
		requireContent(t, s, "file", data)
		require.NoError(t, os.WriteFile(replica, noise(78, len(data)), 0o600))
	}
	_, err := read(t.Context(), s, "file", -1)
	requireError(t, err, errs.Corrupt, "checksum", "fsck")
}
