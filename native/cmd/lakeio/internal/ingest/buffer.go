package ingest

import (
	"bytes"
	"slices"

	"lakeio/native/cmd/lakeio/internal/ingest/records"
	"lakeio/native/internal/columnar"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
)

// origin says how a value was written.
type origin uint8

const (
	bareCell   origin = iota
	quotedCell        // never NULL in a column of text
	folderName
	jsonString // never a number or a boolean, unless the column's type says so
	jsonAtom   // a number or a boolean
)

// buffer holds the values of one batch, laid out as columnar.Column. Its memory is used again.
type buffer struct {
	valid   []byte
	offsets []int32
	data    []byte

	parse     func(c *column, text []byte, from origin) problem // nil for a nested column
	isBytes   bool
	width     int
	footprint int // the bytes of a NULL

	scratch []byte
	tape    records.Tape // of a nested value in a cell
}

// prepare makes the buffers empty, and ready for the column's type.
func (c *column) prepare() {
	c.parse, c.isBytes, c.width = parsers[c.typ.Kind], c.typ.IsBytes(), c.typ.Width()
	c.footprint, c.offsets = 1+c.width, nil
	if c.isBytes || c.typ.Kind == schema.List || c.typ.Kind == schema.Map {
		c.footprint, c.offsets = 5, []int32{0}
	}
	if c == c.changes {
		c.parse = parseChange
	}
	for _, m := range c.members {
		if m.prepare(); c.typ.Kind == schema.Struct {
			c.footprint += m.footprint
		}
	}
	c.reset()
}

func (c *column) reset() {
	c.valid, c.data, c.offsets = c.valid[:0], c.data[:0], c.offsets[:min(1, len(c.offsets))]
	for _, m := range c.members {
		m.reset()
	}
}

// view returns the values so far, until the next reset.
func (c *column) view() *columnar.Column {
	c.valid, c.data = slices.Grow(c.valid, offheap.Slack), slices.Grow(c.data, offheap.Slack)
	out := &columnar.Column{Type: c.typ, Len: len(c.valid), Valid: c.valid, Offsets: c.offsets, Data: c.data}
	for _, m := range c.members {
		out.Children = append(out.Children, m.view())
	}
	return out
}

func (c *column) addNull() {
	c.valid = append(c.valid, 0)
	switch {
	case c.offsets != nil:
		c.offsets = append(c.offsets, c.offsets[len(c.offsets)-1])
	case c.width > 0:
		c.data = append(c.data, make([]byte, c.width)...)
	default:
		for _, m := range c.members {
			m.addNull()
		}
	}
}

// addMissing is addNull for a value that the file lacks.
func (c *column) addMissing(at place) error {
	if c.required {
		return invalid("%s, column %q: the value is missing, and the column is a key or NOT NULL; fill it in, or leave the row out", at, c.path)
	}
	c.addNull()
	return nil
}

// isNull reports whether text is NULL in a column of any type.
func (c *column) isNull(text []byte, from origin) bool {
	if from == bareCell && (len(text) == 0 || string(text) == `\N`) {
		return true
	}
	for _, null := range c.Nulls {
		if string(text) == null && from != jsonAtom && (from != quotedCell || null == "" || !c.isBytes && c.typ != nil) {
			return true
		}
	}
	return false
}

// add parses text as the column's type.
func (c *column) add(text []byte, from origin, at place) error {
	if c.isNull(text, from) {
		return c.addMissing(at)
	}
	if c.parse == nil {
		return c.addNested(text, at)
	}
	trouble := c.parse(c, text, from)
	if trouble == unreadable && !c.isBytes {
		if text = bytes.TrimSpace(text); isAbsent(text) {
			if len(text) > 0 {
				c.tally.first[absent].note(at, text)
			}
			return c.addMissing(at)
		}
		trouble = c.parse(c, text, from)
	}
	if trouble == none && at.file.doubtsPoint() {
		trouble = c.checkPoint(text)
	} else if trouble == none && c.mark == ',' && from != jsonAtom {
		trouble = c.checkThousands(text, at.file)
	}
	if trouble != none {
		return c.explain(trouble, text, at)
	}
	if !c.isBytes && looksShortened(text) && c.isNumeric() {
		c.tally.shortened.note(at, text)
	}
	c.valid = append(c.valid, 1)
	return nil
}

// addNested reads a list, a map or a struct from JSON in a cell.
func (c *column) addNested(text []byte, at place) error {
	if isAbsent(bytes.TrimSpace(text)) {
		return c.addMissing(at)
	}
	if err := c.tape.Parse(text); err != nil {
		return c.refuse(at, text, "should be JSON for %s, but %v", c.typ, err)
	}
	return c.addValue(&c.tape, 0, at)
}
