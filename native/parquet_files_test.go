package lakeio

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"lakeio/native/internal/store/storetest"
)

// folder is a place for plain files.
type folder struct {
	ParquetFiles
	t    *testing.T
	root string
}

func localFolder(t *testing.T) folder { return folder{t: t, root: t.TempDir()} }

func onBothStores(t *testing.T, test func(t *testing.T, f folder)) {
	t.Run("disk", func(t *testing.T) { test(t, localFolder(t)) })
	t.Run("s3", func(t *testing.T) {
		root, options := storetest.S3(t)
		test(t, folder{ParquetFiles{Access{options, storetest.Environment()}, true}, t, root})
	})
}

func (f folder) put(name, text string, rows ...row) {
	require.NoError(f.t, WriteParquet(f.t.Context(), f.root+"/"+name, input(text, rows...), WriteParquetOptions{Access: f.Access}))
}

func (f folder) source(names ...string) (s ParquetSource) {
	for _, name := range names {
		s.URIs = append(s.URIs, f.root+"/"+name)
	}
	return s
}

func (f folder) describe(source ParquetSource) (string, error) {
	described, err := f.Describe(f.t.Context(), source, -1)
	if err != nil {
		return "", err
	}
	var fields []string
	for _, field := range described.Fields() {
		fields = append(fields, field.Name+" "+field.Type.String())
	}
	return strings.Join(fields, ", "), nil
}

// read passes each split through JSON, as an engine does. Without columns it infers them.
func (f folder) read(source ParquetSource, as *arrow.Schema, selection Selection) (lines []string, err error) {
	ctx := f.t.Context()
	if as == nil {
		if as, err = f.Describe(ctx, source, -1); err != nil {
			return nil, err
		}
	}
	splits, err := f.Plan(ctx, source, as, selection, ParquetSizing{SplitBytes: 64 << 20})
	for i := 0; err == nil && i < len(splits); i++ {
		var split ParquetSplit
		require.NoError(f.t, json.Unmarshal(must(json.Marshal(splits[i])), &split))
		var more []string
		more, err = drain(f.Read(ctx, &split))
		lines = append(lines, more...)
	}
	return lines, err
}

func (f folder) has(name string, lines ...string) {
	f.t.Helper()
	require.ElementsMatch(f.t, lines, must(f.read(f.source(name), nil, Selection{})))
}

func (f folder) stage(name string, n int) StagedParquet {
	w := must(f.NewWriter(f.t.Context(), f.root+"/out/"+name, ""))
	defer w.Close()
	require.NoError(f.t, w.Write(f.t.Context(), record(columns("n int32"), row{n})))
	var staged StagedParquet
	require.NoError(f.t, json.Unmarshal(must(json.Marshal(must(w.Prepare(f.t.Context())))), &staged))
	return staged
}

func (f folder) publish(job ParquetJob, writes ...StagedParquet) error {
	job.URI, job.Writes = f.root+"/out", writes
	for _, write := range writes {
		job.Names = append(job.Names, filepath.Base(write.URI))
	}
	return f.Publish(f.t.Context(), job)
}

func TestFilesWhoseColumnsDiffer(t *testing.T) {
	onBothStores(t, func(t *testing.T, f folder) {
		f.put("t/a.parquet", "id int32!, name string", row{1, "one"})
		f.put("t/b.parquet", "price money, ID int64", row{"2.50", 1 << 40})
		for _, hidden := range []string{"_metadata", ".a.crc", "_temporary/0/c.parquet"} {
			f.put("t/"+hidden, "id string", row{"hidden"})
		}
		source := f.source("t")
		require.Equal(t, "id int32, name utf8, price decimal(6, 2), ID int64", must(f.describe(source)))
		source.IgnoreCase = true
		require.Equal(t, []string{"1 one ∅", "1099511627776 ∅ 2.5"}, must(f.read(source, nil, Selection{})))
		require.Equal(t, []string{"2.5"}, must(f.read(source, nil, Selection{Columns: []string{"price"}, Filter: where("name IS NULL AND id > 1")})))
		require.Equal(t, []string{"one"}, must(f.read(source, nil, Selection{Columns: []string{"name"}, Limit: new(int64(1))})))
		refused(t, failure(f.read(source, columns("id int32"), Selection{})), ErrInvalidInput, "b.parquet", `"id"`, "range")
		refused(t, failure(f.read(source, columns("name int32"), Selection{Filter: where("name = 7")})), ErrInvalidInput, "a.parquet", `"name"`)

		f.put("t/c.parquet", "name date", row{"2026-01-01"})
		refused(t, failure(f.describe(source)), ErrInvalidInput, "c.parquet", `"name"`)
		f.has("t/[ab]*.parquet", "1 one ∅ ∅", "∅ ∅ 2.5 1099511627776")
		f.has("t/a.parquet", "1 one")
		refused(t, failure(f.describe(f.source("t/a.parquet", "t/a"))), ErrNotFound, "t/a;")
	})
}

