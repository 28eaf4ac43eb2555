package catalog_test

import (
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/catalog/catalogtest"
)

// filesPerPartition is the same in every history, so that listing one is the same work.
const filesPerPartition = 100

var template = catalog.File{
	Buckets: 4, Rows: 100, Bytes: 5000, FooterBytes: 700,
	MinKey: make([]byte, 16), MaxKey: make([]byte, 16), Statistics: make([]byte, 100),
}

type history struct {
	*catalog.Catalog
	table      catalog.TableID
	partitions [][]byte
	turn       int
}

func loadHistory(t testing.TB, uri string, commits int) *history {
	c, err := catalog.Open(t.Context(), uri, catalog.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, c.Close()) })
	table, err := c.CreateTable(t.Context(), catalog.Name{Database: "shop", Table: "orders"}, []byte("{}"), template.Buckets)
	require.NoError(t, err)
	h := &history{Catalog: c, table: table.ID}
	for i := range commits * 10 / filesPerPartition {
		h.partitions = append(h.partitions, fmt.Appendf(nil, "%06d", i))
	}
	require.NoError(t, catalogtest.LoadHistory(t.Context(), c, table.ID, catalogtest.History{
		Commits: commits, FilesPerCommit: 10, Partitions: h.partitions, Template: template,
	}))
	if !strings.HasPrefix(uri, "sqlite:") {
		db, err := sql.Open("pgx", uri)
		require.NoError(t, err)
		defer db.Close()
		_, err = db.ExecContext(t.Context(), "ANALYZE") // Autovacuum would, within a minute.
		require.NoError(t, err)
	}
	return h
}

func (h *history) commit(t testing.TB) catalog.Snapshot {
	write := catalog.StagedWrite{Table: h.table, Write: catalog.NewWriteID(), DefinitionVersion: 1}
	for bucket := range template.Buckets {
		file := template
		file.Path, file.Partition, file.Bucket = fmt.Sprintf("%s-%d.parquet", write.Write, bucket), []byte("new"), bucket
		write.Runs = append(write.Runs, []catalog.File{file})
	}
	require.NoError(t, h.RegisterWriteLazily(t.Context(), h.table, write.Write))
	snapshots, err := h.Commit(t.Context(), []catalog.StagedWrite{write})
	require.NoError(t, err)
	return snapshots[0]
}

// list takes another partition each time, so that a large history does not fit SQLite's cache.
func (h *history) list(t testing.TB, snapshot catalog.SnapshotID) {
	h.turn += 37
	exact := []catalog.Partition{{Value: h.partitions[h.turn%len(h.partitions)]}}
	listing, err := h.FilesIn(t.Context(), h.table, snapshot, catalog.Selector{Exact: exact})
	require.NoError(t, err)
	require.Len(t, listing.Files, filesPerPartition)
}

func onEachDatabase[T interface {
	testing.TB
	Run(string, func(T)) bool
}](t T, run func(T, func(testing.TB) string)) {
	t.Run("sqlite", func(t T) { run(t, catalogtest.SQLite) })
	t.Run("postgres", func(t T) { run(t, catalogtest.Postgres) })
}

func TestALoadedHistoryGoesOnLikeAnyOther(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, uri func(testing.TB) string) {
		h := loadHistory(t, uri(t), 30)
		require.Equal(t, catalog.SnapshotID(31), h.commit(t).ID)
		h.list(t, 30)
		delta, err := h.Delta(t.Context(), h.table, 7)
		require.NoError(t, err)
		require.Len(t, delta.Added, 10)
		published, err := h.Committed(t.Context(), h.table, []catalog.WriteID{delta.Added[0].Write})
		require.NoError(t, err)
		require.Equal(t, delta.Snapshot, *published[0])
	})
}

// BenchmarkHistory compares a table of 1,000 live files in 100 commits with one of a million in
// 100,000. They take turns, so that other work on the machine slows both alike.
func BenchmarkHistory(b *testing.B) {
	onEachDatabase(b, func(b *testing.B, uri func(testing.TB) string) {
		histories := []*history{loadHistory(b, uri(b), 100), loadHistory(b, uri(b), 100_000)}
		compare := func(name string, step func(*testing.B, *history)) {
			b.Run(name, func(b *testing.B) {
				var times [2][]time.Duration
				for b.Loop() {
					for i, h := range histories {
						began := time.Now()
						step(b, h)
						times[i] = append(times[i], time.Since(began))
					}
				}
				small, large := medianMicros(times[0]), medianMicros(times[1])
				b.ReportMetric(small, "µs/thousand")
				b.ReportMetric(large, "µs/million")
				b.ReportMetric(large/small, "ratio")
			})
		}
		compare("list", func(b *testing.B, h *history) { h.list(b, catalog.Latest) })
		compare("commit", func(b *testing.B, h *history) { h.commit(b) })
		compare("list-earlier", func(b *testing.B, h *history) {
			h.list(b, catalog.SnapshotID(len(h.partitions)*filesPerPartition/10))
		})
		compare("expire-nothing", func(b *testing.B, h *history) {
			expired, err := h.Expire(b.Context(), h.table, catalog.Retention{Min: 10, Age: time.Hour})
			require.NoError(b, err)
			require.Zero(b, expired)
		})
	})
}

func medianMicros(times []time.Duration) float64 {
	slices.Sort(times)
	return float64(times[len(times)/2]) / float64(time.Microsecond)
}
