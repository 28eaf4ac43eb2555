package lakeio

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/columnar"
	"lakeio/native/internal/columnar/columnartest"
	"lakeio/native/internal/compact"
	"lakeio/native/internal/datafile"
	"lakeio/native/internal/merge"
	"lakeio/native/internal/schema"
)

func folding(function string) opts {
	return opts{"merge-engine": "aggregation", "fields.default-aggregate-function": function, "bucket": "1", "write-only": "true"}
}

// compactRuns merges runs [from, to) of each bucket that has them, which no policy might choose.
func (f *fixture) compactRuns(from, to int) {
	ctx := f.t.Context()
	listing, def, err := f.list(ctx, catalog.Latest, catalog.Selector{})
	require.NoError(f.t, err)
	goal := merge.States
	if from == 0 {
		goal = merge.OldestStates
	}
	var jobs []compact.Job
	for _, bucket := range datafile.Buckets(listing.Files) {
		if runs := datafile.Runs(bucket); len(runs) >= to && datafile.HasBuckets(bucket, bucket[0].Buckets) {
			jobs = append(jobs, compact.Job{Files: slices.Concat(runs[from:to]...), Goal: goal})
		}
	}
	output := f.newOutput(ctx)
	compactor := compact.Compactor{Output: output, Table: def.Table, Version: def.version}
	must(f.lake.catalog.CommitCompaction(ctx, f.id(), output.ID, must(compactor.Run(ctx, jobs))))
}

func TestCompactingAnyNeighboursChangesNoAnswer(t *testing.T) {
	const forget, set = int(Forget), int(Set)
	groups := opts{"merge-engine": "partial-update", "fields.g1.sequence-group": "a,b", "fields.g2.sequence-group": "c,d"}
	for name, c := range map[string]struct {
		columns string
		options opts
		rows    []row // the change, and the values of key 1
		want    string
	}{
		"partial-update": {
			"p double, n int32, s string", opts{"merge-engine": "partial-update"},
			[]row{{0, 23.0, 10, nil}, {0, nil, nil, "book"}, {0, 25.2, nil, nil}}, "25.2 10 book",
		},
		"partial-update after a delete": {
			"a int32, b int32", opts{"merge-engine": "partial-update"}, []row{{0, 1, 1}, {forget, nil, nil}, {0, 2, nil}}, "2 ∅",
		},
		"sequence groups": {
			"a int32, b int32, g1 int32, c int32, d int32, g2 int32", groups,
			[]row{{0, 1, 1, 1, 1, 1, 1}, {0, 2, 2, 2, 2, 2, nil}, {0, 3, 3, 1, 3, 3, 3}, {3, 1, 1, 3, 1, 1, nil}}, "∅ ∅ 3 3 3 3",
		},
		"a retraction beats a late row": {"s int32", opts{"sequence.field": "s"}, []row{{0, 2}, {3, 9}, {0, 1}}, ""},
		"a lone -U removes the key":     {"s int32", opts{}, []row{{0, 2}, {1, 2}}, ""},
		"sum after a delete":            {"n int32", folding("sum"), []row{{0, 5}, {forget, nil}, {0, 1}}, "1"},
		"a sum is set":                  {"n int32", folding("sum"), []row{{0, 5}, {set, 0}, {0, 1}}, "1"},
		"a count is set":                {"n int32", folding("count"), []row{{0, 5}, {set, 7}, {0, nil}, {0, 9}}, "8"},
		"a sum leaves its range": {
			"n int64", folding("sum"), []row{{0, math.MaxInt64}, {0, math.MaxInt64}, {3, math.MaxInt64}, {0, -1}}, "9223372036854775806",
		},
		"the least integer is retracted": {"n int64", folding("sum"), []row{{3, math.MinInt64}, {0, -2}, {0, 1}}, "9223372036854775807"},
		"a decimal sum passes 128 bits":  {"n huge", folding("sum"), []row{{0, "9e37"}, {0, "9e37"}, {3, "9e37"}, {3, "9e37"}}, "0"},
		"a product returns to zero":      {"n int64", folding("product"), []row{{0, 1 << 62}, {0, 1 << 62}, {0, 0}}, "0"},
		"a product just fits":            {"n int8", folding("product"), []row{{0, 64}, {0, 2}, {0, -1}}, "-128"},
		"a decimal product rounds in order": {
			"n money", folding("product"), []row{{0, "100.00"}, {0, "0.05"}, {0, "-0.05"}, {0, "0.50"}}, "-0.13",
		},
		"first_value takes NULL, but no retraction": {"n int32", folding("first_value"), []row{{3, 1}, {0, nil}, {0, 2}}, "∅"},
		"first_value after a delete":                {"n int32", folding("first_value"), []row{{0, 1}, {forget, nil}, {3, 2}, {0, 3}}, "3"},
		"NaN is the greatest":                       {"x double", folding("max"), []row{{0, 1}, {0, "NaN"}, {0, "+Inf"}}, "NaN"},
		"a float sum":                               {"x float", folding("sum"), []row{{0, 1.5}, {0, nil}, {1, 0.25}}, "1.25"},
	} {
		t.Run(name, func(t *testing.T) {
			lake, text := connect(t, Config{}), "id int32, "+c.columns
			c.options["bucket"], c.options["write-only"] = "1", "true"
			want := []string{}
			if c.want != "" {
				want = []string{"1 " + c.want}
			}
			for from := range len(c.rows) - 1 {
				for to := from + 2; to <= len(c.rows); to++ {
					f := create(t, lake, text, keyedBy(text, c.options))
					for i, r := range c.rows {
						must(f.Write(t.Context(), input("op int8, "+text, append(row{r[0], 1}, r[1:]...)), withOp))
						if i == to-1 {
							f.compactRuns(from, to)
						}
					}
					f.has(want...)
					f.compactFully()
					f.has(want...)
				}
			}
		})
	}
}

