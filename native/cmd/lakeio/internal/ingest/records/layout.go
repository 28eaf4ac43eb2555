package records

// The layout of a file is found from its first rows.
//
// Invariant: no line is left out, and none is taken as the header, on a guess. Where the first rows
// allow two readings, the file is refused with the flags that choose between them.

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
)

// Dialect is what the user says about CSV files. What is zero is found out.
type Dialect struct {
	Delimiter  byte
	Quoting    Quoting
	KeepSpaces bool

	HeaderLine *int // 0 if there is no header
	DataLine   int
	FooterRows *int
	PadRows    bool

	// KeepEmptyRows makes a row of only delimiters a row of NULLs.
	KeepEmptyRows bool

	// Columns replace the header's names.
	Columns []string
}

// Layout is how one file is read.
type Layout struct {
	Dialect
	cutter

	// Names has one for each cell up to the last that is named. Cells with no name must be empty.
	Names []string
	// Notes tell the user what was left out or made up.
	Notes []string

	header                          []string
	firstLine, headerLine, dataLine int64
	quotesAll                       bool
}

// Separator returns the delimiter that was given or found.
func (l *Layout) Separator() byte { return l.delimiter }

// Known is what a table that exists says about its files.
type Known struct {
	Names []string
	Has   func(name string) bool
}

var separatorLine = regexp.MustCompile(`^"?(?i:sep)=([[:punct:]\t ])"?[,;\t|]*(\r|\n|$)`)

// FindLayout looks at the head of an input.
func FindLayout(in *Input, d Dialect, known Known) (*Layout, error) {
	l := &Layout{Dialect: d, cutter: cutter{d.Delimiter, cmp.Or(d.Quoting, Doubled), d.KeepSpaces}, firstLine: 1}
	if hint := separatorLine.FindSubmatch(in.rest); hint != nil {
		l.delimiter, l.firstLine = cmp.Or(l.delimiter, hint[1][0]), 2
	}
	if d.HeaderLine != nil {
		l.firstLine = max(l.firstLine, int64(cmp.Or(*d.HeaderLine, d.DataLine)))
	}
	if start := in.rest[:min(len(in.rest), 4)]; bytes.IndexByte(start, 0) >= 0 {
		return nil, in.refuse(1, "%s has NUL bytes, so the file is not UTF-8 text; if it is UTF-16, use --encoding utf-16le or utf-16be", Show(start))
	}
	s, err := l.chooseSample(in, known)
	switch {
	case err != nil:
		return nil, err
	case len(s.rows) == 0 && s.err != nil:
		return nil, s.err
	case len(s.rows) == 0:
		return nil, in.refuse(l.firstLine, "no row starts here or ends within %d MiB; check the file and --header-line", blockBytes>>20)
	}
	l.delimiter = s.delimiter
	if d.HeaderLine != nil && *d.HeaderLine == 0 {
		l.nameByPosition(s, known)
		return l, nil
	}
	at := 0
	if d.HeaderLine == nil {
		if at, err = l.findHeader(in, s, known); err != nil {
			return nil, err
		}
	}
	return l, l.takeHeader(in, s, at)
}

// chooseSample cuts the head by the delimiter that gives it the most regular rows.
func (l *Layout) chooseSample(in *Input, known Known) (*sample, error) {
	if l.delimiter != 0 {
		return newSample(in, l.cutter, l.firstLine, known), nil
	}
	var samples []*sample
	for _, delimiter := range []byte(",;\t|") {
		samples = append(samples, newSample(in, cutter{delimiter, l.quoting, false}, l.firstLine, known))
	}
	commas := samples[0]
	slices.SortStableFunc(samples, func(a, b *sample) int { return cmp.Or(b.known-a.known, b.regularity()-a.regularity()) })
	switch best, second := samples[0], samples[1]; {
	case best.known > 0:
		return best, nil
	case best.regularity() == 0 || len(best.rows[0].cells) == 1 && 2*best.regularity() < len(best.rows):
		return commas, nil // one column
	case best.regularity() == second.regularity() && !bytes.Contains(best.rows[0].raw, []byte{best.delimiter, second.delimiter}):
		row := best.rows[slices.IndexFunc(best.rows, func(r sampleRow) bool { return len(r.cells) > 1 })]
		return nil, in.refuse(row.line, "%s can be divided at %q or at %q; choose with --delimiter", Show(row.raw), best.delimiter, second.delimiter)
	default:
		return best, nil
	}
}

