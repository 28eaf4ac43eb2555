package catalog

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// grow gives the lake's table a history of writes of 10 files each, of which only the last live
// ones have not been removed. Each write has a partition of its own.
func (l *lake) grow(commits, live int) {
	const numbers = "WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < $2) "
	l.sql(numbers+`INSERT INTO lakeio_snapshots SELECT $1, n + 1, n + 1, 'write', 1, 4, 10, 0, 100, NULL FROM numbers`,
		l.table, commits)
	l.sql(numbers+`INSERT INTO lakeio_writes SELECT $1, 'w' || n, 'committed', 0, n + 1, n + 1, 'write' FROM numbers`,
		l.table, commits)
	l.sql(numbers+`INSERT INTO lakeio_files SELECT $1, 'f' || n, n / 10 + 1, CASE WHEN n / 10 < $3 THEN n / 10 + 2 END,
		n / 10 + 1, $4, n % 4, 4, n / 10 + 1, n % 10, 0, 1, 'w' || (n / 10), 10, 100, 10, 0, 0, $4, $5, $5, $5 FROM numbers`,
		l.table, 10*commits, commits-live, []byte{}, make([]byte, 32))
	l.sql("UPDATE lakeio_tables SET last_snapshot = $2, last_time_micros = $2 WHERE id = $1", l.table, commits)
}

func (l *lake) plan(query string, args ...any) string {
	var line string
	var lines []string
	explain, columns := "EXPLAIN ", []any{&line}
	if l.dialect == &sqliteDialect {
		explain, columns = "EXPLAIN QUERY PLAN ", []any{new(int), new(int), new(int), &line}
	}
	ctx := l.t.Context()
	require.NoError(l.t, l.read(ctx, func(tx *transaction) error {
		return tx.each(ctx, explain+query, args, columns, func() { lines = append(lines, line) })
	}))
	return strings.Join(lines, "\n")
}

func TestQueriesUseTheirIndexes(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		l.grow(1000, 20)
		if l.dialect == &postgresDialect {
			l.sql("ANALYZE") // Autovacuum would, within a minute.
		}
		// Each pattern has SQLite's wording, then PostgreSQL's.
		for _, test := range []struct {
			query   string
			args    []any
			pattern string
		}{
			{selectLiveFiles, []any{1000}, `lakeio_files_live`},
			{selectRemovedFiles, []any{990}, `lakeio_files_removed \(.*removed_snapshot>|(?s)lakeio_files_removed.*Index Cond`},
			{selectPartitionRuns, []any{990, []byte{}, 1, 1000}, `lakeio_files_live \(.*run_snapshot>|(?s)lakeio_files_live.*Index Cond`},
			{removeFiles + " ($3)", []any{1001, "f1"}, `\(table_id=\? AND path=\?\)|lakeio_files_pkey`},
			{selectRemover, []any{"f1", 1}, `path=\? AND added_snapshot=\?|lakeio_files_(pkey|added)`},
			{selectLiveFiles + inPartition, []any{1000, 990, []byte{}}, `lakeio_files_live \(.*partition_key=|(?s)lakeio_files_live.*Index Cond`},
			{selectRemovedFiles + inPartition, []any{10, 500, []byte{}}, `lakeio_files_past \(.*removed_snapshot>|lakeio_files_(past|added)`},
			{removeLiveFiles + inPartitions, []any{1001, 990, []byte{}, []byte{9}}, `lakeio_files_live`},
			// PostgreSQL shows only the first step of this one.
			{selectLiveKeys, []any{990}, `lakeio_files_live \(.*partition_key>|Limit.*\n.*Scan using lakeio_files_live`},
			{selectRemovedKeys, []any{970}, `lakeio_files_removed`},
			{selectAddedBy, []any{500}, `lakeio_files_added`},
			{selectRemovedBy, []any{500}, `lakeio_files_removed`},
			{selectLiveSince, []any{995}, `lakeio_files_added|Index Scan (using|on) lakeio_files_live`},
			{selectSwept + "512", []any{0, 500, 501}, `lakeio_files_removed`},
			{deleteSwept + " ($4)", []any{0, 500, "f1"}, `\(table_id=\? AND path=\?\)|lakeio_files_pkey`},
			{selectPathRows + " ($2)", []any{"f1"}, `\(table_id=\? AND path=\?\)|lakeio_files_pkey`},
			{selectUntagged + "1", []any{500, 990}, `PRIMARY KEY \(table_id=\? AND id>|lakeio_snapshots_pkey`},
			{selectSnapshot, []any{5}, `\(table_id=\? AND id=\?\)|lakeio_snapshots_pkey`},
			{selectWrites + " ($2)", []any{"w1"}, `\(table_id=\? AND id=\?\)|lakeio_writes_pkey`},
			{commitWrites + " ($5)", []any{1, 1, "write", "w1"}, `\(table_id=\? AND id=\?\)|lakeio_writes_pkey`},
		} {
			plan := l.plan(test.query, append([]any{l.table}, test.args...)...)
			require.Regexp(t, test.pattern, plan, test.query)
			require.NotRegexp(t, `SCAN (lakeio|[fs]\b)|Seq Scan on lakeio_(files|snapshots|writes)`, plan, test.query)
		}
	})
}
