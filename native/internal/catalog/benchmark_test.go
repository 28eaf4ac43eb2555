package catalog

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/catalog/catalogtest"
)

// BenchmarkHistory lists 1,000 live files, and registers and commits a write of four, in a table
// with a short history and in one with a million file rows.
func BenchmarkHistory(b *testing.B) {
	for _, database := range []struct {
		name string
		uri  func(testing.TB) string
	}{{"sqlite", catalogtest.SQLite}, {"postgres", catalogtest.Postgres}} {
		for _, commits := range []int{100, 100_000} {
			b.Run(fmt.Sprintf("%s/%d-commits", database.name, commits), func(b *testing.B) {
				l := newLake(b, database.uri(b))
				l.grow(commits, 100)
				if l.dialect == &postgresDialect {
					l.sql("ANALYZE")
				}
				b.Run("list", func(b *testing.B) {
					for b.Loop() {
						require.Len(b, l.files(Latest), 1000)
					}
				})
				b.Run("commit", func(b *testing.B) {
					for b.Loop() {
						name := string(NewWriteID())
						l.commit(l.stage(run(name+"-0"), run(name+"-1"), run(name+"-2"), run(name+"-3")))
					}
				})
			})
		}
	}
}