func (l *Layout) findHeader(in *Input, s *sample, known Known) (int, error) {
	at := s.knownAt
	if s.known == 0 {
		at = s.firstFull()
	}
	header := s.rows[at]
	if value := s.dataIn(at); s.known == 0 && value != "" {
		if at > 0 && s.dataIn(at-1) == "" {
			return 0, in.refuse(header.line, "%s has more values than line %d has names; name all columns with --columns, and give --header-line %[2]d",
				Show(header.raw), s.rows[at-1].line)
		}
		return 0, in.refuse(header.line, "the header would have the name %s, which looks like data; use --header-line 0 if there is no header, "+
			"or --header-line N to say where it is", Show([]byte(value)))
	}
	if at > 0 {
		titles := !slices.ContainsFunc(s.rows[:at], func(r sampleRow) bool { return r.values > 1 && r.raw[0] != '#' })
		data := slices.ContainsFunc(s.rows[:at], s.isLikeData) || s.followsData(at)
		if data || s.known == 0 && !header.afterBlank && (!titles || !s.headsTypes(at, 1)) {
			return 0, in.refuse(s.rows[0].line, "the header may be %s here, or %s on line %d; choose with --header-line",
				Show(s.rows[0].raw), Show(header.raw), header.line)
		}
		l.Notes = append(l.Notes, fmt.Sprintf("%s: the header is on line %d; what is above it is left out, from %s on",
			in.name, header.line, Show(s.rows[0].raw)))
	}
	for next := at + 1; next < len(s.rows) && l.DataLine == 0 && len(known.Names) == 0 && s.width > 1; next++ {
		if row := s.rows[next]; (next == at+1 || row.afterBlank) && s.headsTypes(next, 2) {
			return 0, in.refuse(row.line, "%s has only text above numbers or dates, like units or a second header; use --data-line %d to leave it out, "+
				"--header-line %d if it is the header, or --data-line %[3]d if it is data", Show(row.raw), s.rows[next+1].line, row.line)
		}
	}
	return at, nil
}

func (l *Layout) takeHeader(in *Input, s *sample, at int) error {
	row := s.rows[at]
	l.firstLine, l.headerLine, l.dataLine = row.line, row.line, max(row.line+1, int64(l.DataLine))
	l.header, l.quotesAll = slices.Clone(row.cells[:row.filled]), row.quotesAll
	if l.Names = l.Columns; l.Names != nil {
		return nil
	}
	l.Names = slices.Clone(l.header)
	seen := make(map[string]int, len(l.Names))
	for i, name := range l.Names {
		if first, twice := seen[name]; twice && name != "" {
			return in.refuse(row.line, "columns %d and %d are both named %s; rename one, or name all columns with --columns",
				first+1, i+1, Show([]byte(name)))
		}
		seen[name] = i
	}
	_, taken := seen[positionalName(0)]
	if l.Names[0] == "" && !taken && slices.ContainsFunc(s.rows[at+1:], func(r sampleRow) bool { return r.cells[0] != "" }) {
		l.Names[0] = positionalName(0)
		l.Notes = append(l.Notes, fmt.Sprintf("%s: the first column has no name, and is called %s", in.name, l.Names[0]))
	}
	return nil
}

func (l *Layout) nameByPosition(s *sample, known Known) {
	if l.Names = l.Columns; l.Names == nil {
		l.Names = known.Names
	}
	if len(l.Names) == 0 {
		for i := range s.width {
			l.Names = append(l.Names, positionalName(i))
		}
	}
}

func positionalName(i int) string { return fmt.Sprintf("column_%d", i+1) }

// Line returns the line of the header, or of the first row if there is none.
func (l *Layout) Line() int64 { return l.firstLine }
