package lakeio

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"lakeio/native/internal/store"
	"lakeio/native/internal/store/storetest"
)

func sortBy(names ...string) CompactOptions { return CompactOptions{Order: &RowOrder{SortBy: names}} }

func zOrderBy(names ...string) CompactOptions {
	return CompactOptions{Order: &RowOrder{ZOrderBy: names}}
}

func (f *fixture) rowsAsStored() []string { return must(f.read(f.Scan(f.t.Context(), ScanOptions{}))) }

func TestSortedCompactionIsAStableSortOfTheSameRows(t *testing.T) {
	// Each list is ascending.
	names := []any{nil, "", "a", "a\x00", "a\x00b", "ab", "é"}
	scores := []any{nil, "-Inf", -1.5, 0, 2.5, "+Inf", "NaN"}
	for seed := range uint64(seeds(2)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			// The least memory spills every batch, and merges the spills in passes.
			lake := connect(t, Config{Access: Access{Options: opts{"memory-limit": []string{"64 KiB", "64 MiB"}[seed%2]}}})
			f := create(t, lake, "n int32!, name string, score double", TableSpec{Options: opts{"write-only": "true"}})
			var places [][2]int
			for range 20 {
				var rows []row
				for range 1 + random.IntN(60) {
					place := [2]int{random.IntN(len(names)), random.IntN(len(scores))}
					places, rows = append(places, place), append(rows, row{random.IntN(3), names[place[0]], scores[place[1]]})
				}
				f.write(rows...)
			}
			before, written := f.rowsAsStored(), f.last()
			order := make([]int, len(before))
			for i := range order {
				order[i] = i
			}
			slices.SortStableFunc(order, func(a, b int) int { return slices.Compare(places[a][:], places[b][:]) })
			var want []string
			for _, i := range order {
				want = append(want, before[i])
			}

			require.Equal(t, "compact", must(f.Compact(t.Context(), sortBy("name", "score"))).Operation)
			require.Equal(t, want, f.rowsAsStored())
			require.Len(t, f.files(), 1)
			must(f.Compact(t.Context(), zOrderBy("score", "n", "name")))
			f.has(before...)
			require.Empty(t, f.changesAfter(written))
		})
	}
}

func TestZOrderOfAGridIsTheZCurve(t *testing.T) {
	f := create(t, connect(t, Config{}), "x int64, y string, z double", TableSpec{})
	xs := []any{nil, -7, 8, int64(math.MaxInt64)}
	ys := []string{"item-0001", "item-0002", "item-0003", "z"}
	zs := []string{"0.001", "0.002", "+Inf", "NaN"}
	var rows []row
	for _, cell := range rand.New(rand.NewPCG(1, 1)).Perm(64) {
		rows = append(rows, row{xs[cell/16], ys[cell/4%4], zs[cell%4]})
	}
	f.write(rows...)
	must(f.Compact(t.Context(), zOrderBy("x", "y", "z")))
	var want []string
	for step := range 64 {
		along := func(axis int) int { return step>>(5-axis)&1<<1 | step>>(2-axis)&1 }
		want = append(want, fmt.Sprint(cmp.Or(xs[along(0)], "∅"), " ", ys[along(1)], " ", zs[along(2)]))
	}
	require.Equal(t, want, f.rowsAsStored())
}

func TestOrderedCompactionTakesEveryFlatTypeAndCarriesNestedOnes(t *testing.T) {
	const text = "a bool, b int8, c float, d binary, e date, f timestamp, g huge, h string"
	f := create(t, connect(t, Config{}), text, TableSpec{})
	f.write(
		row{true, 1, 1.5, "/w==", "2026-01-02", "2026-01-02T00:00:00", "10000000000000000000000", "b"},
		row{false, -1, -1.5, "AA==", "1960-01-02", "1960-01-02T00:00:00", "-10000000000000000000000", "a"},
		row{nil, nil, nil, nil, nil, nil, nil, nil},
	)
	nested := arrow.NewSchema([]arrow.Field{{Name: "tags", Type: arrow.ListOf(arrow.PrimitiveTypes.Int64), Nullable: true}}, nil)
	must(f.Write(t.Context(), readerOf(nested, record(nested, row{"[1,2]"})), WriteOptions{EvolveSchema: true}))
	was := f.rowsAsStored()
	want := []string{was[2], was[3], was[1], was[0]}
	all := strings.Split("abcdefgh", "")
	orders := []CompactOptions{zOrderBy(all...)}
	for _, name := range all {
		orders = append(orders, sortBy(name))
	}
	unsorted := AtSnapshot(f.last())
	for _, options := range orders {
		must(f.Compact(t.Context(), options))
		require.Equal(t, want, f.rowsAsStored(), "%+v", options.Order)
		must(f.Rollback(t.Context(), unsorted))
	}
	refused(t, failure(f.Compact(t.Context(), sortBy("tags"))), ErrInvalidInput, `"tags"`, "has no order", "not nested")
}

