package parquetio

import (
	"math"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/stretchr/testify/require"

	"lakeio/native/internal/columnar/columnartest"
)

func TestRangesOfRandomFiles(t *testing.T) {
	rng, budget := newRand(t), newBudget(t)
	for range 20 {
		fields := columnartest.Fields(rng, 1+rng.IntN(3), rng.IntN(4))
		rows := randomRows(rng, fields, oneOf(rng, 0, 1, 130, 1500))
		data, summary := write(t, fields, rows, WriterOptions{RowGroupBytes: oneOf(rng, 0, 500, 20_000), Scratch: rng.IntN(4) == 0})
		if len(rows) > 0 && rng.IntN(2) == 0 {
			data, summary = arrowWrite(t, fields, rows,
				parquet.WithPageIndexEnabled(rng.IntN(3) > 0),
				parquet.WithDataPageVersion(oneOf(rng, parquet.DataPageV1, parquet.DataPageV2)),
				parquet.WithDictionaryDefault(rng.IntN(2) == 0),
				parquet.WithDataPageSize(300),
				parquet.WithBatchSize(37),
				parquet.WithMaxRowGroupLength(700)), Summary{}
			_, rows = arrowRead(t, data)
		}
		f, err := open(budget, &memoryFile{data: data, remote: rng.IntN(2) == 0}, summary)
		require.NoError(t, err)
		for range 8 {
			from := rng.IntN(len(rows) + 1)
			to := from + rng.IntN(len(rows)-from+1)
			got, err := read(t, f, ReadOptions{Rows: &RowRange{int64(from), int64(to)}, BatchRows: oneOf(rng, 0, 13)})
			require.NoError(t, err)
			requireRows(t, rows[from:to], got)
		}
		got, err := read(t, f, ReadOptions{Rows: &RowRange{0, math.MaxInt64}})
		require.NoError(t, err)
		requireRows(t, rows, got)
	}
}

func TestARangeFetchesOnlyItsPagesAndObeysKeep(t *testing.T) {
	rng := newRand(t)
	fields, rows := numberedRows(6 * PageRows)
	data, summary := write(t, fields, rows, WriterOptions{RowGroupBytes: 1_000_000})
	for _, remote := range []bool{false, true} {
		file := &memoryFile{data: data, remote: remote}
		f, err := open(newBudget(t), file, summary)
		require.NoError(t, err)
		require.Len(t, f.GroupRows(), 2)
		for page := range 6 {
			from := page*PageRows + rng.IntN(PageRows-100)
			file.takeReads()
			got, err := read(t, f, ReadOptions{Columns: []int{1}, Rows: &RowRange{int64(from), int64(from + 100)}})
			require.NoError(t, err)
			requireRows(t, makeRows(100, func(i int) []any { return rows[from+i][1:2] }), got)
			_, size := file.takeReads()
			require.Less(t, size, int64(len(data)/5))
		}
		for range 10 {
			from := rng.IntN(len(rows))
			to, page := from+rng.IntN(len(rows)-from), rng.IntN(5)
			keep := between(int32(page*PageRows), int32((page+1)*PageRows))
			got, err := read(t, f, ReadOptions{Rows: &RowRange{int64(from), int64(to)}, Keep: keep})
			require.NoError(t, err)
			first := max(from, page*PageRows)
			requireRows(t, rows[first:max(first, min(to, (page+2)*PageRows))], got)
		}
	}
}