func TestOnlyAPurgeDropsTheRetractionsOfASequence(t *testing.T) {
	f := keyed(t, "id int32, s int32, v string!", opts{"sequence.field": "s"})
	f.change(row{"+I", 1, 2, "a"}, row{"-D", 1, 9, nil})
	f.compactFully()
	must(f.Delete(t.Context(), nil))
	f.write(row{1, 1, "late"})
	f.has()
	must(f.Compact(t.Context(), CompactOptions{Purge: true}))
	require.Empty(t, f.files())
	f.write(row{1, 1, "late"})
	f.has("1 1 late")
}

func TestAnOverflowNamesItsColumnAndWideningCuresIt(t *testing.T) {
	f := keyed(t, "id int32, n int8, m int32", folding("sum"))
	// The states of key 1 cannot be folded, and fill more than one page.
	f.write(append(slices.Repeat([]row{{1, 100, 1}}, 20_000), row{2, 1, 1})...)
	f.write(row{1, 1, 1})
	f.compactFully()
	refused(t, failure(f.tryRows(ScanOptions{})), ErrInvalidInput, `column "n"`, "widen")
	require.Equal(t, []string{"1", "20001"}, f.rowsOf(ScanOptions{Selection: Selection{Columns: []string{"m"}}}))
	require.Equal(t, []string{"2 1 1"}, f.rowsOf(filtered("id = 2")))

	require.NoError(t, f.Alter(t.Context(), WidenColumn("n", typeNames["int32"])))
	f.has("1 2000001 20001", "2 1 1")
	f.compactFully()
	require.Equal(t, int64(2), f.files()[0].Rows)
}

func TestRowsThatATableCannotTakeAreRefusedWhenWritten(t *testing.T) {
	for words, options := range map[string]opts{
		"first-row table cannot":      {"merge-engine": "first-row"},
		"partial-update table cannot": {"merge-engine": "partial-update"},
		"fields.n.ignore-retract":     folding("max"),
		"could leave it NULL":         folding("last_value"),
	} {
		f := keyed(t, "id int32, n int32!", options)
		refused(t, f.tryChanges(row{"+I", 1, 1}, row{"-D", 1, 1}), ErrInvalidInput, words)
		refused(t, f.tryChanges(row{"+I", 1, nil}), ErrInvalidInput, `column "n"`, "NULL")
		refused(t, f.tryChanges(row{"+I", nil, 1}), ErrInvalidInput, `column "id"`, "NULL")
		refused(t, f.tryChanges(row{"+X", 1, 1}), ErrInvalidInput, `"+X"`)
		require.Zero(t, f.last())
		f.write(row{1, 1})
		f.forget(row{1})
		f.has()
	}
}

var registerGCD = sync.OnceValue(func() error {
	return RegisterAggregate("gcd", Aggregate{
		Accepts: func(t arrow.DataType) bool { return t.ID() == arrow.INT64 },
		Combine: func(values arrow.Array, offsets []int32) (arrow.Array, error) {
			out := array.NewInt64Builder(memory.DefaultAllocator)
			for i := range len(offsets) - 1 {
				var a int64
				for _, b := range arrow.GetValues[int64](values.Data(), 1)[offsets[i]:offsets[i+1]] {
					if b < 0 {
						return nil, errors.New("a negative number")
					}
					for b != 0 {
						a, b = b, a%b
					}
				}
				out.Append(a)
			}
			return out.NewArray(), nil
		},
	})
})

