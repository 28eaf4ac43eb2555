package catalog

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/catalog/internal/testdb"
)

// writeInChild commits as fast as it can.
func writeInChild(ctx context.Context, uri, task string) error {
	var table TableID
	var commits int
	if _, err := fmt.Sscan(task, &table, &commits); err != nil {
		return err
	}
	c, err := Open(ctx, uri, Options{})
	if err != nil {
		return err
	}
	err = awaitTest()
	for i := 0; i < commits && err == nil; i++ {
		id := NewWriteID()
		if err = c.RegisterWriteLazily(ctx, table, id); err == nil {
			_, err = c.Commit(ctx, []StagedWrite{stagedAs(table, id, run(string(id)))})
		}
	}
	return errors.Join(err, c.Close())
}

// BenchmarkWriters has processes register and commit one file at a time, all to one table.
func BenchmarkWriters(b *testing.B) {
	const commits = 3200
	for name, uri := range map[string]func(testing.TB) string{"sqlite": testdb.SQLite, "postgres": testdb.Postgres} {
		for _, writers := range []int{1, racers} {
			b.Run(fmt.Sprintf("%s/%d", name, writers), func(b *testing.B) {
				l := newLake(b, uri(b))
				for b.Loop() {
					b.StopTimer()
					started := startChildren(b, writers, "write", l.uri, func(int) string { return fmt.Sprintf("%s %d", l.table, commits/writers) })
					b.StartTimer()
					letGo(b, started)
					for _, child := range started {
						require.NoError(b, child.Wait())
					}
				}
				b.ReportMetric(float64(b.N*commits)/b.Elapsed().Seconds(), "commits/s")
			})
		}
	}
}
