package lakeio

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"
)

func (f *fixture) keepingItsColumns() *fixture {
	d := must(f.Describe(f.t.Context()))
	return &fixture{must(f.lake.Reopen(f.t.Context(), d.ID, d.SchemaVersion)), f.t, f.columns}
}

func TestAJobOutlivesChangesToItsTable(t *testing.T) {
	ctx, f := t.Context(), keyed(t, "id int32, a string, b string", nil)
	f.write(row{1, "a1", "b1"})
	job := f.keepingItsColumns()

	require.NoError(t, f.lake.RenameTable(ctx, "t0", "moved"))
	require.NoError(t, f.Alter(ctx,
		RenameColumn("a", "swap"), RenameColumn("b", "a"), RenameColumn("swap", "b"), RenameColumn("id", "key"),
		AddColumn(arrow.Field{Name: "id", Type: typeNames["bool"], Nullable: true}), MoveColumn("id", ""), MoveColumn("key", "a"),
	))
	job.write(row{2, "a2", "b2"})
	f.has("∅ a1 b1 1", "∅ a2 b2 2")
	job.has("1 a1 b1", "2 a2 b2")
	require.Equal(t, []string{"id"}, must(job.Describe(ctx)).PrimaryKey)
	require.Equal(t, []string{"1 a1 b1"}, job.rowsOf(at(1)))
	require.Equal(t, []string{"2 a2 b2"}, must(job.read(job.Get(ctx, input("id int32", row{2}), ScanOptions{}))))

	selection := ScanOptions{Selection: Selection{Columns: []string{"b", "id"}, Filter: where("a = 'a2'")}}
	for _, scan := range []*Scan{must(job.Scan(ctx, selection)), must(job.Changes(ctx, 0, selection))} {
		require.Equal(t, "b", scan.Schema().Field(0).Name)
		require.Equal(t, map[int][]string{0: {"b2 2"}}, job.byLane(scan, Division{}))
	}
	must(job.Delete(ctx, where("a = 'a1'")))
	f.has("∅ a2 b2 2")
}

func TestAJobCannotReadAColumnThatHasChanged(t *testing.T) {
	for name, change := range map[string]Alteration{
		"dropped": DropColumn("n"), "widened": WidenColumn("n", typeNames["int64"]), "nullable": AllowNull("n"),
	} {
		t.Run(name, func(t *testing.T) {
			ctx, f := t.Context(), keyed(t, "id int32, n int32!", nil)
			job := f.keepingItsColumns()
			require.NoError(t, f.Alter(ctx, change))
			job.write(row{1, 7})
			refused(t, failure(job.Scan(ctx, ScanOptions{})), ErrConflict, `"n"`, "submit the job again")
			onlyKey := ScanOptions{Selection: Selection{Columns: []string{"id"}}}
			require.Equal(t, []string{"1"}, job.rowsOf(onlyKey))
			onlyKey.Filter = where("n > 0")
			refused(t, failure(job.Changes(ctx, 0, onlyKey)), ErrConflict, `"n"`)
		})
	}
}

func TestAStatementKeepsAColumnThatItDoesNotKnow(t *testing.T) {
	ctx, f := t.Context(), keyed(t, "id int32, n int32", opts{"merge-engine": "partial-update"})
	before := f.write(row{1, 1})
	job := f.keepingItsColumns()
	after := must(f.Write(ctx, input("id int32, note string", row{1, "new"}), WriteOptions{EvolveSchema: true})).ID

	update := CommitOptions{Operation: OperationUpdate, ReadSnapshot: &after, Writes: job.setting(row{1, 2})}
	refused(t, failure(job.Commit(ctx, update)), ErrConflict, `"note"`)
	update.ReadSnapshot = &before
	must(job.Commit(ctx, update))
	f.has("1 2 new")
}

func TestAJobNeverReachesANewTableOfTheSameName(t *testing.T) {
	ctx, f := t.Context(), keyed(t, "id int32", nil)
	id := must(f.Describe(ctx)).ID
	refused(t, failure(f.lake.Reopen(ctx, id, 2)), ErrInvalidInput, "1 to 1")
	refused(t, failure(f.lake.Reopen(ctx, "../t0", 0)), ErrInvalidInput, "UUID")
	require.NoError(t, f.lake.DropTable(ctx, "t0"))
	create(t, f.lake, "id int32", TableSpec{})
	refused(t, failure(f.lake.Reopen(ctx, id, 1)), ErrNotFound, "dropped")
}

func TestPropertiesAndMetadataAreOnlyKept(t *testing.T) {
	ctx := t.Context()
	f := create(t, connect(t, Config{}), "id int32, at timestamp", TableSpec{PartitionBy: []string{"bucket(3, id)", "day(at)"}, Properties: opts{"a": "1", "b": "2"}})
	require.NoError(t, f.Alter(ctx,
		SetProperties(opts{"bucket": "none"}), ResetProperties("a", "absent"), SetMetadata("at", arrow.MetadataFrom(opts{"comment": "when"})),
	))
	d := must(f.Describe(ctx))
	require.Equal(t, opts{"b": "2", "bucket": "none"}, d.Properties)
	require.Equal(t, opts{"comment": "when"}, d.Schema.Field(1).Metadata.ToMap())
	require.Equal(t, []PartitionField{{"bucket", 3, "id"}, {"day", 0, "at"}}, d.Partitions)
	refused(t, f.Alter(ctx, MoveColumn("id", "ta")), ErrInvalidInput, `"ta"`)
}
