package lakeio

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"
)

// A keyStep is a row of ExplainKey. Its structs are spelled as drain spells rows, or empty if NULL.
type keyStep map[string]string

func (f *fixture) explainKey(key string, version Version) ([]keyStep, error) {
	reader, err := f.ExplainKey(f.t.Context(), where(key), version)
	if err != nil {
		return nil, err
	}
	defer reader.Release()
	var steps []keyStep
	for reader.Next() {
		step := keyStep{}
		for i, column := range reader.RecordBatch().Columns() {
			name := reader.Schema().Field(i).Name
			if members, ok := column.(*array.Struct); ok && column.IsValid(0) {
				values := make([]string, members.NumField())
				for m := range values {
					if values[m] = "∅"; members.Field(m).IsValid(0) {
						values[m] = strings.Clone(members.Field(m).ValueStr(0))
					}
				}
				step[name] = strings.Join(values, " ")
			} else if column.IsValid(0) {
				step[name] = strings.Clone(column.ValueStr(0))
			}
		}
		steps = append(steps, step)
	}
	return steps, reader.Err()
}

func (f *fixture) story(key string, version Version) (lines []string) {
	for _, s := range must(f.explainKey(key, version)) {
		require.FileExists(f.t, s["path"])
		require.NotEmpty(f.t, s["time"])
		if s["problem"] != "" {
			require.Contains(f.t, s["problem"], "does not fit")
			s["merged"] = "too large"
		}
		lines = append(lines, fmt.Sprintf("%s %s to %s: %s (%s) gives (%s)",
			s["snapshot"], s["operation"], s["through"], s["kind"], s["stored"], s["merged"]))
	}
	return lines
}

func TestExplainKeyShowsEachKindOfVersion(t *testing.T) {
	f := keyed(t, "id int64, n int8", opts{"merge-engine": "aggregation", "fields.n.aggregate-function": "sum", "write-only": "true"})
	f.write(row{1, 5}, row{2, 1})
	f.change(row{"-D", 1, 2})
	f.forget(row{1})
	f.write(row{1, 100}, row{1, 100})
	must(f.Update(t.Context(), input("n int8", row{7}), where("id = 2")))
	f.change(row{"-D", 1, 90})
	before := []string{
		"1 write to 1: accumulator (1 5) gives (1 5)",
		"2 write to 2: retraction (1 2) gives (1 3)",
		"3 delete to 3: tombstone (1 ∅) gives ()",
		"4 write to 4: accumulator continued (1 100) gives (1 100)",
		"4 write to 4: accumulator (1 100) gives (too large)",
		"6 write to 6: retraction (1 90) gives (1 110)",
	}
	require.Equal(t, before, f.story("id = 1", Version{}))
	require.Equal(t, "5 update to 5: reset accumulator (2 7) gives (2 7)", f.story("id = 2", Version{})[1])
	require.Empty(t, f.story("id = 3", Version{}))

	f.compactFully()
	require.Equal(t, before[:2], f.story("id = 1", AtSnapshot(2)))
	f.write(row{3, 1})
	f.keepOnlyLatest()
	require.Equal(t, []string{"7 compact to 6: accumulator (1 110) gives (1 110)"}, f.story("id = 1", Version{}))

	refused(t, failure(f.explainKey("id < 3", Version{})), ErrInvalidInput, "more than one key")
	refused(t, failure(f.explainKey("id = 1 AND n = 1", Version{})), ErrInvalidInput, "no other column")
	refused(t, failure(f.explainKey("", Version{})), ErrInvalidInput, "each of id")
	refused(t, failure(create(t, f.lake, "id int64", TableSpec{}).explainKey("id = 1", Version{})), ErrInvalidInput, "no primary key")
}

// A failure's subtest names its seed.
func TestExplainKeyEndsWithWhatGetReturns(t *testing.T) {
	for _, name := range slices.Sorted(maps.Keys(scenarios)) {
		for seed := 0; seed < seeds(1) && scenarios[name].engine != ""; seed++ {
			t.Run(fmt.Sprint(name, "/seed=", seed), func(t *testing.T) {
				t.Parallel()
				r := newModelRun(t, connect(t, Config{}), name, seed)
				explained := 0
				for range 12 {
					r.step()
					for range 4 {
						id, region := r.value(r.model.columns[idColumn]), r.value(r.model.columns[regionColumn])
						explained += r.compareExplanation(id, region)
					}
				}
				require.Positive(t, explained)
			})
		}
	}
}

func (r *modelRun) compareExplanation(id, region any) int {
	key := r.model.columns[:2]
	steps := must(r.explainKey(fmt.Sprintf(`"%s" = %v AND "%s" = '%v'`, key[0].name, id, key[1].name, region), Version{}))
	want, err := r.read(r.Get(r.t.Context(), input(declare(key), row{id, region}), ScanOptions{}))
	last := keyStep{}
	if len(steps) > 0 {
		last = steps[len(steps)-1]
	}
	if err != nil {
		require.EqualError(r.t, err, last["problem"])
	} else {
		require.Equal(r.t, strings.Join(want, ""), last["merged"])
		require.Empty(r.t, last["problem"])
	}
	return len(steps)
}
