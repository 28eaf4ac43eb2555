package catalog

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/catalog/internal/testdb"
)

// A SQL table or a column that a migration adds must be dumped, or be knowingly left out.
func TestADumpCoversTheSchema(t *testing.T) {
	ctx := t.Context()
	c, err := Open(ctx, testdb.SQLite(t), Options{})
	require.NoError(t, err)
	defer func() { require.NoError(t, c.Close()) }()
	require.NoError(t, c.PrepareService(ctx))
	require.NoError(t, c.read(ctx, func(tx *transaction) error {
		tables, err := tx.names(ctx, c.dialect.listTables)
		require.NoError(t, err)
		covered := slices.Clone(notDumped)
		for _, table := range Dumped {
			covered = append(covered, table.Name)
			var want []string
			for i, column := range table.Columns {
				want = append(want, column+" "+[]string{Integer: "BIGINT", Text: "TEXT", Bytes: "BLOB"}[table.Types[i]])
			}
			columns, err := tx.names(ctx, "SELECT name || ' ' || type FROM pragma_table_info($1)", table.Name)
			require.NoError(t, err)
			require.ElementsMatch(t, want, columns, table.Name)
			key, err := tx.names(ctx, "SELECT name FROM pragma_table_info($1) WHERE pk > 0", table.Name)
			require.NoError(t, err)
			require.ElementsMatch(t, strings.Split(table.key, ", "), key, table.Name)
		}
		require.ElementsMatch(t, covered, tables)
		return nil
	}))
}