func TestFoldersSetColumns(t *testing.T) {
	onBothStores(t, func(t *testing.T, f folder) {
		f.put("t/day=2026-01-31/n=7/city=Z%C3%BCrich%2F5%/a", "v int32", row{1})
		f.put("t/day=2026-02-01/n=5000000000/city=__HIVE_DEFAULT_PARTITION__/a", "v int32", row{2}, row{3})
		source := f.source("t/")
		require.Equal(t, "v int32, day date32, n int64, city utf8", must(f.describe(source)))
		f.has("t", "1 2026-01-31 7 Zürich/5%", "2 2026-02-01 5000000000 ∅", "3 2026-02-01 5000000000 ∅")
		as := columns("v int32, n huge, city string")
		for filter, want := range map[string][]string{"n = 7": {"1"}, "city IS NULL": {"2", "3"}, "n = 7 OR v = 3": {"1", "3"}} {
			require.Equal(t, want, must(f.read(source, as, Selection{Columns: []string{"v"}, Filter: where(filter)})))
		}
		require.Len(t, must(f.Plan(t.Context(), source, as, Selection{Filter: where("n > 7")}, ParquetSizing{})), 1)
		refused(t, failure(f.read(source, columns("n int32"), Selection{})), ErrInvalidInput, `"n"`, "5000000000")
		refused(t, f.Check(t.Context(), ParquetJob{URI: source.URIs[0], Mode: "append"}), ErrInvalidInput, "subfolders")

		f.put("t/beside", "v int32", row{4})
		refused(t, failure(f.describe(source)), ErrInvalidInput, "beside", `"day"`)
		f.put("t/backup/a", "v int32", row{5})
		refused(t, failure(f.describe(source)), ErrInvalidInput, `"backup"`)
		source.Recursive = true
		require.Equal(t, []string{"5", "4", "1", "2", "3"}, must(f.read(source, nil, Selection{})))
	})
}

func TestLargeFilesAreCutBetweenRowGroups(t *testing.T) {
	const rows = 3<<20 + 5
	f, schema, rng := localFolder(t), columns("n int32!, noise int8!"), rand.New(rand.NewPCG(1, 2))
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	for i := range int32(rows) {
		builder.Field(0).(*array.Int32Builder).Append(i)
		builder.Field(1).(*array.Int8Builder).Append(int8(rng.Int()))
	}
	w := must(f.NewWriter(t.Context(), f.root+"/large", "none"))
	require.NoError(t, w.Write(t.Context(), builder.NewRecordBatch()))
	require.NoError(t, w.Commit(t.Context()))
	refused(t, w.Commit(t.Context()), ErrInvalidInput, "finished")

	size := must(os.Stat(f.root + "/large")).Size()
	for bytes, count := range map[int64]int{1: 4, size/3 + 1: 3, size: 1} {
		splits := must(f.Plan(t.Context(), f.source("large"), schema, Selection{}, ParquetSizing{SplitBytes: bytes}))
		require.Len(t, splits, count)
		next := int32(0)
		for _, split := range splits {
			reader := must(f.Read(t.Context(), &split))
			for reader.Next() {
				values := reader.RecordBatch().Column(0).(*array.Int32).Int32Values()
				require.Equal(t, []int32{next, next + int32(len(values)) - 1}, []int32{values[0], values[len(values)-1]})
				next += int32(len(values))
			}
			require.NoError(t, reader.Err())
		}
		require.EqualValues(t, rows, next)
	}
	counted := must(f.Plan(t.Context(), f.source("large"), schema, Selection{Columns: []string{}}, ParquetSizing{}))
	require.True(t, len(counted) == 1 && counted[0].Exact && counted[0].Rows == rows)
}

