package lakeio

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"lakeio/native/internal/catalog/catalogtest"
	"lakeio/native/internal/store"
	"lakeio/native/internal/store/storetest"
)

func TestMain(m *testing.M) {
	if job := os.Getenv(childVariable); job != "" {
		runChild(job)
		return
	}
	code := m.Run()
	if leaked := MemoryInUse(); code == 0 && leaked != 0 {
		fmt.Printf("FAIL: the tests left %d bytes of off-heap memory in use\n", leaked)
		code = 1
	}
	os.Exit(code)
}

// seeds returns how many seeds a property test runs: LAKEIO_TEST_SEEDS times its usual number.
func seeds(usual int) int {
	factor, _ := strconv.Atoi(os.Getenv("LAKEIO_TEST_SEEDS"))
	return usual * max(1, factor)
}

type (
	row  = []any
	opts = map[string]string
)

func onBothCatalogs(t *testing.T, test func(t *testing.T, config Config)) {
	t.Run("sqlite", func(t *testing.T) { test(t, Config{}) })
	t.Run("postgres", func(t *testing.T) { test(t, Config{Catalog: catalogtest.Postgres(t)}) })
}

func connect(t testing.TB, config Config) *Lake {
	t.Helper()
	if config.Warehouse == "" {
		config.Warehouse = t.TempDir()
	}
	lake, err := Connect(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, lake.Close()) })
	return lake
}

func connectFaulty(t testing.TB, config Config) (*Lake, *storetest.Faulty) {
	var faulty *storetest.Faulty
	config.wrapStore = func(s store.Store) store.Store {
		faulty = storetest.NewFaulty(s)
		return faulty
	}
	lake := connect(t, config)
	return lake, faulty
}

var typeNames = map[string]arrow.DataType{
	"bool": arrow.FixedWidthTypes.Boolean, "int8": arrow.PrimitiveTypes.Int8, "int32": arrow.PrimitiveTypes.Int32,
	"int64": arrow.PrimitiveTypes.Int64, "float": arrow.PrimitiveTypes.Float32, "double": arrow.PrimitiveTypes.Float64,
	"string": arrow.BinaryTypes.String, "binary": arrow.BinaryTypes.Binary, "date": arrow.FixedWidthTypes.Date32,
	"timestamp": &arrow.TimestampType{Unit: arrow.Microsecond},
	"money":     &arrow.Decimal128Type{Precision: 6, Scale: 2},
	"huge":      &arrow.Decimal128Type{Precision: 38},
}

// columns reads "id int64, name string!", where ! is NOT NULL.
func columns(text string) *arrow.Schema {
	var fields []arrow.Field
	for column := range strings.SplitSeq(text, ", ") {
		name, kind, _ := strings.Cut(column, " ")
		kind, required := strings.CutSuffix(kind, "!")
		fields = append(fields, arrow.Field{Name: name, Type: typeNames[kind], Nullable: !required})
	}
	return arrow.NewSchema(fields, nil)
}

func record(schema *arrow.Schema, rows ...row) arrow.RecordBatch {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	for _, r := range rows {
		for c, value := range r {
			switch b := builder.Field(c).(type) {
			case *array.StringBuilder:
				if text, ok := value.(string); ok {
					b.Append(text)
					continue
				}
			default:
				if value != nil {
					if err := b.AppendValueFromString(fmt.Sprint(value)); err != nil {
						panic(err)
					}
					continue
				}
			}
			builder.Field(c).AppendNull()
		}
	}
	return builder.NewRecordBatch()
}

func readerOf(schema *arrow.Schema, records ...arrow.RecordBatch) array.RecordReader {
	reader, err := array.NewRecordReader(schema, records)
	if err != nil {
		panic(err)
	}
	return reader
}

func input(text string, rows ...row) array.RecordReader {
	schema := columns(text)
	return readerOf(schema, record(schema, rows...))
}

// drain spells each row as its values with spaces between, and ∅ for NULL.
func drain(reader *Reader, err error) ([]string, error) {
	if err != nil {
		return nil, err
	}
	defer reader.Release()
	lines := []string{}
	for reader.Next() {
		batch := reader.RecordBatch()
		for i := range int(batch.NumRows()) {
			var line []byte
			for _, column := range batch.Columns() {
				if column.IsNull(i) {
					line = append(line, " ∅"...)
				} else {
					line = append(append(line, ' '), column.ValueStr(i)...)
				}
			}
			lines = append(lines, strings.TrimPrefix(string(line), " "))
		}
	}
	return lines, reader.Err()
}

