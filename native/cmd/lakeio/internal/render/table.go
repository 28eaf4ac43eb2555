package render

import (
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/dustin/go-humanize"
)

// A table is printed a page at a time, so its memory is bounded. Columns only ever ask for more
// room; when a page changes the layout, the header is printed again. Only text is ever cut: a
// number or a time with digits missing would pass for another.
type table struct {
	out   io.Writer
	width int // of the terminal, or 0
	// header has a span for each column, in names.
	header  []span
	names   []byte
	columns []tableColumn
	layout  []int // the widths of the columns that are shown; nil before the first page

	spans         []span // the page's cells, row by row, in text
	text, scratch []byte
	rows          int64
	cut           bool
}

type tableColumn struct {
	right, cuttable bool
	widest          int
}

type span struct{ from, to, width int }

const (
	pageRows  = 1000
	pageBytes = 4 << 20
	gap       = "  "
	// A cell that is wider pushes its neighbours along, so that one long value does not pad every row.
	maxPadding = 200
	// Text is not cut to less in order to show more columns.
	minCutWidth = 16
)

func newTable(out io.Writer, schema *arrow.Schema, width int) *table {
	t := &table{out: out, width: width}
	for _, field := range schema.Fields() {
		name := span{from: len(t.names)}
		t.names = appendPrintable(t.names, []byte(field.Name))
		name.to, name.width = len(t.names), widths.StringWidth(string(t.names[name.from:]))
		t.header = append(t.header, name)
		id := field.Type.ID()
		t.columns = append(t.columns, tableColumn{
			right:    isNumber(id),
			cuttable: arrow.IsBaseBinary(id) || arrow.IsNested(id) || id == arrow.FIXED_SIZE_BINARY,
			widest:   max(name.width, 1),
		})
	}
	return t
}

func tableValue(column arrow.Array) cell {
	switch c := column.(type) {
	case *array.String:
		return func(dst []byte, row int) []byte { return append(dst, c.Value(row)...) }
	case binaries:
		return func(dst []byte, row int) []byte { return hex.AppendEncode(append(dst, "0x"...), c.Value(row)) }
	}
	if text := temporal(column, ' '); text != nil {
		return text
	}
	if text := scalar(column); text != nil {
		return text
	}
	return jsonValue(column)
}

func (t *table) write(record arrow.RecordBatch) error {
	cells := make([]cell, record.NumCols())
	for c, column := range record.Columns() {
		cells[c] = orNull(column, "NULL", tableValue(column))
	}
	for row := range int(record.NumRows()) {
		for c, value := range cells {
			t.add(c, value, row)
		}
		if t.rows++; len(t.spans) >= pageRows*len(cells) || len(t.text) >= pageBytes {
			if err := t.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *table) add(column int, value cell, row int) {
	s := span{from: len(t.text)}
	t.text = value(t.text, row)
	if raw := t.text[s.from:]; isPlain(raw) {
		s.width = len(raw)
	} else {
		t.scratch = appendPrintable(t.scratch[:0], raw)
		t.text = append(t.text[:s.from], t.scratch...)
		s.width = widths.StringWidth(string(t.scratch))
	}
	s.to = len(t.text)
	t.spans = append(t.spans, s)
	t.columns[column].widest = max(t.columns[column].widest, min(s.width, max(maxPadding, t.width)))
}

// fit returns the widths of the columns to show: as many from the left as the terminal has room for.
func (t *table) fit() []int {
	layout := make([]int, 0, len(t.columns))
	room := t.width + len(gap)
	for _, c := range t.columns {
		width := c.widest
		if t.width > 0 && c.cuttable {
			width = min(width, minCutWidth)
		}
		if t.width > 0 && width+len(gap) > room && len(layout) > 0 {
			break
		}
		layout, room = append(layout, width), room-width-len(gap)
	}
	// The columns that are cut share what is left evenly.
	for grew := true; grew; {
		grew = false
		for c := range layout {
			if room > 0 && layout[c] < t.columns[c].widest {
				layout[c]++
				room, grew = room-1, true
			}
		}
	}
	return layout
}

func (t *table) flush() error {
	out := t.scratch[:0]
	if layout := t.fit(); !slices.Equal(layout, t.layout) {
		if t.layout != nil {
			out = append(out, '\n')
		}
		t.layout = layout
		out = t.appendLine(out, t.names, t.header)
		rules := make([]string, len(layout))
		for c, width := range layout {
			rules[c] = strings.Repeat("─", width)
		}
		out = append(append(out, strings.Join(rules, gap)...), '\n')
	}
	for row := range slices.Chunk(t.spans, len(t.columns)) {
		out = t.appendLine(out, t.text, row)
	}
	t.spans, t.text, t.scratch = t.spans[:0], t.text[:0], out
	return Send(t.out, out)
}

func (t *table) appendLine(dst, text []byte, row []span) []byte {
	// Spaces are owed until something follows them, so that no line ends in padding.
	owed := 0
	for c, width := range t.layout {
		s := row[c]
		if t.columns[c].right {
			owed += max(width-s.width, 0)
		}
		for ; owed > 0 && s.to > s.from; owed-- {
			dst = append(dst, ' ')
		}
		if t.width > 0 && s.width > width {
			dst, s.width = appendCut(dst, text[s.from:s.to], width)
			t.cut = true
		} else {
			dst = append(dst, text[s.from:s.to]...)
		}
		if owed += len(gap); !t.columns[c].right {
			owed += max(width-s.width, 0)
		}
	}
	return append(dst, '\n')
}

// close ends a table on a terminal with the count of its rows, and says what was left out.
func (t *table) close() error {
	if err := t.flush(); err != nil || t.width == 0 {
		return err
	}
	note := humanize.Comma(t.rows) + " rows"
	if t.rows == 1 {
		note = "1 row"
	}
	if len(t.layout) < len(t.columns) {
		note += fmt.Sprintf("; %d of %d columns shown: use --columns or --wide", len(t.layout), len(t.columns))
	} else if t.cut {
		note += "; --wide shows whole cells"
	}
	return Send(t.out, []byte("("+note+")\n"))
}
