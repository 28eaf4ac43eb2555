package ingest

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	parquetschema "github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/stretchr/testify/require"

	lakeio "lakeio/native"
	"lakeio/native/cmd/lakeio/internal/columntext"
	"lakeio/native/internal/store"
	"lakeio/native/internal/store/storetest"
)

func writeParquet(t *testing.T, uri string, access lakeio.Access, columns, rows string) {
	t.Helper()
	fields, err := columntext.Parse(columns)
	require.NoError(t, err)
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), strings.NewReader(rows))
	require.NoError(t, err)
	reader, err := array.NewRecordReader(record.Schema(), []arrow.RecordBatch{record})
	require.NoError(t, err)
	require.NoError(t, lakeio.WriteParquet(t.Context(), uri, reader, lakeio.WriteParquetOptions{Access: access}))
}

func mustRun(t *testing.T, lake *lakeio.Lake, o Options) *Result {
	t.Helper()
	result, err := Run(t.Context(), lake, o)
	require.NoError(t, err)
	return result
}

func requireTable(t *testing.T, lake *lakeio.Lake, name, columns string, rows ...string) {
	t.Helper()
	gotColumns, gotRows := contents(t, lake, name)
	require.Equal(t, columns, gotColumns)
	require.ElementsMatch(t, rows, gotRows)
}

func TestFoldersOnEachStore(t *testing.T) {
	run := func(t *testing.T, root string, access lakeio.Access) {
		lake := connect(t, lakeio.Config{Warehouse: root + "/lake", Catalog: "sqlite://" + t.TempDir() + "/catalog", Access: access})
		files, err := store.Open(t.Context(), root, store.Config{Options: access.Options, Environment: access.Environment})
		require.NoError(t, err)
		defer files.Close()
		for name, content := range map[string]string{
			"in/_SUCCESS":                       "done",
			"in/day=2024-01-02/zip=007/c.csv":   "id,at\n3,2024-01-01 00:00\n",
			"in/day=2024-01-02/zip=a%2Fb/d.gz":  gzipped(`{"id":4,"extra":true}`),
			"in/day=2024-01-02/zip=007/.hidden": "x",
		} {
			require.NoError(t, files.PutNew(t.Context(), name, []byte(content)))
		}
		writeParquet(t, root+"/in/day=2024-01-01/zip=12/a.parquet", access, "id int not null, at timestamp(ns)", `[{"id":1,"at":1001}]`)
		writeParquet(t, root+"/in/day=__HIVE_DEFAULT_PARTITION__/zip=12/b", access, "id bigint", `[{"id":5000000000}]`)

		result := mustRun(t, lake, Options{Files: []string{root + "/in"}, Table: "db.t", Access: access})
		require.Equal(t, []any{4, int64(4), lakeio.SnapshotID(1), []string{"day", "zip"}}, []any{result.Files, result.Rows, result.Snapshot, result.PartitionBy})
		requireTable(t, lake, "db.t", "id bigint, at timestamp(ns), extra boolean, day date, zip string",
			"1,1970-01-01T00:00:00.000001001,,2024-01-01,12", "5000000000,,,,12", "3,2024-01-01T00:00:00,,2024-01-02,007", "4,,true,2024-01-02,a/b")

		result = mustRun(t, lake, Options{Files: []string{root + "/in"}, Table: "db.t", Access: access})
		require.Equal(t, []any{false, int64(4)}, []any{result.Created, result.Rows})

		result = mustRun(t, lake, Options{Files: []string{root + "/in"}, Table: "keyed", Access: access, Spec: lakeio.TableSpec{PrimaryKey: []string{"id", "zip"}}})
		require.Equal(t, []string{"zip"}, result.PartitionBy)
		require.Contains(t, result.Notes[len(result.Notes)-1], `not partitioned by "day"`)

		result = mustRun(t, lake, Options{Files: []string{root + "/in/*/*/*.csv"}, Table: "some", Access: access, DryRun: true})
		require.Contains(t, result.Notes[0], `to get column "zip"`)
	}
	t.Run("disk", func(t *testing.T) { run(t, t.TempDir(), lakeio.Access{}) })
	t.Run("s3", func(t *testing.T) {
		root, options := storetest.S3(t)
		run(t, root, lakeio.Access{Options: options, Environment: storetest.Environment()})
	})
}