func sorted(lines []string) []string {
	return append([]string{}, slices.Sorted(slices.Values(lines))...)
}

func where(text string) *Filter {
	if text == "" {
		return nil
	}
	filter, err := ParseFilter(text)
	if err != nil {
		panic(err)
	}
	return filter
}

func filtered(text string) ScanOptions { return ScanOptions{Selection: Selection{Filter: where(text)}} }

func at(id SnapshotID) ScanOptions { return ScanOptions{Version: AtSnapshot(id)} }

// fixture is a table whose helpers fail the test on an error.
type fixture struct {
	*Table
	t       testing.TB
	columns string
}

func create(t testing.TB, lake *Lake, text string, spec TableSpec) *fixture {
	t.Helper()
	tables, err := lake.Tables(t.Context(), "")
	require.NoError(t, err)
	table, err := lake.CreateTable(t.Context(), fmt.Sprint("t", len(tables)), columns(text), spec)
	require.NoError(t, err)
	return &fixture{table, t, text}
}

// keyed creates a table in a new lake, with its first column as the key.
func keyed(t testing.TB, text string, options opts) *fixture {
	t.Helper()
	return create(t, connect(t, Config{}), text, keyedBy(text, options))
}

func keyedBy(text string, options opts) TableSpec {
	return TableSpec{PrimaryKey: strings.Fields(text)[:1], Options: options}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (f *fixture) write(rows ...row) SnapshotID {
	return must(f.Write(f.t.Context(), input(f.columns, rows...), WriteOptions{})).ID
}

// tryChanges writes rows that start with their change type.
func (f *fixture) tryChanges(rows ...row) error {
	_, err := f.Write(f.t.Context(), input("op string, "+f.columns, rows...), WriteOptions{ChangeColumn: "op"})
	return err
}

func (f *fixture) change(rows ...row) {
	f.t.Helper()
	require.NoError(f.t, f.tryChanges(rows...))
}

func (f *fixture) forget(keys ...row) {
	key, _, _ := strings.Cut(f.columns, ", ")
	must(f.Write(f.t.Context(), input(key, keys...), WriteOptions{Change: Forget}))
}

func (f *fixture) stage(rows array.RecordReader, options WriteOptions) *Staged {
	f.t.Helper()
	w := must(f.NewWriter(f.t.Context(), options))
	defer w.Close()
	require.NoError(f.t, w.WriteAll(f.t.Context(), rows))
	return must(w.Prepare(f.t.Context()))
}

func (f *fixture) compactFully() { must(f.Compact(f.t.Context(), CompactOptions{Full: true})) }

func (f *fixture) read(s *Scan, err error) ([]string, error) {
	if err != nil {
		return nil, err
	}
	return drain(s.Read(f.t.Context()))
}

func (f *fixture) tryRows(options ScanOptions) ([]string, error) {
	lines, err := f.read(f.Scan(f.t.Context(), options))
	return sorted(lines), err
}

func (f *fixture) rowsOf(options ScanOptions) []string { return must(f.tryRows(options)) }

func (f *fixture) has(lines ...string) {
	f.t.Helper()
	require.Equal(f.t, sorted(lines), f.rowsOf(ScanOptions{}))
}

func (f *fixture) changesAfter(after SnapshotID) []string {
	return must(f.read(f.Changes(f.t.Context(), after, ScanOptions{})))
}

func (f *fixture) files() []File { return must(f.Files(f.t.Context(), nil)) }

func (f *fixture) last() SnapshotID { return must(f.Describe(f.t.Context())).Snapshot }

// stored lists what is in the table's local folder.
func (f *fixture) stored() []string {
	paths := []string{}
	_ = filepath.WalkDir(f.folder.Store.Location(f.folder.Root()), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

func (f *fixture) livePaths() []string {
	var paths []string
	for _, file := range f.files() {
		paths = append(paths, file.Path)
	}
	return sorted(paths)
}

func refused(t testing.TB, err error, class Class, words ...string) {
	t.Helper()
	require.ErrorIs(t, err, class)
	for _, word := range words {
		require.ErrorContains(t, err, word)
	}
}

// failure drops the result that comes with an error.
func failure[T any](_ T, err error) error { return err }
