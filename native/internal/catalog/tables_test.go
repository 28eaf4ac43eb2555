package catalog

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/errs"
)

func TestDatabases(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		ctx := t.Context()
		require.NoError(t, l.CreateDatabase(ctx, "Zoo"))
		requireClass(t, l.CreateDatabase(ctx, "Zoo"), errs.AlreadyExists, "Zoo")
		requireClass(t, l.CreateDatabase(ctx, DefaultDatabase), errs.AlreadyExists)
		names, err := l.Databases(ctx)
		require.NoError(t, err)
		require.Equal(t, []string{"Zoo", "default", "shop"}, names)

		requireClass(t, l.DropDatabase(ctx, DefaultDatabase), errs.InvalidInput)
		requireClass(t, l.DropDatabase(ctx, "shop"), errs.InvalidInput, "orders")
		require.NoError(t, l.DropDatabase(ctx, "Zoo"))
		requireClass(t, l.DropDatabase(ctx, "Zoo"), errs.NotFound)
		requireClass(t, failure(l.Tables(ctx, "Zoo")), errs.NotFound)
	})
}

func TestTables(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		ctx := t.Context()
		odd := Name{`a'; DROP TABLE lakeio_tables; --`, `$1 ? "表" %_\`}
		long := Name{"shop", strings.Repeat("Z", MaxNameBytes)}
		for _, name := range []Name{odd, long} {
			created, err := l.CreateTable(ctx, name, testDocument, 7)
			require.NoError(t, err)
			require.Equal(t, Table{ID: created.ID, Name: name, Definition: Definition{1, testDocument}, Buckets: 7}, created)
			byName, err := l.Table(ctx, name)
			require.NoError(t, err)
			require.Equal(t, created, byName)
			byID, err := l.TableByID(ctx, created.ID)
			require.NoError(t, err)
			require.Equal(t, created, byID)
			requireClass(t, failure(l.CreateTable(ctx, name, testDocument, 1)), errs.AlreadyExists)
		}
		for database, want := range map[string][]Name{
			"":              {odd, long, {"shop", "orders"}},
			"shop":          {long, {"shop", "orders"}},
			DefaultDatabase: nil,
		} {
			names, err := l.Tables(ctx, database)
			require.NoError(t, err)
			require.Equal(t, want, names)
		}
		requireClass(t, failure(l.Table(ctx, Name{"shop", "ORDERS"})), errs.NotFound, "shop.ORDERS")
	})
}

func TestBadNamesAndDefinitionsAreRefused(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		ctx := t.Context()
		for _, bad := range []string{"", "a\x00b", "\xff", strings.Repeat("x", MaxNameBytes+1)} {
			requireClass(t, l.CreateDatabase(ctx, bad), errs.InvalidInput, "database name")
			requireClass(t, l.DropDatabase(ctx, bad), errs.InvalidInput)
			requireClass(t, failure(l.CreateTable(ctx, Name{"db", bad}, testDocument, 1)), errs.InvalidInput, "table name")
			requireClass(t, failure(l.Table(ctx, Name{bad, "t"})), errs.InvalidInput)
			requireClass(t, failure(l.DropTable(ctx, Name{"db", bad}, "w")), errs.InvalidInput)
			requireClass(t, failure(l.TableByID(ctx, TableID(bad))), errs.InvalidInput)
			requireClass(t, l.RegisterWrite(ctx, l.table, WriteID(bad)), errs.InvalidInput)
		}
		requireClass(t, l.RegisterWrite(ctx, l.table, "a/b"), errs.InvalidInput)
		for _, bad := range []string{"", "{", "\"\xff\"", `"` + strings.Repeat("x", MaxDefinitionBytes) + `"`} {
			requireClass(t, failure(l.CreateTable(ctx, Name{"db", "t"}, json.RawMessage(bad), 1)), errs.InvalidInput)
		}
		requireClass(t, failure(l.CreateTable(ctx, Name{"db", "t"}, testDocument, -1)), errs.InvalidInput)
		requireClass(t, failure(l.Tables(ctx, "db")), errs.NotFound)
	})
}

func TestDropTableForgetsItAndNothingElse(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		ctx := t.Context()
		other := l.create("other")
		l.commit(l.stage(run("a")), l.stageIn(other, run("b")))
		staged := l.stage(run("c"))

		dropped, err := l.DropTable(ctx, Name{"shop", "orders"}, "w")
		require.NoError(t, err)
		require.Equal(t, l.table, dropped.ID)
		require.NotEqual(t, l.table, l.create("orders"))

		for _, err := range []error{
			failure(l.TableByID(ctx, l.table)),
			failure(l.Files(ctx, l.table, Latest)),
			failure(l.Snapshots(ctx, l.table)),
			failure(l.Snapshot(ctx, l.table, 1)),
			l.RegisterWrite(ctx, l.table, NewWriteID()),
			failure(l.Commit(ctx, []StagedWrite{staged})),
			failure(l.CommitCompaction(ctx, l.table, staged.Write, nil)),
			failure(l.AbortWrite(ctx, l.table, staged.Write)),
			failure(l.DropTable(ctx, Name{"shop", "missing"}, "w")),
		} {
			requireClass(t, err, errs.NotFound)
		}
		for _, table := range []string{"files", "writes", "snapshots", "definitions"} {
			for id, want := range map[TableID]int{l.table: 0, other: 1} {
				var rows int
				query := "SELECT count(*) FROM lakeio_" + table + " WHERE table_id = $1"
				require.NoError(t, l.db.QueryRowContext(ctx, query, id).Scan(&rows))
				require.Equal(t, want, rows, table)
			}
		}
	})
}
