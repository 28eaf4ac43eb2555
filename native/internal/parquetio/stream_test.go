package parquetio

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/stretchr/testify/require"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/schema"
)

// blobFile has rows of a number and of a kilobyte of one byte, stored without compression.
func blobFile(t *testing.T, rows, groupBytes int) (*memoryFile, Summary) {
	fields := []schema.Field{column("n", schema.Int32), column("blob", schema.Binary)}
	data, summary := write(t, fields, makeRows(rows, func(i int) []any { return []any{cell(int32(i)), blob(i)} }),
		WriterOptions{Codec: None, RowGroupBytes: groupBytes})
	return &memoryFile{data: data, remote: true}, summary
}

func blob(i int) string { return strings.Repeat(cell(int32(i)), 256) }

// drainBlobs checks every row of a blobFile, calls each after every batch and returns the rows.
func drainBlobs(t *testing.T, s columnar.Stream, each func(*columnar.Batch)) (rows int) {
	defer s.Close()
	for b, err := s.Next(); !errors.Is(err, io.EOF); b, err = s.Next() {
		require.NoError(t, err)
		for i := range b.Len {
			if string(b.Columns[1].Value(i)) != blob(rows+i) || columnar.Values[int32](b.Columns[0])[i] != int32(rows+i) {
				require.Failf(t, "wrong value", "row %d", rows+i)
			}
		}
		rows += b.Len
		each(b)
		b.Release()
	}
	return rows
}

func TestARemoteFileTakesOneRequestForEachGroup(t *testing.T) {
	file, summary := blobFile(t, 4000, 200_000)
	f, err := open(newBudget(t), file, summary)
	require.NoError(t, err)
	count, size := file.takeReads()
	require.Equal(t, []int64{1, summary.FooterBytes}, []int64{int64(count), size})
	require.Equal(t, 4000, drainBlobs(t, f.Read(t.Context(), ReadOptions{Columns: []int{0, 1}}), func(*columnar.Batch) {}))
	count, _ = file.takeReads()
	require.Len(t, f.groups, count)
}

func TestPrefetchKeepsToItsLimits(t *testing.T) {
	// Pages of 128 rows, two to a group of about 260 kB.
	file, summary := blobFile(t, 4096, 200_000)
	for name, c := range map[string]struct{ prefetch, free, groups int64 }{
		"its option":          {prefetch: 1_000_000, free: testLimit, groups: 4},
		"a short budget":      {free: 300_000, groups: 2},
		"an overdrawn budget": {free: -1, groups: 1},
	} {
		budget := newBudget(t)
		f, err := open(budget, file, summary)
		require.NoError(t, err)
		file.takeReads()
		budget.Charge(testLimit - c.free)
		f.Read(t.Context(), ReadOptions{Columns: []int{0, 1}, PrefetchBytes: c.prefetch}).Close()
		count, _ := file.takeReads()
		require.EqualValues(t, c.groups, count, name)
		require.Equal(t, 4096, drainBlobs(t, f.Read(t.Context(), ReadOptions{Columns: []int{0, 1}}), func(*columnar.Batch) {}))
		budget.Charge(c.free - testLimit)
	}
}

func TestAHugeGroupIsReadInWindows(t *testing.T) {
	const rows = 40_000
	fields := []schema.Field{column("n", schema.Int32), column("blob", schema.Binary)}
	data := arrowWrite(t, fields, makeRows(rows, func(i int) []any { return []any{cell(int32(i)), blob(i)} }),
		parquet.WithDictionaryDefault(false), parquet.WithBatchSize(100))
	for _, remote := range []bool{false, true} {
		budget, file := newBudget(t), &memoryFile{data: data, remote: remote}
		f, err := open(budget, file, Summary{})
		require.NoError(t, err)
		require.Len(t, f.groups, 1)
		s := f.Read(t.Context(), ReadOptions{Columns: []int{0, 1}, BatchRows: 500, PrefetchBytes: 1})
		require.Equal(t, rows, drainBlobs(t, s, func(*columnar.Batch) {
			require.Less(t, testLimit-budget.Free(), int64(4*maxWindowBytes))
		}))
		_, size := file.takeReads()
		require.Less(t, size, int64(len(data))*101/100)
	}
}

