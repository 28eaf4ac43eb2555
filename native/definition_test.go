package lakeio

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"lakeio/native/internal/definition"
)

func decimalType(precision, scale int32) arrow.DataType {
	return &arrow.Decimal128Type{Precision: precision, Scale: scale}
}

func field(name string, t arrow.DataType) arrow.Field {
	return arrow.Field{Name: name, Type: t, Nullable: true}
}

func TestBadDefinitionsAreRefusedWithTheirCause(t *testing.T) {
	lake := connect(t, Config{})
	for words, spec := range map[string]TableSpec{
		`the nearest is "merge-engine"`:                keyedBy("id", opts{"merge_engine": "aggregation"}),
		`the nearest is "aggregation"`:                 keyedBy("id", opts{"merge-engine": "aggregate"}),
		`the nearest is "fields.n.aggregate-function"`: keyedBy("id", opts{"fields.n.aggregate": "sum"}),
		`the nearest is "sum"`:                         keyedBy("id", with(summed, "fields.n.aggregate-function", "sun")),
		`sum cannot fold`:                              keyedBy("id", with(summed, "fields.s.aggregate-function", "sum")),
		`needs merge-engine = deduplicate`:             keyedBy("id", with(summed, "sequence.field", "n")),
		`needs merge-engine = aggregation`:             keyedBy("id", with(summed, "merge-engine", "partial-update")),
		`already in a sequence group`:                  keyedBy("id", opts{"merge-engine": "partial-update", "fields.n.sequence-group": "id"}),
		`changelog-producer = input needs`:             keyedBy("id", with(summed, "changelog-producer", "input")),
		`bucket must be at least 1`:                    keyedBy("id", opts{"bucket": "-1"}),
		`must be a time`:                               keyedBy("id", opts{"snapshot.time-retained": "soon"}),
		`one option, and disagree`:                     keyedBy("id", opts{"ignore-delete": "true", "first-row.ignore-delete": "false"}),
		`needs a primary key`:                          {Options: summed},
		`there is no column "idd"`:                     keyedBy("idd", nil),
		`is not in the primary key`:                    {PrimaryKey: []string{"id"}, PartitionBy: []string{"s"}},
		`day does not apply to string`:                 {PartitionBy: []string{"day(s)"}},
		`the nearest is bucket`:                        {PartitionBy: []string{"buckets(4, id)"}},
	} {
		refused(t, failure(lake.CreateTable(t.Context(), "t", columns("id int64, n int64, s string"), spec)), ErrInvalidInput, words)
	}
	deep := typeNames["int32"]
	for range 70 {
		deep = arrow.ListOf(deep)
	}
	refused(t, failure(lake.CreateTable(t.Context(), "t", arrow.NewSchema([]arrow.Field{field("c", deep)}, nil), TableSpec{})), ErrInvalidInput, "64 levels")
	require.Empty(t, must(lake.Tables(t.Context(), "")))

	misspelt := Config{Warehouse: t.TempDir(), Access: Access{Options: opts{"s3.secret-key": "hunter2"}}}
	_, err := Connect(t.Context(), misspelt)
	refused(t, err, ErrInvalidInput, `"s3.secret-access-key"`)
	require.NotContains(t, err.Error(), "hunter2")
}

func TestBadAlterationsLeaveTheTableAsItWas(t *testing.T) {
	f := keyed(t, "id int32, n int64, s string", summed)
	before := must(f.Describe(t.Context()))
	for words, alteration := range map[string]Alteration{
		`alter how column "n" merges`:       SetOptions(opts{"fields.n.aggregate-function": "max"}),
		`alter how column "s" merges`:       SetOptions(opts{"fields.default-aggregate-function": "first_value"}),
		`alter how column "id" merges`:      SetOptions(opts{"ignore-delete": "true"}),
		`with rescale`:                      SetOptions(opts{"bucket": "9"}),
		`cannot be dropped`:                 DropColumn("id"),
		`does not hold all its values`:      WidenColumn("n", typeNames["int32"]),
		`would alter its rows' bucket`:      WidenColumn("id", typeNames["huge"]),
		`empty or taken`:                    RenameColumn("n", "s"),
		`already a column`:                  AddColumn(field("s", typeNames["int32"])),
		`must be nullable`:                  AddColumn(arrow.Field{Name: "z", Type: typeNames["int32"]}),
		`is a key`:                          AllowNull("id"),
		`cannot change its partitioning`:    PartitionBy("id"),
		`there is no column "nowhere"`:      AddColumn(field("nowhere.zip", typeNames["int32"])),
		`starts with _lakeio_, which is re`: RenameColumn("s", "_lakeio_kind"),
	} {
		refused(t, f.Alter(t.Context(), SetComment("half done"), alteration), ErrInvalidInput, words)
	}
	require.Equal(t, before, must(f.Describe(t.Context())))
}

