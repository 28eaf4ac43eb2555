package render

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"lakeio/native/cmd/lakeio/internal/columntext"
	"lakeio/native/internal/columnar"
	"lakeio/native/internal/columnar/columnartest"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
)

// record builds rows from Arrow's JSON: an array of objects.
func record(t testing.TB, columns, rows string) arrow.RecordBatch {
	fields, err := columntext.Parse(columns)
	require.NoError(t, err)
	built, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), strings.NewReader(rows))
	require.NoError(t, err)
	return built
}

func printed(t testing.TB, format Format, width int, records ...arrow.RecordBatch) string {
	var out strings.Builder
	w := NewWriter(&out, format, records[0].Schema(), width)
	for _, r := range records {
		require.NoError(t, w.Write(r))
	}
	require.NoError(t, w.Close())
	return out.String()
}

func TestEachTypeInEachFormat(t *testing.T) {
	const big = "-9999999999999999999999999999.0000000001"
	for _, c := range []struct{ kind, input, json, csv, table string }{
		{"boolean", `true`, `true`, `true`, `true`},
		{"bigint", `-9223372036854775808`, `-9223372036854775808`, `-9223372036854775808`, `-9223372036854775808`},
		{"double", `3`, `3.0`, `3.0`, `3.0`},
		{"double", `"-0"`, `-0.0`, `-0.0`, `-0.0`},
		{"double", `1e21`, `1e+21`, `1e+21`, `1e+21`},
		{"float", `0.1`, `0.1`, `0.1`, `0.1`},
		{"double", `"NaN"`, `"NaN"`, `NaN`, `NaN`},
		{"float", `"-Inf"`, `"-Infinity"`, `-Infinity`, `-Infinity`},
		{"decimal(5, 3)", `"-0.05"`, `-0.050`, `-0.050`, `-0.050`},
		{"decimal(38, 10)", `"` + big + `"`, big, big, big},
		{"string", `null`, `null`, ``, `NULL`},
		{"string", `""`, `""`, `""`, ``},
		{"string", `"NULL"`, `"NULL"`, `"NULL"`, `NULL`},
		{"string", `" é"`, `" é"`, `" é"`, ` é`},
		{"string", `"a\"\\\n\u001b[2J"`, `"a\"\\\n\u001b[2J"`, "\"a\"\"\\\n\x1b[2J\"", `a"\\n\x1b[2J`},
		{"string", `"\u202e\u009b"`, "\"\u202e\u009b\"", "\u202e\u009b", `\u202e\u009b`},
		{"binary", `"AP8="`, `"AP8="`, `AP8=`, `0x00ff`},
		{"binary", `""`, `""`, `""`, `0x`},
		{"date", `-1`, `"1969-12-31"`, `1969-12-31`, `1969-12-31`},
		{"date", `3000000`, `"+10183-09-21"`, `+10183-09-21`, `+10183-09-21`},
		{"time(ms)", `3723040`, `"01:02:03.040"`, `01:02:03.040`, `01:02:03.040`},
		{"timestamp(ns)", `-1`, `"1969-12-31T23:59:59.999999999"`, `1969-12-31T23:59:59.999999999`, `1969-12-31 23:59:59.999999999`},
		{"timestamp(ms, Asia/Tokyo)", `1000`, `"1970-01-01T00:00:01Z"`, `1970-01-01T00:00:01Z`, `1970-01-01 00:00:01Z`},
		{"list<string>", `["a", null]`, `["a",null]`, `"[""a"",null]"`, `["a",null]`},
		{"map<int, struct<b binary>>", `[{"key": 1, "value": {"b": "AA=="}}]`, `{"1":{"b":"AA=="}}`, `"{""1"":{""b"":""AA==""}}"`, `{"1":{"b":"AA=="}}`},
		{"map<list<string>, int>", `[{"key": ["k"], "value": null}]`, `{"[\"k\"]":null}`, `"{""[\""k\""]"":null}"`, `{"[\"k\"]":null}`},
	} {
		r := record(t, "v "+c.kind, `[{"v": `+c.input+`}]`)
		assert.Equal(t, `{"v":`+c.json+"}\n", printed(t, JSONLines, 0, r), c.kind)
		assert.Equal(t, "v\n"+c.csv+"\n", printed(t, CSV, 0, r), c.kind)
		assert.Equal(t, c.table, strings.Split(printed(t, Table, 0, r), "\n")[2], c.kind)
	}
}

func TestNoRows(t *testing.T) {
	r := record(t, `a int, "b,c" string`, `[]`)
	assert.Equal(t, "[]\n", printed(t, JSON, 0, r))
	assert.Empty(t, printed(t, JSONLines, 0, r))
	assert.Equal(t, "a,\"b,c\"\n", printed(t, CSV, 0, r))
	assert.Equal(t, "a  b,c\n─  ───\n(0 rows)\n", printed(t, Table, 80, r))
}

func TestARowOfNullsIsNotAnEmptyRow(t *testing.T) {
	assert.Equal(t, "a,b,c\n,\"\",\n,,1\n", printed(t, CSV, 0, record(t, "a string, b int, c int", `[{}, {"c": 1}]`)))
}

func TestDecimalsAgreeWithBigNumbers(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		digits, scale := make([]byte, 1+rng.IntN(38)), rng.IntN(39)
		for i := range digits {
			digits[i] = "0009123456789"[rng.IntN(13)]
		}
		n, _ := new(big.Int).SetString([]string{"", "-"}[rng.IntN(2)]+string(digits), 10)
		want := new(big.Rat).SetFrac(n, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil))
		require.Equal(t, want.FloatString(scale), string(appendDecimal(nil, decimal128.FromBigInt(n), scale)))
	}
}