func TestParquetValuesNeverChange(t *testing.T) {
	lake, folder := newLake(t), t.TempDir()
	createTable(t, lake, "t", "id smallint")
	writeParquet(t, folder+"/big.parquet", lakeio.Access{}, "id int", `[{"id":70000}]`)
	for _, dry := range []bool{true, false} {
		_, err := Run(t.Context(), lake, Options{Files: []string{folder}, Table: "t", DryRun: dry})
		require.ErrorContains(t, err, `big.parquet: column "id"`)
	}
	mustRun(t, lake, Options{Files: []string{folder}, Table: "t", EvolveSchema: true})
	requireTable(t, lake, "t", "id int", "70000")

	out, err := os.Create(folder + "/impala.parquet")
	require.NoError(t, err)
	root := parquetschema.MustGroup(parquetschema.NewGroupNode("root", parquet.Repetitions.Required,
		parquetschema.FieldList{parquetschema.NewInt96Node("at", parquet.Repetitions.Required, -1)}, -1))
	w := file.NewParquetWriter(out, root)
	group, err := w.AppendRowGroupChecked()
	require.NoError(t, err)
	chunk, err := group.NextColumn()
	require.NoError(t, err)
	_, err = chunk.(*file.Int96ColumnChunkWriter).WriteBatch([]parquet.Int96{parquet.NewInt96([3]uint32{1001, 0, 2_440_588})}, nil, nil)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	o := Options{Files: []string{out.Name()}, Table: "old"}
	_, err = Run(t.Context(), lake, o)
	require.ErrorContains(t, err, "timestamptz(ns)")
	o.Types = types("at timestamptz(ns)")
	mustRun(t, lake, o)
	requireTable(t, lake, "old", "at timestamp(ns, UTC)", "1970-01-01T00:00:00.000001001Z")
}

func TestUpsertChangeEvolveAndOverwrite(t *testing.T) {
	lake := newLake(t)
	createTable(t, lake, "t", "id int, n tinyint not null, m decimal(3, 1)", "id")
	load := func(text string, o Options) error {
		o.Files, o.Table, o.Stdin = []string{"-"}, "t", strings.NewReader(text)
		_, err := Run(t.Context(), lake, o)
		return err
	}
	require.NoError(t, load("id,n\n1,1\n2,2\n1,3\n", Options{}))
	require.NoError(t, load("op,id,n\n-D,2,\n+I,3,4\n", Options{ChangeColumn: "op"}))
	requireTable(t, lake, "t", "id int, n tinyint, m decimal(3, 1)", "1,3,", "3,4,")

	require.ErrorContains(t, load("op,id,n\nD,1,1\n", Options{ChangeColumn: "op"}), `standard input, line 2, column "op"`)
	require.ErrorContains(t, load("id,n\n1,1\n", Options{Spec: lakeio.TableSpec{PrimaryKey: []string{"n"}}}), "primary key")
	require.ErrorContains(t, load("id,n,new\n1,300,x\n,1,y\n", Options{EvolveSchema: true}), "line 3")
	require.ErrorContains(t, load("", Options{Overwrite: true, Format: "jsonl"}), "is empty")
	requireTable(t, lake, "t", "id int, n tinyint, m decimal(3, 1)", "1,3,", "3,4,")

	require.NoError(t, load(`{"id":4,"n":300,"m":0.25,"new":[true]}`, Options{EvolveSchema: true}))
	const evolved = "id int, n smallint, m decimal(4, 2), new list<boolean>"
	requireTable(t, lake, "t", evolved, "1,3,,", "3,4,,", `4,300,0.25,"[true]"`)

	require.NoError(t, load("id;n;m\n9;1.000;1,5\n", Options{Overwrite: true}))
	requireTable(t, lake, "t", evolved, "9,1000,1.50,")
}

// The first file is written before the second shows that its numbers were not what they seemed.
func TestALoadThatNeedsASurveyStartsAgain(t *testing.T) {
	lake, folder := newLake(t), t.TempDir()
	createTable(t, lake, "t", "n double, day date")
	writeFile(t, folder, "a.tsv", "n\tday\n1.234\t2024-01-01\n")
	writeFile(t, folder, "b.tsv", "n\tday\n0,5\t01/02/2024\n1\t02/13/2024\n")
	require.EqualValues(t, 3, mustRun(t, lake, Options{Files: []string{folder}, Table: "t"}).Rows)
	requireTable(t, lake, "t", "n double, day date", "1234.0,2024-01-01", "0.5,2024-01-02", "1.0,2024-02-13")
}

