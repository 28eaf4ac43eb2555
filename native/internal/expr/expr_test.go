package expr_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/expr"
	"lakeio/native/internal/parallel"
	"lakeio/native/internal/schema"
)

type scriptCase struct{ filter, result string }

func scriptCases(t testing.TB) (cases []scriptCase) {
	names, err := filepath.Glob("testdata/*.cases")
	require.NoError(t, err)
	require.NotEmpty(t, names)
	for _, name := range names {
		text, err := os.ReadFile(name)
		require.NoError(t, err)
		for line := range strings.SplitSeq(string(text), "\n") {
			if line != "" && line[0] != '#' {
				filter, result, found := strings.Cut(line, " => ")
				require.True(t, found, line)
				cases = append(cases, scriptCase{filter, result})
			}
		}
	}
	return cases
}

func parse(filter string) (*expr.Expr, error) {
	if !strings.HasPrefix(filter, "{") {
		return expr.Parse(filter)
	}
	e := &expr.Expr{}
	return e, e.UnmarshalJSON([]byte(filter))
}

// compile also checks that the filter survives a trip through JSON, as it must in a split.
func compile(t testing.TB, filter string, data *table) (*expr.Filter, error) {
	e, err := parse(filter)
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(e)
	require.NoError(t, err)
	var decoded *expr.Expr
	require.NoError(t, json.Unmarshal(encoded, &decoded), filter)
	require.Equal(t, e, decoded)
	return expr.Bind(decoded, data.fields)
}

func mustCompile(t testing.TB, filter string, data *table) *expr.Filter {
	f, err := compile(t, filter, data)
	require.NoError(t, err, filter)
	return f
}

func match(f *expr.Filter, data *table) []byte {
	out := []byte(strings.Repeat("?", data.columns[0].Len))
	f.Match(data.column, len(out), out)
	return out
}

func matchingRows(f *expr.Filter, data *table) string {
	var rows []string
	for i, hit := range match(f, data) {
		if hit != 0 {
			rows = append(rows, fmt.Sprint(i))
		}
	}
	if rows == nil {
		return "none"
	}
	return strings.Join(rows, " ")
}

func TestScripts(t *testing.T) {
	data := sample()
	for _, c := range scriptCases(t) {
		t.Run(c.filter, func(t *testing.T) {
			f, err := compile(t, c.filter, data)
			if message, fails := strings.CutPrefix(c.result, "error: "); fails {
				require.ErrorIs(t, err, errs.InvalidInput)
				require.ErrorContains(t, err, message)
				return
			}
			require.NoError(t, err)
			require.Equal(t, c.result, matchingRows(f, data))
		})
	}
}

func FuzzParse(f *testing.F) {
	data := sample()
	for _, c := range scriptCases(f) {
		f.Add(c.filter)
	}
	f.Fuzz(func(t *testing.T, text string) {
		filter, err := compile(t, text, data)
		if err != nil {
			require.ErrorIs(t, err, errs.InvalidInput)
		} else if matchingRows(filter, data) != "none" {
			require.True(t, filter.MayMatch(func(int) columnar.Stats { return columnar.Stats{Nulls: -1, Rows: 6} }))
		}
	})
}

func TestJSONForm(t *testing.T) {
	var request struct{ Filter *expr.Expr }
	require.NoError(t, json.Unmarshal([]byte(`{"filter": "a.b NOT IN (1.50, 'x', NULL) OR TRUE"}`), &request))
	encoded, err := json.Marshal(request.Filter)
	require.NoError(t, err)
	require.JSONEq(t, `{"op": "or", "args": [
		{"op": "not", "args": [{"op": "in", "args": [
			{"column": ["a", "b"]}, {"type": "number", "value": "1.50"}, {"value": "x"}, {"value": null}]}]},
		{"value": true}]}`, string(encoded))
	require.ErrorIs(t, json.Unmarshal([]byte(`{"filter": "a ="}`), &request), errs.InvalidInput)
}

