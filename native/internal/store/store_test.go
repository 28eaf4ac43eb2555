package store_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/errs"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/parallel"
	"lakeio/native/internal/store"
	"lakeio/native/internal/store/storetest"
)

const multipartSize = store.FirstPartSize + 12345

// open also checks, when the test ends, that the store gave all its memory back.
func open(t testing.TB, root string, c store.Config) store.Store {
	t.Helper()
	if c.Environment == nil {
		c.Environment = storetest.Environment()
	}
	if c.Budget == nil {
		c.Budget = offheap.NewBudget(512 << 20)
	}
	s, err := store.Open(t.Context(), root, c)
	require.NoError(t, err)
	t.Cleanup(func() {
		s.Close()
		require.Equal(t, c.Budget.Limit(), c.Budget.Free())
	})
	return s
}

func eachStore(t *testing.T, test func(t *testing.T, s store.Store)) {
	t.Run("local", func(t *testing.T) { test(t, open(t, filepath.Join(t.TempDir(), "new", "lake"), store.Config{})) })
	t.Run("s3", func(t *testing.T) {
		root, options := storetest.S3(t)
		test(t, open(t, root, store.Config{Options: options}))
	})
	t.Run("hdfs", func(t *testing.T) { test(t, sharedHDFS(t).open(t)) })
}

// noise returns the same bytes for the same arguments.
func noise(seed byte, size int) []byte {
	block := make([]byte, min(size, 100_003))
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(block)
	return bytes.Repeat(block, size/max(len(block), 1)+1)[:size]
}

func write(ctx context.Context, s store.Store, path string, data []byte) error {
	upload, err := s.Create(ctx, path)
	if err != nil {
		return err
	}
	defer upload.Abort()
	for piece := range slices.Chunk(data, 700_001) {
		if _, err := upload.Write(piece); err != nil {
			return err
		}
	}
	return upload.Finish()
}

func read(ctx context.Context, s store.Store, path string, size int64) ([]byte, error) {
	file, err := s.Open(ctx, path, size)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := make([]byte, file.Size())
	return data, file.ReadAt(ctx, data, 0)
}

func requireContent(t *testing.T, s store.Store, path string, want []byte) {
	t.Helper()
	got, err := read(t.Context(), s, path, -1)
	require.NoError(t, err)
	require.Zero(t, bytes.Compare(want, got), "%s: %d bytes written, %d read", path, len(want), len(got))
}

func requireError(t *testing.T, err error, class errs.Class, words ...string) {
	t.Helper()
	require.Error(t, err)
	require.Equal(t, class, errs.ClassOf(err), err.Error())
	for _, word := range words {
		require.ErrorContains(t, err, word)
	}
}

func list(t *testing.T, s store.Store, folder string) (paths []string) {
	t.Helper()
	require.NoError(t, s.List(t.Context(), folder, func(e store.Entry) error {
		paths = append(paths, e.Path)
		return nil
	}))
	slices.Sort(paths)
	return paths
}

func TestRoundTrip(t *testing.T) {
	eachStore(t, func(t *testing.T, s store.Store) {
		for i, size := range []int{0, 1, 100_000, store.FirstPartSize, store.FirstPartSize + 1, 2 * store.FirstPartSize} {
			data := noise(byte(i), size)
			require.NoError(t, write(t.Context(), s, "a/b/file", data)) // each replaces the last
			requireContent(t, s, "a/b/file", data)
		}
		require.Equal(t, []string{"a/b/file"}, list(t, s, ""))
	})
}

func TestConcurrentRanges(t *testing.T) {
	eachStore(t, func(t *testing.T, s store.Store) {
		data := noise(1, 5<<20)
		require.NoError(t, write(t.Context(), s, "file", data))
		file, err := s.Open(t.Context(), "file", int64(len(data)))
		require.NoError(t, err)
		defer file.Close()
		require.NoError(t, parallel.Each(24, 8, func(i int) error {
			from := i * 100_001
			got := make([]byte, min(len(data)-from, i*i*i*500))
			if err := file.ReadAt(t.Context(), got, int64(from)); err != nil || bytes.HasPrefix(data[from:], got) {
				return err
			}
			return fmt.Errorf("wrong bytes at %d", from)
		}))
	})
}

func TestNamesStayText(t *testing.T) {
	eachStore(t, func(t *testing.T, s store.Store) {
		names := []string{"d/a b", "d/a%20b", "d/a+b", "d/q?x=1#y", "d/żółć 日本/<&>'\"", "d/%", "d/tab\there"}
		for _, name := range names {
			require.NoError(t, write(t.Context(), s, name, []byte(name)))
		}
		for _, name := range names {
			requireContent(t, s, name, []byte(name))
			require.Equal(t, s.Location("")+"/"+name, s.Location(name))
		}
		require.ElementsMatch(t, names, list(t, s, "d"))
		require.NoError(t, s.DeleteAll(t.Context(), "d"))
		require.Empty(t, list(t, s, ""))
	})
}

func TestPathsStayInside(t *testing.T) {
	eachStore(t, func(t *testing.T, s store.Store) {
		for _, path := range []string{"", ".", "..", "../x", "a/../../x", "/x", "a//b", "a\x00"} {
			_, err := s.Open(t.Context(), path, -1)
			requireError(t, err, errs.InvalidInput)
			_, err = s.Create(t.Context(), path)
			requireError(t, err, errs.InvalidInput)
			requireError(t, s.PutNew(t.Context(), path, nil), errs.InvalidInput)
			requireError(t, s.Delete(t.Context(), path), errs.InvalidInput)
			requireError(t, s.DeleteAll(t.Context(), path), errs.InvalidInput)
		}
		requireError(t, s.List(t.Context(), "..", nil), errs.InvalidInput)
	})
}

