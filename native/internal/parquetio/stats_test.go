package parquetio

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/parquet-go/parquet-go/format"
	"github.com/stretchr/testify/require"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/schema"
)

// groupStats returns the statistics of each column of a file's first row group.
func groupStats(t *testing.T, data []byte) (all []columnar.Stats) {
	f, err := open(newBudget(t), &memoryFile{data: data}, Summary{})
	require.NoError(t, err)
	f.selectGroups(span{0, f.rows}, func(stats func(int) columnar.Stats) bool {
		for c := len(all); c < len(f.Fields()); c++ {
			all = append(all, stats(c))
		}
		return false
	})
	return all
}

func TestBoundsOfHardValues(t *testing.T) {
	typed := func(kind schema.Kind) *schema.Type { return &schema.Type{Kind: kind} }
	nan, negativeZero := math.NaN(), math.Copysign(0, -1)
	long := strings.Repeat("a", 62)
	for i, c := range []struct {
		typ       *schema.Type
		values    []any
		low, high any
	}{
		{typed(schema.Float64), []any{cell(nan), cell(2.0), nil, cell(-1.0)}, cell(-1.0), cell(2.0)},
		{typed(schema.Float64), []any{cell(nan)}, nil, nil},
		{typed(schema.Float64), []any{cell(0.0)}, cell(negativeZero), cell(0.0)},
		{typed(schema.Float32), []any{cell(float32(negativeZero))}, cell(float32(negativeZero)), cell(float32(0))},
		{typed(schema.Float16), []any{"\x00\x7e", "\x00\xc0", "\x00\xbc", "\x00\x80"}, "\x00\xc0", "\x00\x00"},
		{typed(schema.Uint8), []any{"\x01", "\xff"}, "\x01", "\xff"},
		{typed(schema.Int8), []any{"\x01", "\xff"}, "\xff", "\x01"},
		{typed(schema.Uint64), []any{cell(int64(-1)), cell(int64(1))}, cell(int64(1)), cell(int64(-1))},
		{typed(schema.Bool), []any{"\x01", nil}, "\x01", "\x01"},
		{typed(schema.Int32), []any{nil}, nil, nil},
		{&schema.Type{Kind: schema.Decimal, Precision: 20}, []any{cell(columnar.Wide(200)), cell(columnar.Wide(-3))},
			cell(columnar.Wide(-3)), cell(columnar.Wide(200))},
		{typed(schema.String), []any{"é", "", "z"}, "", "é"},
		{typed(schema.String), []any{"a\x00", "a", "a\x00\x00"}, "a", "a\x00\x00"},
		{typed(schema.String), []any{long + "湖湖"}, long, long[1:] + "b"},
		{typed(schema.String), []any{long + "a\x7fz"}, long + "a\x7f", long + "b"},
		{typed(schema.Binary), []any{long + "\xff\xff\xff"}, long + "\xff\xff", long[1:] + "b"},
		{typed(schema.Binary), []any{"a", strings.Repeat("\xff", 65)}, "a", nil},
	} {
		bound := func(value any) []byte {
			if text, ok := value.(string); ok {
				return []byte(text)
			}
			return nil
		}
		rows := makeRows(len(c.values), func(i int) []any { return c.values[i : i+1] })
		data, summary := write(t, []schema.Field{{Name: "a", Type: c.typ, Nullable: true}}, rows, WriterOptions{})
		want := columnar.Stats{Min: bound(c.low), Max: bound(c.high), Rows: int64(len(rows))}
		if slices.Contains(c.values, nil) {
			want.Nulls = 1
		}
		require.Equal(t, want, summary.Stats[0], "case %d", i)
		if want.Max == nil {
			want.Min = nil
		}
		require.Equal(t, want, groupStats(t, data)[0], "case %d", i)
	}
}

func TestBoundsMatchAnotherWriters(t *testing.T) {
	rng := newRand(t)
	fields := everyFlatField()
	rows := randomRows(rng, fields, 300)
	data, summary := write(t, fields, rows, WriterOptions{})
	require.Equal(t, summary.Stats, groupStats(t, data))
	for c, want := range groupStats(t, arrowWrite(t, fields, rows)) {
		got := summary.Stats[c]
		switch fields[c].Type.Kind {
		case schema.Float16: // theirs are not trusted
			got.Min, got.Max = nil, nil
		case schema.String: // ours are cut short
			require.True(t, bytes.HasPrefix(want.Min, got.Min) && bytes.Compare(got.Max, want.Max) >= 0)
			require.True(t, utf8.Valid(got.Min) && utf8.Valid(got.Max) && len(got.Max) <= maxBoundBytes)
			got.Min, got.Max = want.Min, want.Max
		}
		require.Equal(t, want, got, fields[c].Name)
	}
}

