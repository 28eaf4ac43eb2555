package ingest

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	lakeio "lakeio/native"
	"lakeio/native/cmd/lakeio/internal/columntext"
	"lakeio/native/cmd/lakeio/internal/render"
	"lakeio/native/internal/schema"
)

func writeFile(t testing.TB, folder, name, content string) string {
	t.Helper()
	path := filepath.Join(folder, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

func newLake(t testing.TB) *lakeio.Lake {
	t.Helper()
	return connect(t, lakeio.Config{Warehouse: t.TempDir()})
}

func connect(t testing.TB, config lakeio.Config) *lakeio.Lake {
	t.Helper()
	lake, err := lakeio.Connect(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, lake.Close()) })
	return lake
}

func createTable(t testing.TB, lake *lakeio.Lake, name, columns string, key ...string) *lakeio.Table {
	t.Helper()
	fields, err := columntext.Parse(columns)
	require.NoError(t, err)
	table, err := lake.CreateTable(t.Context(), name, arrow.NewSchema(fields, nil), lakeio.TableSpec{PrimaryKey: key})
	require.NoError(t, err)
	return table
}

// types reads "name type, ..." as the value of Options.Types.
func types(columns string) map[string]*schema.Type {
	parsed, err := columntext.Parse(columns)
	if err != nil {
		panic(err)
	}
	fields, _ := schema.FromArrow(arrow.NewSchema(parsed, nil))
	byName := map[string]*schema.Type{}
	for _, f := range fields {
		byName[f.Name] = f.Type
	}
	return byName
}

func spell(fields []arrow.Field) string {
	parts := make([]string, len(fields))
	for i, f := range fields {
		parts[i] = f.Name + " " + columntext.Type(f.Type)
	}
	return strings.Join(parts, ", ")
}

// csvOf returns the rows of a record as scan prints them, without the header.
func csvOf(t testing.TB, record arrow.RecordBatch) string {
	var text bytes.Buffer
	w := render.NewWriter(&text, render.CSV, record.Schema(), 0)
	require.NoError(t, w.Write(record))
	require.NoError(t, w.Close())
	_, rows, _ := strings.Cut(text.String(), "\n")
	return rows
}

// contents returns a table's columns, and its rows in no order.
func contents(t testing.TB, lake *lakeio.Lake, name string) (columns string, rows []string) {
	t.Helper()
	reader := scan(t, lake, name)
	defer reader.Release()
	for reader.Next() {
		rows = append(rows, strings.Split(strings.TrimSuffix(csvOf(t, reader.RecordBatch()), "\n"), "\n")...)
	}
	require.NoError(t, reader.Err())
	return spell(reader.Schema().Fields()), rows
}

func scan(t testing.TB, lake *lakeio.Lake, name string) *lakeio.Reader {
	t.Helper()
	table, err := lake.Table(t.Context(), name)
	require.NoError(t, err)
	s, err := table.Scan(t.Context(), lakeio.ScanOptions{})
	require.NoError(t, err)
	reader, err := s.Read(t.Context())
	require.NoError(t, err)
	return reader
}

// An example is a file, and what a dry run must make of it.
type example struct {
	name, text string
	options    Options

	columns, rows string
	note          string
	refusal       []string // parts of the message
}

func (e example) check(t *testing.T, lake *lakeio.Lake, table, file string) {
	t.Run(e.name, func(t *testing.T) {
		o, rows := e.options, ""
		o.Files, o.Table, o.DryRun = []string{writeFile(t, t.TempDir(), file, e.text)}, table, true
		o.observe = func(record arrow.RecordBatch) { rows += csvOf(t, record) }
		result, err := Run(t.Context(), lake, o)
		if e.refusal != nil {
			require.ErrorIs(t, err, lakeio.ErrInvalidInput, rows)
			for _, part := range e.refusal {
				require.ErrorContains(t, err, part)
			}
			return
		}
		require.NoError(t, err)
		var fields []arrow.Field
		for _, c := range result.Columns {
			fields = append(fields, c.Field)
		}
		if e.columns != "" {
			require.Equal(t, e.columns, spell(fields))
		}
		require.Equal(t, e.rows, strings.TrimSuffix(rows, "\n"))
		require.Contains(t, strings.Join(result.Notes, "\n"), e.note)
	})
}

func refusal(parts ...string) []string { return parts }