func TestOrderedCompactionRefusals(t *testing.T) {
	lake := connect(t, Config{})
	const text = "id int64, name string"
	try := func(spec TableSpec, options CompactOptions) error {
		return failure(create(t, lake, text, spec).Compact(t.Context(), options))
	}
	refused(t, try(keyedBy(text, nil), sortBy("name")), ErrInvalidInput, "primary key", "keyless table")
	refused(t, try(TableSpec{Options: opts{"bucket-key": "id"}}, zOrderBy("id", "name")), ErrInvalidInput, "arrival order", "without bucket-key")
	refused(t, try(TableSpec{}, sortBy("nome")), ErrInvalidInput, `"nome"`, `"name"`)
	refused(t, try(TableSpec{}, zOrderBy("id", "id")), ErrInvalidInput, "named twice")
	refused(t, try(TableSpec{}, sortBy()), ErrInvalidInput, "no column")
	refused(t, try(TableSpec{}, zOrderBy(strings.Split("abcdefghi", "")...)), ErrInvalidInput, "at most 8")
	both := CompactOptions{Order: &RowOrder{SortBy: []string{"id"}, ZOrderBy: []string{"name"}}}
	refused(t, try(TableSpec{}, both), ErrInvalidInput, "not both")
	require.NoError(t, try(TableSpec{Options: opts{"bucket-key": "id", "bucket": "-1"}}, sortBy("name")))
}

func TestOrderedCompactionTakesOnlyTheChosenPartitions(t *testing.T) {
	f := create(t, connect(t, Config{}), "day int32, n int32", TableSpec{PartitionBy: []string{"day"}})
	f.write(row{1, 2}, row{1, 1}, row{2, 2}, row{2, 1}, row{3, 2}, row{3, 1})
	options := sortBy("n")
	options.Filter = where("day = 2")
	must(f.Compact(t.Context(), options))
	require.Equal(t, []string{"1 2", "1 1", "2 1", "2 2", "3 2", "3 1"}, f.rowsAsStored())

	var rewritten int64
	for part := range 2 {
		options := sortBy("n")
		options.Part, options.Parts = part, 2
		if before, done := f.last(), must(f.Compact(t.Context(), options)); done.ID > before {
			rewritten += done.RemovedFiles
		}
	}
	require.EqualValues(t, 3, rewritten)
	require.Equal(t, []string{"1 1", "1 2", "2 1", "2 2", "3 1", "3 2"}, f.rowsAsStored())
}

func TestOrderedCompactionBesideOtherCommits(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(f *fixture)
		want      []string
	}{
		"append": {func(f *fixture) { f.write(row{0}) }, []string{"1", "2", "3", "0"}},
		"delete": {func(f *fixture) { must(f.Delete(f.t.Context(), where("n = 2"))) }, []string{"1", "3"}},
		"update": {func(f *fixture) { must(f.Update(f.t.Context(), input("n int32", row{9}), where("n = 1"))) }, []string{"2", "3", "9"}},
	} {
		t.Run(name, func(t *testing.T) {
			warehouse := t.TempDir()
			lake, faulty := connectFaulty(t, Config{Warehouse: warehouse})
			f := create(t, lake, "n int32", TableSpec{})
			f.write(row{3}, row{1})
			f.write(row{2})
			other := &fixture{must(connect(t, Config{Warehouse: warehouse}).Table(t.Context(), "t0")), t, f.columns}
			var once sync.Once
			faulty.SetHook(func(op storetest.Op, _ string) error {
				if op == storetest.Create {
					once.Do(func() { c.meanwhile(other) })
				}
				return nil
			})
			must(f.Compact(t.Context(), sortBy("n")))
			require.Equal(t, c.want, f.rowsAsStored())
		})
	}
}

func TestFailedOrderedCompactionChangesNothing(t *testing.T) {
	lake, faulty := connectFaulty(t, Config{Access: Access{Options: opts{"memory-limit": "64 KiB"}}})
	f := create(t, lake, "a int32, b int32", TableSpec{Options: opts{"write-only": "true"}})
	f.write(row{2, 2}, row{1, 2})
	f.write(row{1, 1})
	stored := f.stored()
	for n := 1; ; n++ {
		faulty.SetHook(storetest.FailAt(n))
		_, err := f.Compact(t.Context(), zOrderBy("a", "b"))
		faulty.SetHook(nil)
		if err == nil {
			break
		}
		require.ErrorIs(t, err, storetest.ErrInjected)
		require.Equal(t, stored, f.stored())
	}
	require.Equal(t, []string{"1 1", "1 2", "2 2"}, f.rowsAsStored())
}

const awkwardColumns = "amount int64, url string, ratio double"