func fromJSON(text string, fields ...arrow.Field) array.RecordReader {
	schema := arrow.NewSchema(fields, nil)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(text))
	return readerOf(schema, must(batch, err))
}

func TestNestedFieldsEvolveByTheirIDs(t *testing.T) {
	ctx, lake := t.Context(), connect(t, Config{})
	id, small, text := field("id", typeNames["int32"]), typeNames["int8"], typeNames["string"]
	lines := func(members ...arrow.Field) arrow.Field {
		return field("lines", arrow.ListOf(arrow.StructOf(members...)))
	}
	first := fromJSON(`[{"id": 1, "lines": [{"a": 1, "b": "old"}, null]}]`, id, lines(field("a", small), field("b", text)))
	f := &fixture{Table: must(lake.CreateTable(ctx, "t", first.Schema(), keyedBy("id", opts{"bucket": "1"}))), t: t}
	must(f.Write(ctx, first, WriteOptions{}))

	require.NoError(t, f.Alter(ctx,
		RenameColumn("lines.element.a", "qty"), DropColumn("lines.element.b"), AddColumn(field("lines.element.b", text))))
	wider := fromJSON(`[{"id": 2, "lines": [{"qty": 300, "c": true}]}]`, id, lines(field("c", typeNames["bool"]), field("qty", typeNames["int32"])))
	require.Equal(t, SnapshotID(2), must(f.Write(ctx, wider, WriteOptions{EvolveSchema: true})).ID)
	want := []string{`1 [{"b":null,"c":null,"qty":1},null]`, `2 [{"b":null,"c":true,"qty":300}]`}
	f.has(want...)
	f.compactFully()
	f.has(want...)
	require.Equal(t, []string{`1 [{"a":1,"b":"old"},null]`}, f.rowsOf(at(1)))
}

func TestWritersThatAddColumnsAtOnceAllLand(t *testing.T) {
	f := keyed(t, "id int32", opts{"merge-engine": "partial-update"})
	evolve := WriteOptions{EvolveSchema: true}
	a := f.stage(input("id int32, a string, shared int8", row{1, "x", 1}), evolve)
	b := f.stage(input("id int64, shared int32, b bool", row{1, nil, true}, row{2, 300, false}), evolve)
	clash := f.stage(input("id int32, a int32", row{3, 3}), evolve)
	require.Equal(t, 1, must(f.Describe(t.Context())).Schema.NumFields())

	must(f.lake.Commit(t.Context(), a, b))
	f.has("1 x 1 true", "2 ∅ 300 false")
	refused(t, failure(f.lake.Commit(t.Context(), clash)), ErrConflict, `column "a"`)

	overtaken := f.stage(input("id int64, x int64", row{4, 4}), evolve)
	require.NoError(t, f.Alter(t.Context(), RenameColumn("id", "x")))
	refused(t, failure(f.lake.Commit(t.Context(), overtaken)), ErrConflict, `column "x"`)
}

func TestAWarehouseMovesButKeepsToItsCatalog(t *testing.T) {
	ctx, root := t.Context(), t.TempDir()
	old, moved := filepath.Join(root, "old"), filepath.Join(root, "moved")
	f := create(t, connect(t, Config{Warehouse: old}), counters, keyedBy(counters, nil))
	f.write(row{1, 1})
	require.NoError(t, f.lake.RenameTable(ctx, "t0", "shop.orders"))
	require.NoError(t, f.lake.Close())
	require.NoError(t, os.Rename(old, moved))
	f.Table = must(connect(t, Config{Warehouse: moved}).Table(ctx, "shop.orders"))
	f.has("1 1")

	refused(t, failure(Connect(ctx, Config{Warehouse: moved, Catalog: "sqlite://" + root + "/other.db"})), ErrInvalidInput, "another catalog")
	stranger := connect(t, Config{Warehouse: old, Catalog: "sqlite://" + moved + "/catalog.db"})
	refused(t, failure(stranger.Table(ctx, "shop.orders")), ErrInvalidInput, "another warehouse")
	refused(t, stranger.DropTable(ctx, "shop.orders"), ErrInvalidInput, "another warehouse")

	require.NoError(t, f.lake.DropTable(ctx, "shop.orders"))
	require.Empty(t, f.stored())
	refused(t, failure(f.tryRows(ScanOptions{})), ErrNotFound)
}

func TestTheManualListsEveryOptionWithItsDefault(t *testing.T) {
	manual := string(must(os.ReadFile("../docs/tables.md")))
	for name, initial := range definition.Defaults() {
		if initial != "" {
			initial = "`" + initial + "` "
		}
		require.Contains(t, manual, "| `"+name+"` | "+initial+"|")
	}
}