func randomRecord(t testing.TB, seed uint64, columns, depth, rows int) arrow.RecordBatch {
	rng := rand.New(rand.NewPCG(seed, 0))
	fields := columnartest.Fields(rng, columns, depth)
	batch := columnartest.Batch(rng, offheap.NewBudget(1<<30), fields, rows)
	defer batch.Release()
	r := columnar.ToArrow(batch, schema.ToArrow(fields))
	t.Cleanup(r.Release)
	return r
}

// The record is formatted in several pieces, whole and as slices.
func TestStandardParsersReadRandomRows(t *testing.T) {
	const columns, rows = 30, 1200
	whole := randomRecord(t, 1, columns, 2, rows)
	slices := []arrow.RecordBatch{whole.NewSlice(0, 0), whole.NewSlice(0, 13), whole.NewSlice(13, rows)}
	for _, slice := range slices {
		defer slice.Release()
	}

	text := printed(t, JSON, 0, whole)
	require.Equal(t, text, printed(t, JSON, 0, slices...))
	var objects []map[string]json.RawMessage
	require.NoError(t, json.Unmarshal([]byte(text), &objects))
	require.Len(t, objects, rows)

	lines, err := csv.NewReader(strings.NewReader(printed(t, CSV, 0, slices...))).ReadAll()
	require.NoError(t, err)
	require.Len(t, lines, 1+rows)
	for row, object := range objects {
		for c, name := range lines[0] {
			want := string(object[name])
			if want == "null" {
				want = ""
			} else if want[0] == '"' {
				require.NoError(t, json.Unmarshal(object[name], &want))
			}
			if got := lines[1+row][c]; got != want {
				require.Equal(t, want, got, "row %d of %s", row, name)
			}
		}
	}
}

func TestNothingIsAllocatedPerValue(t *testing.T) {
	r := randomRecord(t, 2, 60, 1, 100)
	for _, format := range []Format{CSV, JSON} {
		line := NewWriter(io.Discard, format, r.Schema(), 0).line(r)
		buffer := make([]byte, 0, 1<<20)
		assert.Zero(t, testing.AllocsPerRun(1, func() {
			for row := range int(r.NumRows()) {
				line(buffer, row)
			}
		}), formatNames[format])
	}
}

func TestATableFitsTheTerminal(t *testing.T) {
	r := record(t, "id bigint, name string, note string, total double", `[
		{"id": 7, "name": "湖の家", "note": "a note that goes on for quite some time", "total": 1.5},
		{"id": 1234, "name": "e\u0301👩‍🔬", "note": "湖湖湖湖湖湖湖湖湖湖湖湖湖湖湖湖", "total": null}]`)
	assert.Equal(t, `  id  name    note                total
────  ──────  ──────────────────  ─────
   7  湖の家  a note that goes …    1.5
1234  `+"e\u0301👩‍🔬"+`     湖湖湖湖湖湖湖湖…    NULL
(2 rows; --wide shows whole cells)
`, printed(t, Table, 39, r))
	assert.Contains(t, printed(t, Table, 32, r), "(2 rows; 3 of 4 columns shown: use --columns or --wide)")
	assert.Contains(t, printed(t, Table, 0, r), "for quite some time    1.5\n")
	assert.Contains(t, printed(t, Table, 2, r), "1234\n", "a number is never cut")

	for width := 5; width < 70; width++ {
		for _, line := range strings.Split(printed(t, Table, width, r), "\n")[:4] {
			require.LessOrEqual(t, widths.StringWidth(line), width)
		}
	}
}

func TestATableIsPrintedAPageAtATime(t *testing.T) {
	small, large := record(t, "n int", `[{"n": 1}]`), record(t, "n int", `[{"n": 100}]`)
	var out bytes.Buffer
	w := NewWriter(&out, Table, small.Schema(), 0)
	for range 2 * pageRows {
		require.NoError(t, w.Write(small))
	}
	require.Equal(t, "n\n─\n"+strings.Repeat("1\n", 2*pageRows), out.String())
	out.Reset()
	require.NoError(t, w.Write(large))
	require.NoError(t, w.Close())
	assert.Equal(t, "\n  n\n───\n100\n", out.String())
}

func TestRowsOfGoValues(t *testing.T) {
	rows := [][]any{{nil, Bytes(2048), time.UnixMicro(1), "a\xff"}, {7, Bytes(1), nil, "b"}}
	var out bytes.Buffer
	require.NoError(t, Rows(&out, CSV, []string{"n", "size", "at", "text"}, rows))
	assert.Equal(t, "n,size,at,text\n,2048,1970-01-01T00:00:00.000001Z,a\uFFFD\n7,1,,b\n", out.String())
	require.NoError(t, Rows(&out, Table, []string{"n", "size", "at", "text"}, rows))
	assert.Contains(t, out.String(), "2.0 KiB")
}

func BenchmarkFormats(b *testing.B) {
	r := randomRecord(b, 3, 20, 0, 32<<10)
	for _, format := range []Format{Table, CSV, JSON} {
		b.Run(fmt.Sprint(&format), func(b *testing.B) {
			b.SetBytes(int64(len(printed(b, format, 0, r))))
			w := NewWriter(io.Discard, format, r.Schema(), 0)
			for b.Loop() {
				require.NoError(b, w.Write(r))
			}
		})
	}
}