func TestManySmallFilesKeepTheirOrder(t *testing.T) {
	onBothStores(t, func(t *testing.T, f folder) {
		var want []string
		for i := range 20 {
			f.put(fmt.Sprintf("%02d", i), "n int32", row{i})
			want = append(want, fmt.Sprint(i))
		}
		require.Equal(t, want, must(f.read(f.source(""), nil, Selection{})))
		splits := must(f.Plan(t.Context(), f.source(""), columns("n int32"), Selection{}, ParquetSizing{SplitBytes: 1 << 30, Tasks: 2}))
		require.Len(t, splits, 2)
		abandoned := must(f.Read(t.Context(), &splits[0]))
		require.True(t, abandoned.Next())
		abandoned.Release()
	})
}

func TestOnlyPublishedFilesAreVisible(t *testing.T) {
	onBothStores(t, func(t *testing.T, f folder) {
		loser, winner := f.stage("a", 0), f.stage("a", 1)
		require.Error(t, failure(f.describe(f.source("out"))))
		require.NoError(t, f.publish(ParquetJob{Mode: "create"}, winner))
		f.has("out", "1")
		refused(t, f.publish(ParquetJob{Mode: "overwrite"}, loser), ErrAlreadyExists, "out/a")
		refused(t, f.publish(ParquetJob{Mode: "create"}, f.stage("b", 2)), ErrAlreadyExists)
		require.NoError(t, f.publish(ParquetJob{Mode: "append"}, f.stage("c", 3)))

		// A file that is gone takes the whole overwrite with it.
		gone := f.stage("e", 5)
		require.NoError(t, f.Discard(t.Context(), ParquetJob{URI: f.root + "/out", Names: []string{"e"}}))
		require.Error(t, f.publish(ParquetJob{Mode: "overwrite"}, f.stage("d", 4), gone))
		f.has("out", "1", "3")

		f.put("out/k=1/old", "n int32", row{9})
		require.NoError(t, f.publish(ParquetJob{Mode: "overwrite"}, f.stage("f", 6)))
		f.has("out", "6")
		refused(t, f.Check(t.Context(), ParquetJob{URI: f.root + "/out/f", Mode: "overwrite"}), ErrInvalidInput, "is a file")
		if entries, err := os.ReadDir(f.root + "/out"); err == nil {
			require.Len(t, entries, 2, "the file and _SUCCESS")
		}
	})
}

func TestAWriterThatFailsLeavesNothing(t *testing.T) {
	f, schema := localFolder(t), columns("n int32")
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for _, end := range []func(*ParquetWriter) error{
		func(w *ParquetWriter) error { return w.Write(t.Context(), record(columns("other int32"), row{1})) },
		func(w *ParquetWriter) error { return w.Commit(cancelled) },
		func(w *ParquetWriter) error { w.Close(); return w.Commit(t.Context()) },
	} {
		w := must(f.NewWriter(t.Context(), f.root+"/a", ""))
		require.NoError(t, w.Write(t.Context(), record(schema, slices.Repeat([]row{{1}}, 20_000)...)))
		require.Error(t, end(w))
		require.Error(t, w.Commit(t.Context()))
		require.Empty(t, must(os.ReadDir(f.root)))
	}
}

func TestLinksAreReadButNotOverwrittenThrough(t *testing.T) {
	f := localFolder(t)
	f.put("elsewhere/a", "n int32", row{1})
	require.NoError(t, os.Mkdir(f.root+"/out", 0o777))
	require.NoError(t, os.Symlink(f.root+"/elsewhere", f.root+"/out/k=5"))
	f.has("out", "1 5")
	require.NoError(t, f.publish(ParquetJob{Mode: "overwrite"}, f.stage("b", 2)))
	f.has("out", "2")
	f.has("elsewhere", "1")
}
