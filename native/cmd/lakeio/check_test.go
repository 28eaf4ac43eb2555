package main

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	lakeio "lakeio/native"
)

var tallySchema = arrow.NewSchema([]arrow.Field{
	{Name: "id", Type: arrow.PrimitiveTypes.Int64}, {Name: "total", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
}, nil)

// newTally creates a table that sums by id, and commits each list of JSON rows.
func newTally(t *testing.T, lake *lakeio.Lake, name string, commits ...string) *lakeio.Table {
	table, err := lake.CreateTable(t.Context(), name, tallySchema, lakeio.TableSpec{PrimaryKey: []string{"id"}, Options: map[string]string{
		"bucket": "1", "write-only": "true", "merge-engine": "aggregation", "fields.total.aggregate-function": "sum",
	}})
	require.NoError(t, err)
	for _, rows := range commits {
		addToTally(t, table, rows, lakeio.WriteOptions{})
	}
	return table
}

func addToTally(t *testing.T, table *lakeio.Table, rows string, options lakeio.WriteOptions) {
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, tallySchema, strings.NewReader("["+rows+"]"))
	require.NoError(t, err)
	reader, err := array.NewRecordReader(tallySchema, []arrow.RecordBatch{record})
	require.NoError(t, err)
	_, err = table.Write(t.Context(), reader, options)
	require.NoError(t, err)
}

func TestCheckCommand(t *testing.T) {
	s := newShell(t)
	lake := s.lake()
	require.Equal(t, "The lake has no tables.\n", s.ok("check"))
	broken := newTally(t, lake, "a", `{"id": 1}`, `{"id": 2}`, `{"id": 3}`)
	newTally(t, lake, "b", `{"id": 1}`)
	require.Contains(t, s.ok("check"), "default.a: sound (3 snapshots, 3 files, ")
	s.fails(exitNotFound, "check", "c")

	files, err := broken.Files(t.Context(), nil)
	require.NoError(t, err)
	require.NoError(t, os.Remove(files[1].Path))
	require.NoError(t, os.Truncate(files[2].Path, 5))
	got := s.run("check", "--quick")
	require.Equal(t, exitDamage, got.code)
	require.Contains(t, got.stderr, "found damage in 2 places")
	for _, words := range []string{"default.a: DAMAGED", files[1].Path, files[2].Path, "snapshots: 2-3", "roll back to snapshot 1", "default.b: sound"} {
		require.Contains(t, got.stdout, words)
	}
	s.ok("check", "b")

	var reports []lakeio.CheckReport
	require.NoError(t, json.Unmarshal([]byte(s.run("check", "--format", "json").stdout), &reports))
	require.Len(t, reports, 2)
	require.Len(t, reports[0].Damage, 2)
	require.Equal(t, 3, strings.Count(s.run("check", "--format", "csv").stdout, "\n"))
}
