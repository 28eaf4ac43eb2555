package lakeio

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/keys"
)

// byLane reads the splits, from their JSON form and in order.
func (f *fixture) byLane(scan *Scan, d Division) map[int][]string {
	lanes := map[int][]string{}
	for _, split := range must(scan.Divide(f.t.Context(), d)) {
		var copied Split
		require.NoError(f.t, json.Unmarshal(must(json.Marshal(split)), &copied))
		lanes[split.Lane()] = append(lanes[split.Lane()], must(drain(f.lake.ReadSplit(f.t.Context(), &copied, 0)))...)
	}
	return lanes
}

func TestAKeyStaysInItsLaneThroughRescales(t *testing.T) {
	for _, producer := range []string{"none", "input", "lookup"} {
		t.Run(producer, func(t *testing.T) {
			ctx := t.Context()
			spec := TableSpec{PrimaryKey: []string{"id", "day"}, PartitionBy: []string{"day"}, Options: opts{"changelog-producer": producer}}
			f := create(t, connect(t, Config{}), "id int32, day string, n int32", spec)
			rowsAt := func(n int) (rows []row) {
				for id := range 60 {
					rows = append(rows, row{id, []string{"mon", "tue"}[id%2], n})
				}
				return rows
			}
			first := f.write(rowsAt(0)...)
			for i, buckets := range []int{8, 3, 2} {
				late := f.staged(rowsAt(2*i + 1)...)
				must(f.Rescale(ctx, buckets))
				must(f.lake.Commit(ctx, late...))
				f.write(rowsAt(2*i + 2)...)
			}
			require.NoError(t, f.lake.WaitForUpkeep(ctx))

			d := Division{Buckets: 4, Lanes: 5}
			start := f.byLane(must(f.Scan(ctx, at(first))), d)
			changes := f.byLane(must(f.Changes(ctx, first, ScanOptions{Selection: Selection{Filter: where("_change_type <> '-U'")}})), d)
			require.Greater(t, len(start), 3)
			total := 0
			for lane, rows := range start {
				history := map[string]string{}
				for _, line := range append(rows, changes[lane]...) {
					fields := strings.Fields(line)
					history[fields[0]] += fields[2]
				}
				for id, values := range history {
					require.Equal(t, "0123456", values, "key %s in lane %d", id, lane)
				}
				total += len(history)
			}
			require.Equal(t, 60, total)
		})
	}
}

// Savepoints hold lanes, so these numbers are part of the format.
func TestLanesNeverChange(t *testing.T) {
	require.Equal(t, []int{3, 1}, []int{keys.Lane(nil, 3, 8), keys.Lane(nil, 9, 8)})
	require.Equal(t, 1210000089%1000+2, keys.Lane([]byte("iceberg"), 2, 1000), "Iceberg's hash of this text is 1210000089")
}

func TestALargeBucketIsCutEvenly(t *testing.T) {
	ctx, rng := t.Context(), rand.New(rand.NewPCG(1, 2))
	lake := connect(t, Config{})
	f := create(t, lake, "tenant string, id int64, v int64", TableSpec{PrimaryKey: []string{"tenant", "id"}, Options: opts{"bucket": "1"}})
	for _, n := range []int{120000, 40000} {
		rows := make([]row, n)
		for i := range rows {
			rows[i] = row{"the same for all", rng.Int64N(1 << 18), rng.Int64()}
		}
		f.write(rows...)
	}
	scan := must(f.Scan(ctx, ScanOptions{}))
	whole := must(f.read(scan, nil))
	splits := must(scan.Divide(ctx, Division{SplitBytes: must(scan.Splits())[0].Bytes()/4 + 1}))
	require.Len(t, splits, 4)
	var joined []string
	for _, split := range splits {
		rows := must(drain(lake.ReadSplit(ctx, split, 0)))
		require.InEpsilon(t, len(whole)/4, len(rows), 0.05)
		joined = append(joined, rows...)
	}
	require.Equal(t, whole, joined)
}

func TestADivisionMustFitTheTable(t *testing.T) {
	ctx := t.Context()
	keyless, withKey := create(t, connect(t, Config{}), "id int32", TableSpec{}), keyed(t, "id int32", nil)
	for words, d := range map[string]Division{"negative": {SplitBytes: -1}, "65536": {Buckets: 1 << 30}, "their number": {Lanes: 2}, "keyless": {WholeFiles: true}} {
		refused(t, failure(must(withKey.Scan(ctx, ScanOptions{})).Divide(ctx, d)), ErrInvalidInput, words)
	}
	refused(t, failure(must(keyless.Scan(ctx, ScanOptions{})).Divide(ctx, Division{Buckets: 2})), ErrInvalidInput, "no buckets")

	withKey.write(row{1})
	text := must(json.Marshal(must(must(withKey.Scan(ctx, ScanOptions{})).Splits())[0]))
	for _, damage := range []string{`"cut":{"index":0,"of":0}`, `"only":{"index":0,"buckets":0}`} {
		refused(t, json.Unmarshal(fmt.Appendf(nil, "{%s,%s", damage, text[1:]), &Split{}), ErrInvalidInput, "not a split")
	}
}

func TestSharedLakesHaveOneMemoryLimit(t *testing.T) {
	open := func(shared bool, limit string) *Lake {
		return connect(t, Config{Shared: shared, Access: Access{Options: opts{"memory-limit": limit}}})
	}
	first := open(true, "32 MiB").resources
	require.Same(t, first, open(true, "32768 KiB").resources)
	require.NotSame(t, first, open(false, "32 MiB").resources)
	require.NotSame(t, first, open(true, "33 MiB").resources)

	const capacity = 24 << 20
	one, release := first.Budget.Plan(20<<20, capacity)
	two, releaseTwo := first.Budget.Plan(20<<20, capacity)
	three, releaseThree := first.Budget.Plan(20<<20, capacity)
	require.Equal(t, []int64{20 << 20, 4 << 20, 2 << 20}, []int64{one, two, three})
	release()
	releaseTwo()
	releaseThree()
	all, release := first.Budget.Plan(1<<40, capacity)
	defer release()
	require.Equal(t, int64(capacity), all)
}