func TestMissingAndShortFiles(t *testing.T) {
	eachStore(t, func(t *testing.T, s store.Store) {
		for _, size := range []int64{-1, 10} {
			_, err := read(t.Context(), s, "no/file", size)
			requireError(t, err, errs.NotFound, s.Location("no/file"))
		}
		require.NoError(t, write(t.Context(), s, "empty", nil))
		_, err := read(t.Context(), s, "empty", 10)
		requireError(t, err, errs.Corrupt)

		require.NoError(t, write(t.Context(), s, "file", noise(1, 100)))
		for _, size := range []int64{99, 101, 20 << 20} {
			_, err := read(t.Context(), s, "file", size)
			requireError(t, err, errs.Corrupt, "truncated")
		}
		file, err := s.Open(t.Context(), "file", -1)
		require.NoError(t, err)
		defer file.Close()
		for _, offset := range []int64{-1, 91, 1 << 62} {
			requireError(t, file.ReadAt(t.Context(), make([]byte, 10), offset), errs.Corrupt)
		}
	})
}

func TestUploadAppearsOnlyWhenFinished(t *testing.T) {
	eachStore(t, func(t *testing.T, s store.Store) {
		require.NoError(t, write(t.Context(), s, "file", []byte("old")))
		for _, size := range []int{10, multipartSize} {
			upload, err := s.Create(t.Context(), "file")
			require.NoError(t, err)
			_, err = upload.Write(noise(1, size))
			require.NoError(t, err)
			requireContent(t, s, "file", []byte("old"))
			upload.Abort()
			upload.Abort()
			requireError(t, upload.Finish(), errs.InvalidInput)
			_, err = upload.Write([]byte("late"))
			requireError(t, err, errs.InvalidInput)
		}
		requireContent(t, s, "file", []byte("old"))
		require.Equal(t, []string{"file"}, list(t, s, ""))
	})
}

func TestCancel(t *testing.T) {
	eachStore(t, func(t *testing.T, s store.Store) {
		require.NoError(t, write(t.Context(), s, "kept", []byte("x")))
		ctx, cancel := context.WithCancel(t.Context())
		file, err := s.Open(ctx, "kept", 1)
		require.NoError(t, err)
		defer file.Close()
		upload, err := s.Create(ctx, "file")
		require.NoError(t, err)
		_, err = upload.Write(noise(1, multipartSize))
		require.NoError(t, err)

		cancel()
		requireError(t, upload.Finish(), errs.Cancelled)
		requireError(t, file.ReadAt(ctx, make([]byte, 1), 0), errs.Cancelled)
		requireError(t, s.Delete(ctx, "kept"), errs.Cancelled)
		requireError(t, s.List(ctx, "", nil), errs.Cancelled)
		require.Equal(t, []string{"kept"}, list(t, s, ""))
	})
}

func TestPutNewHasOneWinner(t *testing.T) {
	eachStore(t, func(t *testing.T, s store.Store) {
		var winners, winner atomic.Int32
		require.NoError(t, parallel.Each(8, 8, func(i int) error {
			err := s.PutNew(t.Context(), "meta/id", []byte{byte(i)})
			if err == nil {
				winners.Add(1)
				winner.Store(int32(i))
			} else if errors.Is(err, errs.AlreadyExists) {
				return nil
			}
			return err
		}))
		require.EqualValues(t, 1, winners.Load())
		requireContent(t, s, "meta/id", []byte{byte(winner.Load())})
		require.Equal(t, []string{"meta/id"}, list(t, s, ""))
	})
}

func TestListAndDelete(t *testing.T) {
	eachStore(t, func(t *testing.T, s store.Store) {
		require.Empty(t, list(t, s, ""))
		for _, path := range []string{"t/a", "t/b/c", "t2/a", "top"} {
			require.NoError(t, s.PutNew(t.Context(), path, []byte(path)))
		}
		require.Equal(t, []string{"t/a", "t/b/c"}, list(t, s, "t"))
		require.Equal(t, []string{"t/b/c"}, list(t, s, "t/b/"))
		require.Empty(t, list(t, s, "top"))
		stop := errors.New("stop")
		require.ErrorIs(t, s.List(t.Context(), "", func(e store.Entry) error {
			require.Len(t, e.Path, int(e.Size))
			require.WithinDuration(t, time.Now(), e.Modified, time.Hour)
			return stop
		}), stop)

		for range 2 {
			require.NoError(t, s.DeleteAll(t.Context(), "t"))
			require.NoError(t, s.DeleteAll(t.Context(), "top"))
			require.NoError(t, s.Delete(t.Context(), "t2/a"))
		}
		require.Equal(t, []string{"top"}, list(t, s, ""))
	})
}

func TestFaultyFailsEachStepInTurn(t *testing.T) {
	s := storetest.NewFaulty(open(t, t.TempDir(), store.Config{}))
	job := func() error {
		if err := write(t.Context(), s, "file", []byte("data")); err != nil {
			return err
		}
		_, err := read(t.Context(), s, "file", -1)
		return errors.Join(err, s.Delete(t.Context(), "file"))
	}
	require.NoError(t, job())
	require.Equal(t, 6, s.Count())
	require.Equal(t, 2, s.Count(storetest.Read, storetest.Write))
	for n := 1; n <= 6; n++ {
		s.SetHook(storetest.FailAt(n))
		require.ErrorIs(t, job(), storetest.ErrInjected)
		if n < 6 {
			require.Empty(t, list(t, s.Store, ""))
		}
	}
	s.SetHook(storetest.FailAt(2, storetest.Finish))
	require.NoError(t, job())
	require.ErrorIs(t, job(), storetest.ErrInjected)
}