func TestAProgramsOwnAggregate(t *testing.T) {
	require.NoError(t, registerGCD())
	refused(t, RegisterAggregate("sum", Aggregate{Combine: func(a arrow.Array, _ []int32) (arrow.Array, error) { return a, nil }}), ErrAlreadyExists)
	f := keyed(t, "id int32, n int64", folding("gcd"))
	f.write(row{1, 24}, row{1, 36}, row{2, nil}, row{3, 7})
	f.write(row{1, nil}, row{2, nil}, row{1, 18}, row{3, nil})
	f.has("1 6", "2 ∅", "3 7")
	f.compactFully()
	f.has("1 6", "2 ∅", "3 7")
	refused(t, f.tryChanges(row{"+I", 4, -1}, row{"+I", 4, 1}), ErrInvalidInput, "gcd", "a negative number")
	refused(t, failure(f.lake.CreateTable(t.Context(), "text", columns("id int32, s string"), keyedBy("id", folding("gcd")))), ErrInvalidInput, "gcd cannot fold")
}

// Runs of very different lengths cross pages, row groups, files and spills.
func TestLargeRunsOfEveryTypeMergeAsAMapDoes(t *testing.T) {
	for seed := range uint64(seeds(2)) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			ctx, rng := t.Context(), rand.New(rand.NewPCG(seed, 9))
			lake := connect(t, Config{Access: Access{Options: opts{"memory-limit": "1 MiB"}}})
			fields := append([]schema.Field{{Name: "id", Type: &schema.Type{Kind: schema.String}}}, columnartest.Fields(rng, 4, 2)...)
			shape := schema.ToArrow(fields)
			options := opts{"bucket": strconv.Itoa(1 + int(seed%2)), "target-file-size": "256 KiB", "write-only": "true"}
			f := &fixture{must(lake.CreateTable(ctx, "t", shape, keyedBy("id", options))), t, "id string"}
			want := map[any][]any{}
			for _, size := range []int{24_000, 1, 0, 9000, 30, 3000} {
				first, rows := rng.IntN(20_000), make([][]any, size)
				for i := range rows {
					rows[i] = []any{fmt.Sprintf("a-long-shared-prefix-%06d", first+rng.IntN(2*size))}
					for _, field := range fields[1:] {
						rows[i] = append(rows[i], columnartest.Cell(rng, field))
					}
					want[rows[i][0]] = rows[i]
				}
				b := columnartest.FromRows(lake.resources.Budget, fields, rows)
				whole := columnar.ToArrow(b, shape)
				w := must(f.NewWriter(ctx, WriteOptions{}))
				for start := 0; start < size; start += 1000 {
					part := whole.NewSlice(int64(start), int64(min(start+1000, size)))
					require.NoError(t, w.Write(ctx, part))
					part.Release()
				}
				must(w.Commit(ctx))
				whole.Release()
				b.Release()
				if size == 30 {
					f.forget(rows[0][:1])
					delete(want, rows[0][0])
				}
			}
			for range 2 {
				got, reader := map[any][]any{}, must(must(f.Scan(ctx, ScanOptions{})).Read(ctx))
				count := 0
				for reader.Next() {
					b := must(columnar.FromArrow(lake.resources.Budget.NewArena(), reader.RecordBatch(), fields))
					for _, r := range columnartest.Rows(b) {
						got[r[0]], count = r, count+1
					}
					b.Release()
				}
				require.NoError(t, reader.Err())
				reader.Release()
				require.Len(t, want, count)
				require.Equal(t, want, got)
				f.compactFully()
			}
			require.Equal(t, lake.resources.Budget.Limit(), lake.resources.Budget.Free())
		})
	}
}

func TestMoreRunsThanFitInMemoryMergeInPasses(t *testing.T) {
	const text = "id int32, s string"
	f := create(t, connect(t, Config{Access: Access{Options: opts{"memory-limit": "64 KiB"}}}), text, keyedBy(text, folding("listagg")))
	w, want := must(f.NewWriter(t.Context(), WriteOptions{})), "1 0"
	var writes []*Staged
	for i := range 80 {
		require.NoError(t, w.WriteAll(t.Context(), input(text, row{1, strconv.Itoa(i)})))
		if writes = append(writes, must(w.Prepare(t.Context()))); i > 0 {
			want += fmt.Sprint(",", i)
		}
	}
	must(f.lake.Commit(t.Context(), writes...))
	f.has(want)
	f.compactFully()
	f.has(want)
}
