package ingest

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	lakeio "lakeio/native"
	"lakeio/native/cmd/lakeio/internal/render"
	"lakeio/native/internal/columnar"
	"lakeio/native/internal/columnar/columnartest"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
)

// printed runs a dry import of one text, and returns its rows in a format of scan.
func printed(t *testing.T, text string, o Options, format render.Format) (string, *Result, error) {
	var out bytes.Buffer
	var w *render.Writer
	o.Files, o.Table, o.DryRun = []string{writeFile(t, t.TempDir(), "input", text)}, "t", true
	o.observe = func(record arrow.RecordBatch) {
		if w == nil {
			w = render.NewWriter(&out, format, record.Schema(), 0)
		}
		require.NoError(t, w.Write(record))
	}
	result, err := Run(t.Context(), nil, o)
	if w != nil {
		require.NoError(t, w.Close())
	}
	return out.String(), result, err
}

func typesOf(fields []schema.Field) map[string]*schema.Type {
	byName := map[string]*schema.Type{}
	for _, f := range fields {
		byName[f.Name] = f.Type
	}
	return byName
}

func TestWhatScanPrintsIsReadBack(t *testing.T) {
	for seed := range uint64(25) {
		rng := rand.New(rand.NewPCG(seed, 0))
		fields := forTable(columnartest.Fields(rng, 1+rng.IntN(6), 2))
		batch := columnartest.Batch(rng, offheap.NewBudget(1<<30), fields, 30)
		record := columnar.ToArrow(batch, schema.ToArrow(fields))
		for _, format := range []render.Format{render.CSV, render.JSON, render.JSONLines} {
			var text bytes.Buffer
			w := render.NewWriter(&text, format, record.Schema(), 0)
			require.NoError(t, errors.Join(w.Write(record), w.Close()))
			again, _, err := printed(t, text.String(), Options{Types: typesOf(fields), KeepEmptyRows: true}, format)
			require.NoError(t, err, "seed %d", seed)
			require.Equal(t, text.String(), again, "seed %d", seed)
		}
		record.Release()
		batch.Release()
	}
}

// FuzzImport demands a clear refusal, or rows that are the same when they are printed and read again.
func FuzzImport(f *testing.F) {
	for _, seed := range []string{
		orders, "Title\r\n\r\na;b\r\n1.234,5;\"x\"\"\ny\"\r\n(2,5);31.01.2024\r\n", "sep=|\na|b\n3:04 PM|Jan 2, 2024 10:00+01\n",
		`{"a":[{"b":1e3},null],"c":"\ud83d\ude00\n"}` + "\n" + `{"c":NaN}`, `[{"a":123456789012345678901.5},{"a":"2024-01-01"}]`,
	} {
		f.Add(seed, uint8(0))
	}
	f.Fuzz(func(t *testing.T, text string, flags uint8) {
		o := Options{PadRows: flags&1 != 0, LastKeyWins: flags&2 != 0, KeepSpaces: flags&4 != 0, Quoting: []string{"", "backslash"}[flags>>3&1]}
		if flags&16 != 0 {
			o.DecimalMark, o.DateOrder, o.FirstYear, o.FooterRows = ",", "dmy", 1950, new(1)
		}
		rows, result, err := printed(t, text, o, render.JSONLines)
		if err != nil {
			require.ErrorIs(t, err, lakeio.ErrInvalidInput)
			return
		}
		var columns []arrow.Field
		for _, c := range result.Columns {
			columns = append(columns, c.Field)
		}
		fields, err := schema.FromArrow(arrow.NewSchema(columns, nil))
		require.NoError(t, err)
		again, _, err := printed(t, rows, Options{Types: typesOf(fields)}, render.JSONLines)
		require.NoError(t, err)
		require.Equal(t, rows, again)
	})
}

func BenchmarkImport(b *testing.B) {
	for _, input := range []struct{ name, header, row string }{
		{"csv", "id,customer,city,quantity,price,paid,at,note\n", "%d,customer %x,%s,%d,%d.%02d,%t,2024-%02d-%02d 10:30:%02d,\"a note, in quotes\"\n"},
		{"jsonl", "", `{"id":%d,"customer":"customer %x","city":"%s","quantity":%d,"price":%d.%02d,"paid":%t,"at":"2024-%02d-%02dT10:30:%02d","note":"a note"}` + "\n"},
	} {
		rng := rand.New(rand.NewPCG(1, 1))
		var text strings.Builder
		text.WriteString(input.header)
		for id := range 500_000 {
			fmt.Fprintf(&text, input.row, id, rng.Uint32(), []string{"Köln", "Lisbon", "Osaka"}[rng.IntN(3)], rng.IntN(100),
				rng.IntN(10_000), rng.IntN(100), rng.IntN(2) == 0, 1+rng.IntN(12), 1+rng.IntN(28), rng.IntN(60))
		}
		files := []string{writeFile(b, b.TempDir(), "rows."+input.name, text.String())}
		for _, target := range []string{"new", "existing"} {
			b.Run(input.name+"/"+target, func(b *testing.B) {
				lake, tables := newLake(b), 0
				o := Options{Files: files, Table: "t", Overwrite: true}
				_, err := Run(b.Context(), lake, o)
				require.NoError(b, err)
				b.SetBytes(int64(text.Len()))
				b.ReportAllocs()
				for b.Loop() {
					if tables++; target == "new" {
						o.Table = fmt.Sprint("t", tables)
					}
					_, err := Run(b.Context(), lake, o)
					require.NoError(b, err)
				}
			})
		}
	}
}