func TestLimits(t *testing.T) {
	nest := func(before, inner, after string, n int) string {
		return strings.Repeat(before, n) + inner + strings.Repeat(after, n)
	}
	for filter, want := range map[string]string{
		nest("(", "ok", ")", 1<<20):                                "256 levels",
		nest("NOT ", "ok", "", 256):                                "256 levels",
		nest(`{"op":"not","args":[`, `{"value":true}`, "]}", 256):  "256 levels",
		nest(`{"op":"not","args":[`, `{"value":true}`, "]}", 9999): "depth",
		"n IN (" + nest("'',", "1)", "", 250_000):                  "250000 terms",
		nest(" ", "ok", "", 4<<20):                                 "4 MiB",
		"n = " + nest("1", "", "", 1101):                           "1100 characters",
		"name = '\xff'":                                            "UTF-8",
	} {
		_, err := parse(filter)
		require.ErrorIs(t, err, errs.InvalidInput)
		require.ErrorContains(t, err, want)
		require.Less(t, len(err.Error()), 300)
	}
	data := sample()
	require.Equal(t, "1 3 4", matchingRows(mustCompile(t, nest("NOT ", "ok", "", 255), data), data))
	require.Equal(t, "2 3", matchingRows(mustCompile(t, nest("n = 2 OR ", "n = 3", "", 2000), data), data))
}

func TestMayMatchPrunes(t *testing.T) {
	data := sample()
	stats := map[string]columnar.Stats{
		"n":    {Min: []byte{10}, Max: []byte{20}, Rows: 5},
		"ok":   {Min: []byte{1}, Max: []byte{1}, Nulls: 1, Rows: 5},
		"x":    {Min: data.columns[4].Value(1), Max: data.columns[4].Value(1), Rows: 5},
		"f":    {Min: []byte{0, 0, 0xc0, 0x7f}, Max: []byte{1}, Nulls: -1, Rows: 5}, // NaN, and too short
		"name": {Min: []byte("cat"), Max: []byte("dog"), Rows: 5},
		"raw":  {Min: []byte{}, Max: []byte{}, Rows: 5},
		"big":  {Nulls: 5, Rows: 5},
	}
	for want, filters := range map[bool][]string{
		false: {
			"n < 10", "n <= 9.9", "n > 20", "n = 15.5", "n IN (9, 21)", "n NOT BETWEEN 10 AND 20", "n IS NULL",
			"n = 15 AND NOT ok", "ok != TRUE", "x < 0", "x = 1", "name LIKE 'b%'", "name LIKE 'e_'", "raw > ''",
			"big IS NOT NULL", "big != 1", "n < big", "x BETWEEN 5 AND 6", "x > 5 AND n = 15 AND x <= 'Infinity'",
		},
		true: {
			"n <= 10", "n >= 20", "n IN (9, 15)", "n != 10", "n = 1 OR ok", "ok IS NULL", "x = 0", "x > 5", "x != 0",
			"x = 'NaN'", "f < 0", "f = 7", "f IS NULL", "name LIKE 'c%'", "name LIKE 'dog%'", "name LIKE '%a'",
			"raw = ''", "address.city = 'a'", "tags IS NULL", "x > 5 AND n < 15", "x BETWEEN 5 AND 'NaN'", "x > 5 OR x < -1",
		},
	} {
		for _, filter := range filters {
			require.Equal(t, want, mustCompile(t, filter, data).MayMatch(func(index int) columnar.Stats {
				require.Contains(t, stats, data.fields[index].Name)
				return stats[data.fields[index].Name]
			}), filter)
		}
	}
}

