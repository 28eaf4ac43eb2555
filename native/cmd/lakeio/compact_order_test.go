package main

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	lakeio "lakeio/native"
)

func TestCompactSortsAndZOrders(t *testing.T) {
	s := newShell(t)
	schema := arrow.NewSchema([]arrow.Field{{Name: "x", Type: arrow.PrimitiveTypes.Int64}, {Name: "y", Type: arrow.BinaryTypes.String}}, nil)
	table, err := s.lake().CreateTable(t.Context(), "grid", schema, lakeio.TableSpec{})
	require.NoError(t, err)
	rows := array.NewJSONReader(strings.NewReader(`
		{"x":3,"y":"b"} {"x":0,"y":"b"} {"x":2,"y":"b"} {"x":1,"y":"b"}
		{"x":3,"y":"a"} {"x":0,"y":"a"} {"x":2,"y":"a"} {"x":1,"y":"a"}`), schema)
	defer rows.Release()
	_, err = table.Write(t.Context(), rows, lakeio.WriteOptions{})
	require.NoError(t, err)
	stored := func() string { return strings.Join(strings.Fields(s.ok("scan", "grid", "--format", "csv"))[1:], " ") }

	s.ok("compact", "grid", "--sort-by", "y,x")
	require.Equal(t, "0,a 1,a 2,a 3,a 0,b 1,b 2,b 3,b", stored())
	s.ok("compact", "grid", "--zorder-by", "x,y")
	require.Equal(t, "0,a 1,a 0,b 1,b 2,a 3,a 2,b 3,b", stored())

	require.Contains(t, s.fails(exitInvalidInput, "compact", "grid", "--sort-by", "x", "--zorder-by", "x,y"), "not both")
	require.Contains(t, s.fails(exitInvalidInput, "compact", "grid", "--sort-by", ""), "no column")
}
