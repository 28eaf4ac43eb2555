package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	lakeio "lakeio/native"
	"lakeio/native/cmd/lakeio/internal/columntext"
)

// newShop returns a shell with the tables that the examples in the help speak of.
func newShop(t *testing.T) *shell {
	s := newShell(t)
	s.ok("create", "shop.orders", "id bigint, customer string, status string, total decimal(10, 2)", "--primary-key", "id")
	s.insert("shop.orders", `[{"id": 1, "customer": "north", "status": "open", "total": "10.00"},
		{"id": 2, "customer": "south", "status": "open", "total": "25.50"}]`)
	s.ok("tags", "create", "shop.orders", "eod")
	s.insert("shop.orders", `[{"id": 1, "customer": "north", "status": "paid", "total": "10.00"}, {"id": 3, "status": "open"}]`)
	s.ok("consumers", "set", "shop.orders", "billing", "1")

	s.ok("create", "shop.events", "at timestamp, kind string, user_id bigint", "--partition-by", "day(at)")
	s.insert("shop.events", `[{"at": "2025-06-30 09:00:00", "kind": "view", "user_id": 1},
		{"at": "2025-07-01 10:00:00", "kind": "buy", "user_id": 2}]`)
	return s
}

// setOptions puts lake options in the environment.
func (s *shell) setOptions(options map[string]string) {
	for name, value := range options {
		variable := strings.ToUpper(strings.NewReplacer(".", "_", "-", "_").Replace(name))
		s.environment = append(s.environment, optionVariablePrefix+variable+"="+value)
	}
}

// insert commits rows that are given as Arrow's JSON: an array of objects.
func (s *shell) insert(name, rows string) {
	s.t.Helper()
	s.commit(name, func(columns *arrow.Schema) arrow.RecordBatch {
		record, _, err := array.RecordFromJSON(memory.DefaultAllocator, columns, strings.NewReader(rows))
		require.NoError(s.t, err)
		return record
	})
}

// commit writes the record that build makes for the table's columns, and waits for the upkeep.
func (s *shell) commit(name string, build func(*arrow.Schema) arrow.RecordBatch) {
	s.t.Helper()
	ctx, lake := s.t.Context(), s.lake()
	defer lake.Close()
	table, err := lake.Table(ctx, name)
	require.NoError(s.t, err)
	d, err := table.Describe(ctx)
	require.NoError(s.t, err)
	record := build(d.Schema)
	defer record.Release()
	rows, err := array.NewRecordReader(record.Schema(), []arrow.RecordBatch{record})
	require.NoError(s.t, err)
	defer rows.Release()
	_, err = table.Write(ctx, rows, lakeio.WriteOptions{})
	require.NoError(s.t, err)
}

// fill creates a keyed table of so many rows, in two runs of about 100 bytes a row.
func (s *shell) fill(name string, rows int) {
	s.t.Helper()
	s.ok("create", name, "id bigint, text string", "--primary-key", "id", "--table-option", "write-only=true")
	for run := range 2 {
		s.commit(name, func(columns *arrow.Schema) arrow.RecordBatch {
			b := array.NewRecordBuilder(memory.DefaultAllocator, columns)
			for id := run; id < rows; id += 2 {
				b.Field(0).(*array.Int64Builder).Append(int64(id))
				b.Field(1).(*array.StringBuilder).Append(strings.Repeat("lake ", 20))
			}
			return b.NewRecordBatch()
		})
	}
}

// sortedCSV runs a command as CSV, and returns the lines after the header, sorted.
func (s *shell) sortedCSV(args ...string) []string {
	s.t.Helper()
	return sortedLines(s.ok(append(args, "--format", "csv")...))
}

func sortedLines(csv string) []string {
	lines := strings.Split(strings.TrimSuffix(csv, "\n"), "\n")[1:]
	slices.Sort(lines)
	return lines
}

// columnsText spells a schema for create.
func columnsText(columns *arrow.Schema) string {
	text := columntext.Type(arrow.StructOf(columns.Fields()...))
	return text[len("struct<") : len(text)-1]
}

var shopOrders = []string{"1,north,paid,10.00", "2,south,open,25.50", "3,,open,"}
