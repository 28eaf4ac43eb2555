package records

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
)

// Row is a row of a block.
type Row struct {
	Line int64

	first, count int32 // of its cells
}

// Rows is a block of rows.
type Rows struct {
	Rows []Row

	text  []byte
	cells []Cell
}

// Cell returns the text of a cell, which is empty past the end of a short row.
func (b *Rows) Cell(row Row, column int) (text []byte, quoted bool) {
	if column >= int(row.count) {
		return nil, false
	}
	cell := &b.cells[int(row.first)+column]
	return b.text[cell.start:cell.end], cell.Quoted
}

func (b *Rows) cellsOf(row Row) []Cell { return b.cells[row.first : row.first+row.count] }

// Reset empties the block, and keeps its memory.
func (b *Rows) Reset() { b.Rows, b.text, b.cells = b.Rows[:0], b.text[:0], b.cells[:0] }

// add copies rows of another block.
func (b *Rows) add(from *Rows, rows []Row) {
	for _, row := range rows {
		b.Rows = append(b.Rows, Row{row.Line, int32(len(b.cells)), row.count})
		for _, cell := range from.cellsOf(row) {
			start := int32(len(b.text))
			b.text = append(b.text, from.text[cell.start:cell.end]...)
			b.cells = append(b.cells, Cell{start: start, end: int32(len(b.text)), Quoted: cell.Quoted})
		}
	}
}

// CSV reads the data rows of a file.
type CSV struct {
	in     *Input
	layout *Layout
	named  int   // the cells up to the last that has a name
	gaps   []int // those among them that have none

	// EmptyRows counts the rows that were left out, but could have been all NULL. The first is on EmptyLine.
	EmptyRows, EmptyLine int64

	// held are the last rows so far, which wait until it is known whether they end the file.
	held Rows
}

// NewCSV returns a reader of an input that has this layout.
func NewCSV(in *Input, layout *Layout) *CSV {
	r := &CSV{in: in, layout: layout, named: len(layout.Names)}
	for i, name := range layout.Names {
		if name == "" {
			r.gaps = append(r.gaps, i)
		}
	}
	return r
}

// Next fills the block, perhaps with no rows, and reports whether more follow.
func (r *CSV) Next(b *Rows) (more bool, err error) {
	b.Reset()
	b.add(&r.held, r.held.Rows)
	if err := r.cut(b); err != nil {
		return false, err
	}
	footer := 0
	if r.layout.FooterRows != nil {
		footer = *r.layout.FooterRows
	}
	if more = !r.in.eof; more {
		footer += lastRows
	}
	data := max(0, len(b.Rows)-footer)
	r.held.Reset()
	r.held.add(b, b.Rows[data:])
	b.Rows = b.Rows[:data]
	if !more && r.layout.FooterRows == nil {
		if err := r.checkEnd(b); err != nil {
			return false, err
		}
	}
	for _, row := range b.Rows {
		if err := r.check(b, row); err != nil {
			return false, err
		}
	}
	return more, nil
}

func (r *CSV) cut(b *Rows) (err error) {
	in, at := r.in, len(b.text)
	if b.text, err = in.next(b.text); err != nil {
		return err
	}
	for at < len(b.text) {
		first := len(b.cells)
		if in.line < r.layout.firstLine {
			// What is above the header need not be CSV.
			next := endOfLine(b.text, at, in.eof)
			if next < 0 {
				break
			}
			at, in.line = next, in.line+1
			continue
		}
		cells, next, lines, err := r.layout.row(b.text, at, in.eof, b.cells)
		if errors.Is(err, errMore) {
			break
		} else if err != nil {
			return in.refuse(in.line+lines, "%v", err)
		}
		if err := in.checkText(b.text[at:next]); err != nil {
			return err
		}
		if in.line >= r.layout.dataLine && r.finish(b.text, cells[first:]) {
			b.cells, b.Rows = cells, append(b.Rows, Row{in.line, int32(first), int32(len(cells) - first)})
		}
		at, in.line = next, in.line+lines
	}
	in.putBack(b.text[at:])
	return nil
}

// endOfLine returns where the next line starts, or -1 if that is not known yet.
func endOfLine(text []byte, at int, eof bool) int {
	lines := cutter{delimiter: '\n'}
	switch at = lines.endOfCell(text, at); {
	case at+1 < len(text) && text[at] == '\r' && text[at+1] == '\n':
		return at + 2
	case at+1 < len(text) || eof:
		return min(at+1, len(text))
	default:
		return -1
	}
}