func TestNothingIsHeldBetweenAlignedBatches(t *testing.T) {
	file, summary := blobFile(t, 2*PageRows, 0)
	file.remote = false
	budget := newBudget(t)
	f, err := open(budget, file, summary)
	require.NoError(t, err)
	s := f.Read(t.Context(), ReadOptions{Columns: []int{0, 1}})
	defer s.Close()
	b, err := s.Next()
	require.NoError(t, err)
	require.Equal(t, PageRows, b.Len)
	require.Less(t, testLimit-budget.Free(), int64(b.Size(0, b.Len))*101/100, "the page is the column")
	b.Release()
	require.EqualValues(t, testLimit, budget.Free())
}

// One column's pieces end early here, while a nested one has decoded the whole window.
func TestRowsThatAreWiderThanExpected(t *testing.T) {
	fields, rows := numberedRows(300)
	fields[3].Type = &schema.Type{Kind: schema.Map, Fields: []schema.Field{column("key", schema.Int32), column("value", schema.String)}}
	wide := strings.Repeat("w", 60_000)
	for i, row := range rows {
		row[1], row[3] = wide, []any{[]any{cell(int32(i)), "value"}, []any{cell(int32(-1)), nil}}[:i%3]
	}
	data, _ := write(t, fields, rows, WriterOptions{})
	f, err := open(newBudget(t), &memoryFile{data: data}, Summary{})
	require.NoError(t, err)
	f.groups[0].chunks[1].size = 0
	s := f.Read(t.Context(), ReadOptions{Columns: allColumns(f)})
	b, err := s.Next()
	require.NoError(t, err)
	require.Less(t, b.Size(0, b.Len), batchBytes/2)
	b.Release()
	s.Close()
	got, err := read(t, f, ReadOptions{})
	require.NoError(t, err)
	requireRows(t, rows, got)
}

func TestCloseWaitsForRequests(t *testing.T) {
	file, summary := blobFile(t, 1000, 200_000)
	f, err := open(newBudget(t), file, summary)
	require.NoError(t, err)
	file.takeReads()
	var ended atomic.Int64
	file.before = func(ctx context.Context, _ span) error {
		<-ctx.Done()
		time.Sleep(10 * time.Millisecond)
		ended.Add(1)
		return nil // and the file still writes to the buffer
	}
	s := f.Read(t.Context(), ReadOptions{Columns: []int{0, 1}})
	s.Close()
	require.Len(t, f.groups, int(ended.Load()))
	s.Close()
	_, err = s.Next()
	require.ErrorIs(t, err, errs.InvalidInput)
}

func TestFailuresKeepTheirClass(t *testing.T) {
	file, summary := blobFile(t, 1000, 200_000)
	for _, file.remote = range []bool{false, true} {
		file.before = nil
		f, err := open(newBudget(t), file, summary)
		require.NoError(t, err)
		file.before = func(_ context.Context, at span) error {
			if at.to > file.Size()/2 {
				return errs.New(errs.Storage, "the disk failed")
			}
			return nil
		}
		_, err = read(t, f, ReadOptions{})
		require.Equal(t, errs.Storage, errs.ClassOf(err))
		require.ErrorContains(t, err, "test.parquet")

		ctx, cancel := context.WithCancel(t.Context())
		s := f.Read(ctx, ReadOptions{Columns: []int{1}})
		cancel()
		_, err = s.Next()
		require.Equal(t, errs.Cancelled, errs.ClassOf(err))
		s.Close()
	}
}

func TestAFooterLargerThanTheFirstGuess(t *testing.T) {
	fields, rows := numberedRows(300)
	data, summary := write(t, fields, rows, WriterOptions{RowGroupBytes: 1})
	require.Greater(t, summary.FooterBytes, int64(tailBytes))
	got, err := readBytes(t, newBudget(t), data, Summary{}, ReadOptions{})
	require.NoError(t, err)
	requireRows(t, rows, got)
}