func TestDoubtfulBoundsAreIgnored(t *testing.T) {
	fields := []schema.Field{column("int", schema.Int32), column("text", schema.String), column("uint", schema.Uint32),
		column("float", schema.Float64)}
	data, _ := write(t, fields, [][]any{{cell(int32(1)), "a", cell(int32(1)), cell(1.0)}}, WriterOptions{})
	known := func(edit func(*format.FileMetaData, *format.Statistics)) (known []bool) {
		for _, stats := range groupStats(t, editFooter(t, data, func(m *format.FileMetaData) {
			for i := range fields {
				edit(m, &m.RowGroups[0].Columns[i].MetaData.Statistics)
			}
		})) {
			known = append(known, stats.Min != nil || stats.Max != nil)
		}
		return known
	}
	require.Equal(t, []bool{true, false, false, true}, known(func(m *format.FileMetaData, _ *format.Statistics) {
		m.ColumnOrders = nil
	}))
	require.Equal(t, []bool{true, false, false, true}, known(func(_ *format.FileMetaData, s *format.Statistics) {
		*s = format.Statistics{Min: s.MinValue, Max: s.MaxValue}
	}))
	require.Equal(t, []bool{false, true, false, false}, known(func(_ *format.FileMetaData, s *format.Statistics) {
		s.MinValue = []byte(cell(math.NaN()))
	}))

	bare := groupStats(t, arrowWrite(t, fields[:1], [][]any{{nil}}, parquet.WithStats(false)))
	require.Equal(t, columnar.Stats{Nulls: -1, Rows: 1}, bare[0])
}

func between(low, high int32) keepFunc {
	return func(stats func(int) columnar.Stats) bool {
		s := stats(0)
		return int32(binary.LittleEndian.Uint32(s.Min)) <= high && int32(binary.LittleEndian.Uint32(s.Max)) >= low
	}
}

func numberedRows(n int) ([]schema.Field, [][]any) {
	fields := []schema.Field{column("n", schema.Int32), column("text", schema.String), column("tag", schema.String),
		column("list", schema.List, column("element", schema.Int32))}
	return fields, makeRows(n, func(i int) []any {
		list := slices.Repeat([]any{[]any{cell(int32(i))}}, i%3)
		return []any{cell(int32(i)), fmt.Sprintf("%016x", uint64(i)*0x9e3779b97f4a7c15), fmt.Sprint("tag", i%5), list}
	})
}

func TestKeepSkipsGroupsAndPagesWithoutFetchingThem(t *testing.T) {
	fields, rows := numberedRows(6 * PageRows)
	data, summary := write(t, fields, rows, WriterOptions{RowGroupBytes: 1_000_000})
	for _, remote := range []bool{false, true} {
		file := &memoryFile{data: data, remote: remote}
		f, err := open(newBudget(t), file, summary)
		require.NoError(t, err)
		require.Len(t, f.groups, 2)
		for page := range int32(6) {
			file.takeReads()
			got, err := read(t, f, ReadOptions{Columns: []int{1}, Keep: between(page*PageRows+5, page*PageRows+6)})
			require.NoError(t, err)
			requireRows(t, makeRows(PageRows, func(i int) []any { return rows[int(page)*PageRows+i][1:2] }), got)
			_, size := file.takeReads()
			require.Less(t, size, int64(len(data)/5))
		}
		got, err := read(t, f, ReadOptions{Keep: func(stats func(int) columnar.Stats) bool {
			return between(0, 0)(stats) || between(2*PageRows, 2*PageRows)(stats) || between(4*PageRows, 4*PageRows)(stats)
		}})
		require.NoError(t, err)
		requireRows(t, slices.Concat(rows[:PageRows], rows[2*PageRows:3*PageRows], rows[4*PageRows:5*PageRows]), got)

		file.takeReads()
		got, err = read(t, f, ReadOptions{Keep: between(-2, -1)})
		require.NoError(t, err)
		require.Empty(t, got)
		require.Empty(t, file.reads)
	}
}

func TestKeepWherePagesAreNotAligned(t *testing.T) {
	rng := newRand(t)
	fields, rows := numberedRows(5000)
	data := arrowWrite(t, fields, rows, parquet.WithPageIndexEnabled(true), parquet.WithDictionaryDefault(false),
		parquet.WithDictionaryFor("tag", true), parquet.WithDataPageSize(1000), parquet.WithBatchSize(23))
	f, err := open(newBudget(t), &memoryFile{data: data, remote: true}, Summary{})
	require.NoError(t, err)
	for range 20 {
		low := rng.Int32N(4900)
		got, err := read(t, f, ReadOptions{BatchRows: 100, Keep: between(low, low+99)})
		require.NoError(t, err)
		first := int32(binary.LittleEndian.Uint32([]byte(got[0][0].(string))))
		require.True(t, first <= low && int(first)+len(got) > int(low+99) && len(got) < 1000)
		requireRows(t, rows[first:][:len(got)], got)
	}
}

func TestAnotherReaderSeesOurIndexAndOrder(t *testing.T) {
	fields, rows := numberedRows(PageRows + 1)
	fields[0], fields[3] = fields[3], fields[0]
	for _, row := range rows {
		row[0], row[3] = row[3], row[0]
	}
	data, summary := write(t, fields, rows, WriterOptions{SortedBy: []int{3}})
	require.Equal(t, columnar.Stats{Rows: PageRows + 1}, summary.Stats[0])
	reader, err := file.NewParquetReader(bytes.NewReader(data))
	require.NoError(t, err)
	require.Equal(t, []parquet.SortingColumn{{ColumnIdx: 3, NullsFirst: true}}, reader.MetaData().RowGroup(0).SortingColumns())
	group, err := reader.GetPageIndexReader().RowGroup(0)
	require.NoError(t, err)
	bounds, err := group.GetColumnIndex(3)
	require.NoError(t, err)
	require.EqualValues(t, format.Ascending, bounds.GetBoundaryOrder())
	require.Equal(t, [][]byte{[]byte(cell(int32(PageRows - 1))), []byte(cell(int32(PageRows)))}, bounds.GetMaxValues())
	offsets, err := group.GetOffsetIndex(0)
	require.NoError(t, err)
	require.EqualValues(t, PageRows, offsets.GetPageLocations()[1].FirstRowIndex)
}