// finish unescapes the cells of a row, and reports whether it holds anything.
func (r *CSV) finish(text []byte, cells []Cell) bool {
	quoted := 0
	for i := range cells {
		if cells[i].Quoted {
			if quoted++; cells[i].escaped {
				r.layout.unescape(text, &cells[i])
			}
		}
	}
	if r.layout.quotesAll && quoted == len(cells) {
		// Such a writer has no other way to write NULL.
		for i := range cells {
			cells[i].Quoted = false
		}
		quoted = 0
	}
	switch {
	case quoted > 0 || filled(cells) > 0:
		return true
	case len(cells) < r.named:
		return false
	case !r.layout.KeepEmptyRows:
		r.EmptyRows, r.EmptyLine = r.EmptyRows+1, cmp.Or(r.EmptyLine, r.in.line)
	}
	return r.layout.KeepEmptyRows
}

// check refuses a row that does not fit the header.
func (r *CSV) check(b *Rows, row Row) error {
	cells := b.cellsOf(row)
	if len(cells) < r.named && !r.layout.PadRows {
		first, _ := b.Cell(row, 0)
		return r.in.refuse(row.Line, "the row that starts with %s has %s, but there are %d columns; mend it, or use --pad-rows to make the rest NULL, "+
			"or --footer-rows N if the last rows are no data", Show(first), count(len(cells), "cell"), r.named)
	}
	if n := filled(cells); n > r.named {
		extra, _ := b.Cell(row, n-1)
		return r.in.refuse(row.Line, "%s is in cell %d, but there are %s; put quotes around a value that holds %q, "+
			"or name all columns with --columns, and use --pad-rows", Show(extra), n, count(r.named, "column"), r.layout.delimiter)
	}
	for _, gap := range r.gaps {
		if value, _ := b.Cell(row, gap); len(value) > 0 {
			return r.in.refuse(row.Line, "%s is in column %d, which has no name; name all columns with --columns, or choose another --header-line",
				Show(value), gap+1)
		}
	}
	if r.repeatsHeader(b, row) {
		return r.in.refuse(row.Line, "the header %s comes again, as if files were joined; import them side by side, "+
			"or give --header-line %d to take it as data", Show([]byte(r.layout.header[0])), r.layout.headerLine)
	}
	return nil
}

func (r *CSV) repeatsHeader(b *Rows, row Row) bool {
	if len(r.layout.header) < 2 || r.layout.HeaderLine != nil {
		return false
	}
	// From the end, since the first cell may start with a byte-order mark.
	for i, name := range slices.Backward(r.layout.header) {
		if value, _ := b.Cell(row, i); string(value) != name && (i > 0 || string(value) != "\ufeff"+name) {
			return false
		}
	}
	return true
}

// lastRows is how near the end a row of totals is looked for.
const lastRows = 5

var totalsLabel = regexp.MustCompile(
	`(?i)^((grand|sub)[ -]?)?(totals?|totale|totaal|sum|summe|somme|suma|gesamt(summe)?|итого|合计|合計|总计) ?(\(.*\))?:?$`)

// checkEnd refuses a row that seems to sum up the others: the last, but for remarks in one cell.
func (r *CSV) checkEnd(b *Rows) error {
	for n := 1; n <= min(lastRows, len(b.Rows)); n++ {
		row := b.Rows[len(b.Rows)-n]
		if filled(b.cellsOf(row)) < 2 {
			continue
		}
		if label := totalsIn(b, row); label != nil {
			return r.in.refuse(row.Line, "the row is labelled %s, like one of totals; use --footer-rows %d to leave it out, or --footer-rows 0 if it is data",
				Show(label), n)
		}
		break
	}
	return nil
}

// totalsIn returns the first text of a row, if that is the label of totals and the row has digits.
func totalsIn(b *Rows, row Row) (label []byte) {
	digits := false
	for i := range int(row.count) {
		value, _ := b.Cell(row, i)
		if label == nil && len(value) > 0 && !isTyped(value) {
			label = value
		}
		digits = digits || bytes.ContainsAny(value, "0123456789")
	}
	if !digits || !totalsLabel.Match(label) {
		return nil
	}
	return label
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
