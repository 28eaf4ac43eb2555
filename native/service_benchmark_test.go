package lakeio

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/catalog/catalogtest"
)

// BenchmarkServiceJudges measures what it costs to find out that a large lake needs nothing.
func BenchmarkServiceJudges(b *testing.B) {
	const tables, partitions, filesEach = 2000, 10_000, 100
	for name, uri := range map[string]func(testing.TB) string{"sqlite": catalogtest.SQLite, "postgres": catalogtest.Postgres} {
		b.Run(name, func(b *testing.B) {
			ctx, lake := b.Context(), connect(b, Config{Catalog: uri(b)})
			spec := keyedBy("id", opts{"write-only": "true", "bucket": fmt.Sprint(filesEach)})
			large := create(b, lake, "id int64", spec)
			history := catalogtest.History{Commits: partitions, FilesPerCommit: filesEach, Template: catalog.File{Buckets: filesEach, Rows: 1, Bytes: 1 << 20}}
			for i := range partitions {
				history.Partitions = append(history.Partitions, fmt.Append(nil, i))
			}
			require.NoError(b, catalogtest.LoadHistory(ctx, lake.catalog, large.id(), history))
			head := must(lake.catalog.Heads(ctx))[0]
			for i := 1; i < tables; i++ {
				must(lake.CreateTable(ctx, fmt.Sprint("t", i), columns("id int64"), spec))
			}
			judge := func(checked catalog.SnapshotID) func(*testing.B) {
				return func(b *testing.B) {
					for b.Loop() {
						chore := &compactChore{table: large.Table, checked: checked, buckets: filesEach, cache: cacheChore{table: large.Table}}
						require.Zero(b, must(chore.Judge(ctx, head, false)).Need)
					}
				}
			}
			b.Run("first look at a million files", judge(0))
			b.Run("one commit among a million files", judge(head.LastSnapshot-1))
			b.Run("poll of 2000 tables", func(b *testing.B) {
				for b.Loop() {
					require.Len(b, must(lake.catalog.Heads(ctx)), tables)
				}
			})
		})
	}
}
