package catalog

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/errs"
)

func TestCatalogsHaveTheirOwnLastingIDs(t *testing.T) {
	seen := map[string]bool{"": true}
	for range 2 {
		onBoth(t, func(t *testing.T, uri string) {
			id := open(t, uri, Options{}).ID()
			require.Equal(t, id, open(t, uri, Options{}).ID())
			require.False(t, seen[id])
			seen[id] = true
		})
	}
}

func TestMigrationsRunInOrderAndOlderReleasesThenRefuse(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		ctx := t.Context()
		staged := l.stage(run("a"))
		newer := open(t, l.uri, Options{})
		steps := slices.Concat(migrations[:], []string{
			"CREATE TABLE lakeio_later (name {text})",
			"ALTER TABLE lakeio_later ADD COLUMN value {bytes}",
		})
		require.Error(t, newer.migrate(ctx, append(slices.Clone(steps), "NOT SQL")))
		require.Equal(t, l.ID(), open(t, l.uri, Options{}).ID(), "a failed migration must leave the old format")

		require.NoError(t, newer.migrate(ctx, steps))
		require.Equal(t, l.ID(), newer.ID())
		l.sql("SELECT name, value FROM lakeio_later")
		for _, err := range []error{
			failure(Open(ctx, l.uri, Options{})),
			failure(l.Commit(ctx, []StagedWrite{staged})),
			failure(l.Files(ctx, l.table, Latest)),
			l.CreateDatabase(ctx, "d"),
		} {
			requireClass(t, err, errs.InvalidInput, fmt.Sprintf("format version %d", len(steps)), "upgrade lakeio")
		}
	})
}

// loadFixture fills an empty database from a file in SQLite's spelling.
func loadFixture(t *testing.T, uri, file string) {
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	script, connect := string(text), connectPostgres
	if path, ok := strings.CutPrefix(uri, "sqlite://"); ok {
		uri, connect = path, connectSQLite
	} else {
		script = strings.NewReplacer(" BLOB", " BYTEA", " WITHOUT ROWID", "", " TEXT", ` TEXT COLLATE "C"`).Replace(script)
		script = regexp.MustCompile(`X'([0-9A-F]*)'`).ReplaceAllString(script, `'\x$1'`)
	}
	connector, _, err := connect(uri)
	require.NoError(t, err)
	db := sql.OpenDB(connector)
	require.NoError(t, failure(db.ExecContext(t.Context(), script)))
	require.NoError(t, db.Close())
}

func TestACatalogOfFormat1Opens(t *testing.T) {
	onBoth(t, func(t *testing.T, uri string) {
		ctx := t.Context()
		loadFixture(t, uri, "testdata/format-1.sql")
		l := &lake{Catalog: open(t, uri, Options{}), t: t, table: "11111111-1111-4111-8111-111111111111"}
		require.Equal(t, "00000000-0000-4000-8000-000000000000", l.ID())
		table, err := l.Table(ctx, Name{"shop", "orders"})
		require.NoError(t, err)
		require.Equal(t, l.table, table.ID)
		require.Equal(t, Definition{1, json.RawMessage(`{}`)}, table.Definition)

		require.Equal(t, fullFile, l.files(1)[2])
		require.Equal(t, []string{"a@1.0.0", "b@2.0.0", "first@1.1.0", fullFile.Path + "@1.1.1"}, l.layout(2)[:4])
		require.Equal(t, "ab@2.0.0", l.layout(Latest)[0])

		require.Equal(t, []Tag{{"first", 1, 1003}}, must(l.Tags(ctx, l.table)))
		require.Equal(t, []Consumer{{"reader", 2, 1004}}, must(l.Consumers(ctx, l.table)))
		require.Equal(t, []string{"changes"}, l.changelog(2))

		write := func(id WriteID) StagedWrite { return stagedAs(l.table, id, run(string(id))) }
		requireClass(t, failure(l.Commit(ctx, []StagedWrite{write("given-up")})), errs.Conflict, "given up")
		snapshots := l.commit(write("w"), write("open"))
		require.Equal(t, Snapshot{
			ID: 1, TimeMicros: 1000, Operation: OperationWrite, DefinitionVersion: 1, Buckets: 4,
			AddedFiles: 3, AddedRows: 10 + 2<<40,
		}, snapshots[0])
		require.Equal(t, SnapshotID(4), snapshots[1].ID)

		// Compaction finds a long partition only if its stored key is still the one we derive.
		long := l.files(Latest)[4:]
		require.Len(t, long[0].Partition, 97)
		require.NoError(t, failure(l.compact(CompactionGroup{Inputs: long})))
	})
}