// awkwardRows has columns that raw bits order badly: amounts with a long tail, and a fifth of them
// 0; a long shared prefix; a tiny range, with NULL and NaN.
func awkwardRows(random *rand.Rand, n int) array.RecordReader {
	schema := columns(awkwardColumns)
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	amounts, _ := builder.Field(0).(*array.Int64Builder)
	urls, _ := builder.Field(1).(*array.StringBuilder)
	ratios, _ := builder.Field(2).(*array.Float64Builder)
	for range n {
		amounts.Append(int64(math.Exp2(75*random.Float64() - 15)))
		urls.Append(fmt.Sprint("https://shop.example/catalogue/items/", 100000+random.IntN(100000)))
		switch ratio := random.Float64(); {
		case ratio < 0.05:
			ratios.AppendNull()
		case ratio > 0.95:
			ratios.Append(math.NaN())
		default:
			ratios.Append(1 + ratio/1e6)
		}
	}
	return readerOf(schema, builder.NewRecordBatch())
}

func TestOrderedCompactionLetsFiltersSkipMostBytes(t *testing.T) {
	const writes, rowsEach, limit = 8, 64 << 10, 16 << 20
	meter := &metered{}
	var faulty *storetest.Faulty
	lake := connect(t, Config{
		Access: Access{Options: opts{"memory-limit": fmt.Sprint(limit), "threads": "2"}},
		wrapStore: func(s store.Store) store.Store {
			faulty = storetest.NewFaulty(s)
			meter.Store = faulty
			return meter
		},
	})
	f := create(t, lake, awkwardColumns, TableSpec{Options: opts{"write-only": "true", "target-file-size": "256 KiB"}})
	random := rand.New(rand.NewPCG(7, 7))
	for range writes {
		must(f.Write(t.Context(), awkwardRows(random, rowsEach), WriteOptions{}))
	}
	const (
		onAmount = "amount BETWEEN 1000 AND 1100"
		onURL    = "url = 'https://shop.example/catalogue/items/160000'"
		onRatio  = "ratio BETWEEN 1.000000600 AND 1.000000601"
	)
	scan := func(filter string) (rows []string, bytes int64) {
		_, bytes = meter.during(func() { rows = f.rowsOf(filtered(filter)) })
		return rows, bytes
	}
	want, unordered := map[string][]string{}, map[string]int64{}
	for _, filter := range []string{onAmount, onURL, onRatio} {
		want[filter], unordered[filter] = scan(filter)
		require.NotEmpty(t, want[filter])
	}
	readsAtMost := func(share float64, filters ...string) {
		t.Helper()
		for _, filter := range filters {
			rows, bytes := scan(filter)
			t.Logf("%s reads %.1f%% of %d bytes", filter, 100*float64(bytes)/float64(unordered[filter]), unordered[filter])
			require.Equal(t, want[filter], rows)
			require.Less(t, float64(bytes), share*float64(unordered[filter]), filter)
		}
	}

	var peak atomic.Int64
	idle := MemoryInUse()
	faulty.SetHook(func(storetest.Op, string) error {
		peak.Store(max(peak.Load(), MemoryInUse()-idle))
		return nil
	})
	must(f.Compact(t.Context(), sortBy("url")))
	faulty.SetHook(nil)
	t.Logf("sorting took %d MiB at most", peak.Load()>>20)
	require.Less(t, peak.Load(), int64(limit+limit/4), "all the rows with their keys take over 60 MiB")
	readsAtMost(0.05, onURL)

	// 64 pages make a grid of 8 by 8. A page that spans a jump of the curve is wider than a cell.
	must(f.Compact(t.Context(), zOrderBy("url", "amount")))
	readsAtMost(0.3, onURL, onAmount)
	must(f.Compact(t.Context(), zOrderBy("ratio", "url")))
	readsAtMost(0.3, onURL, onRatio)
	require.EqualValues(t, writes*rowsEach, must(must(f.Scan(t.Context(), ScanOptions{})).Count(t.Context())))

	ordered := f.livePaths()
	f.write(row{-1, "a", 0})
	f.write(row{-2, "z", 2})
	f.compactFully()
	kept := slices.DeleteFunc(f.livePaths(), func(path string) bool { return !slices.Contains(ordered, path) })
	require.GreaterOrEqual(t, len(kept), len(ordered)-1, "only a small last file may be joined with new rows")
	readsAtMost(0.3, onURL, onRatio)
}

func BenchmarkOrderedCompaction(b *testing.B) {
	const rows = 4 << 20
	f := create(b, connect(b, Config{}), awkwardColumns, TableSpec{Options: opts{"write-only": "true"}})
	unordered := must(f.Write(b.Context(), awkwardRows(rand.New(rand.NewPCG(7, 7)), rows), WriteOptions{})).ID
	for name, options := range map[string]CompactOptions{"sort": sortBy("url"), "zorder": zOrderBy("amount", "url", "ratio")} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(f.Compact(b.Context(), options))
				must(f.Rollback(b.Context(), AtSnapshot(unordered)))
			}
			b.ReportMetric(float64(b.N*rows)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}