func TestRestrict(t *testing.T) {
	data := sample()
	onlyN := func(index int) bool { return index == 0 }
	for filter, want := range map[string]string{
		"n > 0 AND ok":                          "2 3 4",
		"NOT (n > 0 OR ok)":                     "0 1",
		"(n = 0 AND ok) OR (n = 3 AND x = 1)":   "1 3",
		"big > n":                               "0 1 2 3 4",
		"n = 0.5 AND ok":                        "none",
		"n < 3 AND (n > 0 OR ok) AND n != -128": "1 2",
	} {
		require.Equal(t, want, matchingRows(mustCompile(t, filter, data).Restrict(onlyN), data), filter)
	}
	for _, filter := range []string{"ok", "n > 0 OR ok", "NOT (n > 0 AND ok)", "TRUE"} {
		require.Nil(t, mustCompile(t, filter, data).Restrict(onlyN), filter)
	}
	require.Equal(t, []int{0, 6, 16}, mustCompile(t, "address.city = '' OR ok OR n = 1 OR n = 2", data).Columns())
}

func TestPoints(t *testing.T) {
	data := sample()
	points := func(name, filter string) any {
		if values, ok := mustCompile(t, filter, data).Points(schema.Index(data.fields, name)); ok {
			return fmt.Sprintf("%x", values)
		}
		return nil
	}
	require.Equal(t, "[01 ff]", points("n", "n IN (-1, 1, 1.0, 1.5, 999, NULL) AND ok"))
	require.Equal(t, "[02 05]", points("n", "n IN (1, 2) AND n IN (2, 3) OR NOT n != 5"))
	require.Equal(t, "[]", points("n", "n = 1 AND n = 2"))
	require.Equal(t, "[00]", points("ok", "NOT ok"))
	require.Equal(t, "[6162]", points("name", "name LIKE 'ab'"))
	require.Equal(t, "[00000000 00000080]", points("f", "f = 0"))
	require.Nil(t, points("f", "f IN (1, 'NaN')")) // NaN has many encodings
	require.Nil(t, points("address", "address.city = 'a'"))
	for _, filter := range []string{"n = 1 OR ok", "n = 1 OR n IS NULL", "n != 1", "big = 1"} {
		require.Nil(t, points("n", filter), filter)
	}
}

func TestMatchIsSafeForConcurrentUse(t *testing.T) {
	data := sample()
	f := mustCompile(t, "price = f AND (n IN (0, 3) OR name LIKE '%a%')", data)
	require.NoError(t, parallel.Each(200, 8, func(int) error {
		if rows := matchingRows(f, data); rows != "1 3" {
			return fmt.Errorf("rows %s", rows)
		}
		return nil
	}))
}

// repeated is the sample's flat columns, made longer.
func repeated(rows int) *table {
	short, long := sample(), &table{}
	for i, c := range short.columns[:15] {
		values := make([][]byte, rows)
		for row := range values {
			if from := (row*row + row/3) % c.Len; !c.IsNull(from) {
				values[row] = c.Value(from)
			}
		}
		long.add(short.fields[i].Name, newColumn(c.Type, values...))
	}
	return long
}

var typicalFilters = []string{
	"big > 2", "big = 3", "big IN (1, 2, 3, 4, 5, 6, 7, 8, 9, 10)", "price < 3", "x > 0 AND (ok OR n = 2)",
	"name = 'żółw'", "name IN ('a', '10%')", "name LIKE '%t_s%'", "n < big", "wall < at", "price = f",
}

func TestMatchDoesNotAllocateForEachValue(t *testing.T) {
	data, out := repeated(4096), make([]byte, 4096)
	for _, filter := range typicalFilters {
		f := mustCompile(t, filter, data)
		require.Less(t, testing.AllocsPerRun(3, func() { f.Match(data.column, len(out), out) }), 30.0, filter)
	}
}

func BenchmarkMatch(b *testing.B) {
	data, out := repeated(8192), make([]byte, 8192)
	for _, filter := range typicalFilters {
		b.Run(filter, func(b *testing.B) {
			f := mustCompile(b, filter, data)
			for b.Loop() {
				f.Match(data.column, len(out), out)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(out)), "ns/row")
		})
	}
}
