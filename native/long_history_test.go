package lakeio

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/catalog/catalogtest"
)

const (
	historyColumns   = "part int64, id int64"
	filesPerCommit   = 10
	filesInPartition = 100 // in every history, so that planning a partition is the same work
)

// A longHistory is a table whose old files exist only in the catalog.
type longHistory struct {
	*Table
	partitions, turn int
}

func newLongHistory(b *testing.B, uri string, commits int) *longHistory {
	ctx, lake := b.Context(), connect(b, Config{Catalog: uri})
	// Upkeep would read the files, and expire the history.
	spec := TableSpec{PartitionBy: []string{"part"}, Options: opts{"write-only": "true"}}
	table, err := lake.CreateTable(ctx, "t", columns(historyColumns), spec)
	require.NoError(b, err)
	h := &longHistory{Table: table, partitions: commits * filesPerCommit / filesInPartition}

	// A real file in another table is the model of those that are loaded.
	sample, err := lake.CreateTable(ctx, "sample", columns(historyColumns), spec)
	require.NoError(b, err)
	_, err = sample.Write(ctx, input(historyColumns, row{0, 0}), WriteOptions{})
	require.NoError(b, err)
	listing, err := lake.catalog.Files(ctx, sample.id(), catalog.Latest)
	require.NoError(b, err)
	template := listing.Files[0]
	template.Statistics = nil // they would say that every partition is the sample's

	load := catalogtest.History{Commits: commits, FilesPerCommit: filesPerCommit, Template: template}
	for part := range h.partitions {
		// An encoded integer ends in its big-endian bytes.
		value := slices.Clone(template.Partition)
		value[len(value)-2], value[len(value)-1] = byte(part>>8), byte(part)
		load.Partitions = append(load.Partitions, value)
	}
	require.NoError(b, catalogtest.LoadHistory(ctx, lake.catalog, table.id(), load))
	return h
}

func (h *longHistory) commit(b *testing.B) time.Duration {
	rows := make([]row, 100)
	for i := range rows {
		rows[i] = row{-1, i}
	}
	batch := input(historyColumns, rows...)
	began := time.Now()
	_, err := h.Write(b.Context(), batch, WriteOptions{})
	took := time.Since(began)
	require.NoError(b, err)
	return took
}

// plan takes another partition each time, so that a large history does not stay in a cache.
func (h *longHistory) plan(b *testing.B) time.Duration {
	h.turn += 37
	filter, err := ParseFilter(fmt.Sprint("part = ", h.turn%h.partitions))
	require.NoError(b, err)
	began := time.Now()
	scan, err := h.Scan(b.Context(), ScanOptions{Selection: Selection{Filter: filter}})
	require.NoError(b, err)
	_, err = scan.Splits()
	took := time.Since(began)
	require.NoError(b, err)

	rows, err := scan.Count(b.Context())
	require.NoError(b, err)
	require.EqualValues(b, filesInPartition, rows)
	return took
}

// BenchmarkLongHistory compares a table of 1,000 live files in 100 commits with one of a million in
// 100,000, or in LAKEIO_BENCH_COMMITS. They take turns, so that other work slows both alike.
func BenchmarkLongHistory(b *testing.B) {
	commits, err := strconv.Atoi(os.Getenv("LAKEIO_BENCH_COMMITS"))
	if err != nil {
		commits = 100_000
	}
	run := func(b *testing.B, uri func(testing.TB) string) {
		histories := []*longHistory{newLongHistory(b, uri(b), 100), newLongHistory(b, uri(b), commits)}
		compare := func(name string, step func(*longHistory, *testing.B) time.Duration) {
			b.Run(name, func(b *testing.B) {
				var times [2][]time.Duration
				for b.Loop() {
					for i, h := range histories {
						times[i] = append(times[i], step(h, b))
					}
				}
				for i, unit := range []string{"ns/small", "ns/large"} {
					slices.Sort(times[i])
					b.ReportMetric(float64(times[i][len(times[i])/2]), unit)
				}
			})
		}
		compare("commit", (*longHistory).commit)
		compare("plan", (*longHistory).plan)
	}
	b.Run("SQLite", func(b *testing.B) { run(b, catalogtest.SQLite) })
	b.Run("PostgreSQL", func(b *testing.B) { run(b, catalogtest.Postgres) })
}