func TestAnImportThatEndsEarlyLeavesNothing(t *testing.T) {
	warehouse, folder, spill := t.TempDir(), t.TempDir(), t.TempDir()
	lake := connect(t, lakeio.Config{Warehouse: warehouse})
	createTable(t, lake, "old", "id bigint, day date")
	good := writeFile(t, folder, "good.csv", "id,day\n1,2024-01-01\n")
	bad := writeFile(t, folder, "bad.csv", "id,day\n2,01/02/2024\n")
	for _, table := range []string{"old", "fresh.new"} {
		_, err := Run(t.Context(), lake, Options{Files: []string{good, bad}, Table: table})
		require.ErrorContains(t, err, "bad.csv, line 2")

		for _, pass := range []string{"Importing", "Committing"} {
			ctx, cancel := context.WithCancel(t.Context())
			_, err = Run(ctx, lake, Options{Files: []string{good}, Table: table, Progress: func(started string, _ int64) func(int64) {
				if started == pass {
					cancel()
				}
				return func(int64) {}
			}})
			require.Equal(t, lakeio.ErrCancelled, lakeio.ClassOf(err), pass)
		}
	}
	silent, feeder := io.Pipe()
	defer feeder.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = fmt.Fprint(feeder, "id\n1\n")
		cancel()
	}()
	_, err := Run(ctx, lake, Options{Files: []string{"-"}, Stdin: silent, Table: "fresh.new", Access: lakeio.Access{Options: map[string]string{"spill-dir": spill}}})
	require.ErrorIs(t, err, context.Canceled)

	tables, err := lake.Tables(t.Context(), "")
	require.NoError(t, err)
	databases, err := lake.Databases(t.Context())
	require.NoError(t, err)
	require.Equal(t, [][]string{{"default.old"}, {"default"}}, [][]string{tables, databases})
	requireTable(t, lake, "old", "id bigint, day date")
	for _, root := range []string{warehouse, spill} {
		require.NoError(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
			require.NotRegexp(t, `\.parquet|lakeio-import`, path)
			return err
		}))
	}
}

func TestRowsGoIntoATableThatIsCreatedMeanwhile(t *testing.T) {
	lake, created := newLake(t), false
	result := mustRun(t, lake, Options{
		Files: []string{writeFile(t, t.TempDir(), "a.csv", "id\n1\n")}, Table: "t",
		Progress: func(string, int64) func(int64) {
			if !created {
				created = createTable(t, lake, "t", "id tinyint") != nil
			}
			return func(int64) {}
		},
	})
	require.False(t, result.Created)
	requireTable(t, lake, "t", "id tinyint", "1")
	tables, err := lake.Tables(t.Context(), "")
	require.NoError(t, err)
	require.Len(t, tables, 1)
}

func TestADecimalCommaDoesNotReachIntoAFileOfCommas(t *testing.T) {
	folder := t.TempDir()
	writeFile(t, folder, "a.csv", "id,weight\n1,1.250\n")
	writeFile(t, folder, "b.csv", "id;weight\n2;1,5\n")
	_, err := Run(t.Context(), nil, Options{Files: []string{folder}, Table: "t", DryRun: true})
	require.ErrorContains(t, err, `a.csv, line 2, column "weight": "1.250"`)
}

func TestKeysThatDifferInALastZeroStayApart(t *testing.T) {
	example{
		name: "sections", text: "id,price\n1.1,2.50\n1.10,3.10\n", options: Options{Spec: lakeio.TableSpec{PrimaryKey: []string{"id"}}},
		columns: "id string, price double", rows: "1.1,2.5\n1.10,3.1", note: `"1.10"`,
	}.check(t, nil, "t", "f.csv")
}

func TestAStrayFileInAFolderIsRefused(t *testing.T) {
	folder := t.TempDir()
	writeFile(t, folder, "a.csv", "id\n1\n")
	writeFile(t, folder, "notes.txt", "hello\nworld\n")
	_, err := Run(t.Context(), nil, Options{Files: []string{folder}, Table: "t", DryRun: true})
	require.ErrorContains(t, err, "notes.txt, line 1: the header shares no column")
}

func TestAFileThatTwoArgumentsNameIsRefused(t *testing.T) {
	folder := t.TempDir()
	path := writeFile(t, folder, "a.csv", "id\n1\n")
	_, err := Run(t.Context(), nil, Options{Files: []string{folder, path}, Table: "t", DryRun: true})
	require.ErrorContains(t, err, "a.csv is named twice")
}

func TestAPipeIsCopiedToASpillDirThatIsNew(t *testing.T) {
	access := lakeio.Access{Options: map[string]string{"spill-dir": t.TempDir() + "/new"}}
	o := Options{Files: []string{"-"}, Stdin: strings.NewReader("id\n1\n"), Table: "t", DryRun: true, Access: access}
	require.EqualValues(t, 1, mustRun(t, nil, o).Rows)
}

func TestNotesTellOfAShortenedIDAndOfAColumnThatAnUpsertLacks(t *testing.T) {
	lake := newLake(t)
	first := writeFile(t, t.TempDir(), "a.csv", "id,name\n1234567890123456789,x\n")
	mustRun(t, lake, Options{Files: []string{first}, Table: "t", Spec: lakeio.TableSpec{PrimaryKey: []string{"id"}}})
	for _, e := range []example{
		{name: "shortened", text: "id,name\n1.23457E+18,x\n", rows: "1234570000000000000,x", note: `"1.23457E+18"`},
		{name: "lacking", text: "id\n1\n", rows: "1,", note: `lacks column "name"`},
	} {
		e.check(t, lake, "t", "f.csv")
	}
}
