package records

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strings"

	"lakeio/native/cmd/lakeio/internal/ingest/scalar"
)

// isTyped reports whether text is a number, a date or a time.
func isTyped(text []byte) bool {
	var n scalar.Number
	var m scalar.Moment
	return n.Parse(text, '.') || n.Parse(text, ',') || m.Parse(text)
}

const sampleRows = 100

// sample is the first rows that are not empty, under one delimiter.
type sample struct {
	cutter
	rows []sampleRow
	err  error // that ended it

	width, usual int // the most common number of cells, and how many rows have it
	fullest      int // the most values in one of those

	known, knownAt int // the most names of the table in a row that is mostly such, and that row
}

type sampleRow struct {
	line           int64
	raw            []byte
	cells          []string
	values, filled int // the cells with text, and all up to the last of those
	afterBlank     bool
	quotesAll      bool
}

func newSample(in *Input, c cutter, firstLine int64, known Known) *sample {
	s := &sample{cutter: c}
	text, at, line, blank := in.rest, 0, int64(1), false
	for ; line < firstLine && at >= 0 && at < len(text); line++ {
		at = endOfLine(text, at, in.eof)
	}
	for at >= 0 && at < len(text) && len(s.rows) < sampleRows {
		cells, next, lines, err := c.row(text, at, in.eof, nil)
		if err != nil {
			if !errors.Is(err, errMore) {
				s.err = in.refuse(line+lines, "%v", err)
			}
			break
		}
		row := s.describe(text, cells)
		if row.line, row.raw, row.afterBlank = line, bytes.TrimRight(text[at:next], "\r\n"), blank; row.values > 0 {
			s.rows = append(s.rows, row)
		}
		at, line, blank = next, line+lines, row.values == 0
	}
	s.measure(known)
	return s
}

func (s *sample) describe(text []byte, cells []Cell) (row sampleRow) {
	allQuoted, needless := true, false
	for i, cell := range cells {
		value := text[cell.start:cell.end]
		needless = needless || !bytes.ContainsAny(value, "\"\r\n,;\t|") && len(bytes.TrimSpace(value)) == len(value)
		if allQuoted = allQuoted && cell.Quoted; cell.escaped {
			own := Cell{end: int32(len(value))}
			value = slices.Clone(value)
			s.unescape(value, &own)
			value = value[:own.end]
		}
		if row.cells = append(row.cells, strings.TrimSpace(string(value))); row.cells[i] != "" {
			row.values, row.filled = row.values+1, i+1
		}
	}
	row.quotesAll = allQuoted && needless
	return row
}

func (s *sample) measure(known Known) {
	widths := map[int]int{}
	for i, row := range s.rows {
		width := len(row.cells)
		if widths[width]++; widths[width] > s.usual && (width > 1 || s.width <= 1) || width > 1 && s.width == 1 {
			s.width, s.usual = width, widths[width]
		}
		if known.Has == nil {
			continue
		}
		names := 0
		for _, name := range row.cells {
			if name != "" && known.Has(name) {
				names++
			}
		}
		if names > s.known && 2*names > row.values {
			s.known, s.knownAt = names, i
		}
	}
	if 4*s.usual < widths[1] {
		s.width, s.usual = 1, widths[1]
	}
	for _, row := range s.rows {
		if len(row.cells) == s.width {
			s.fullest = max(s.fullest, row.values)
		}
	}
}

// regularity counts the rows that the delimiter divides, and again those that it divides alike.
func (s *sample) regularity() (score int) {
	for _, row := range s.rows {
		if len(row.cells) > 1 {
			score++
		}
		if len(row.cells) > 1 && len(row.cells) == s.width {
			score++
		}
	}
	return score
}

// firstFull returns the first row that could name the columns.
func (s *sample) firstFull() int {
	return max(0, slices.IndexFunc(s.rows, func(r sampleRow) bool {
		// pandas and R leave the name of their index empty.
		return r.filled >= s.fullest && (2*r.values > s.fullest || r.values == s.fullest-1 && r.cells[0] == "")
	}))
}

var yearPattern = regexp.MustCompile(`^(1[89]|20)\d\d$`)

// dataIn returns a value of the row that is unlike a name, or "". Years name the columns of many
// tables, but not those that hold years.
func (s *sample) dataIn(at int) string {
	for i, value := range s.rows[at].cells {
		notYear := func(r sampleRow) bool {
			return i < len(r.cells) && r.cells[i] != "" && !yearPattern.MatchString(r.cells[i])
		}
		if isTyped([]byte(value)) && (!yearPattern.MatchString(value) || !slices.ContainsFunc(s.rows[at+1:], notYear)) {
			return value
		}
	}
	return ""
}

// isLikeData reports whether a row above the header could be one of the table's.
func (s *sample) isLikeData(r sampleRow) bool {
	return len(r.cells) == s.width && r.values > 2
}

// followsData reports whether a row of the header's own shape is above it, with no empty row
// between, as in a file that was sorted. Only a comment, or a title in one of several cells, may be.
func (s *sample) followsData(at int) bool {
	width := len(s.rows[at].cells)
	for ; at > 0 && !s.rows[at].afterBlank; at-- {
		if r := s.rows[at-1]; len(r.cells) == width && r.values >= min(2, width) && r.raw[0] != '#' {
			return true
		}
	}
	return false
}

// headsTypes reports whether a row is all text, and has under one of its cells at least so many
// numbers or dates, and no text.
func (s *sample) headsTypes(at, least int) bool {
	if s.dataIn(at) != "" {
		return false
	}
	for i, name := range s.rows[at].cells {
		typed, texts := 0, 0
		for _, row := range s.rows[at+1:] {
			if i < len(row.cells) && isTyped([]byte(row.cells[i])) {
				typed++
			} else if i < len(row.cells) && isText(row.cells[i]) {
				texts++
			}
		}
		if isText(name) && typed >= least && texts == 0 {
			return true
		}
	}
	return false
}

func isText(value string) bool {
	_, nonFinite := scalar.NonFinite([]byte(value))
	return value != "" && value != `\N` && !nonFinite && !scalar.IsMissing([]byte(value))
}
