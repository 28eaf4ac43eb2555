package ingest

import (
	"fmt"
	"slices"
	"strings"

	"lakeio/native/cmd/lakeio/internal/ingest/records"
	"lakeio/native/cmd/lakeio/internal/ingest/scalar"
	"lakeio/native/internal/schema"
	"lakeio/native/internal/suggest"
)

// column is a column, or a part of one. The row itself is the root, a struct. The survey fills in
// the tally, settle makes a type of that, and the load then gathers values in the buffer.
type column struct {
	*job
	name, path string

	typ      *schema.Type // nil until it is settled, unless it is given
	given    bool         // by the table, a Parquet file or --type
	required bool
	lenient  bool // it may round to a float, and read 007 as 7
	order    scalar.Order
	reason   string // for its type

	members []*column
	byName  map[string]*column // of a struct; nil for one that is left out
	open    bool               // to new members

	// An object numbers its visits, and leaves on each member that it has the token of its value.
	visits, visited int64
	token           int32

	tally tally
	buffer
}

// newColumn applies --type to a column whose type is otherwise the given one, or unknown.
func (j *job) newColumn(parent *column, name string, given *schema.Type) *column {
	c := &column{job: j, name: name, path: schema.Path(parent.path, name), open: parent.open, lenient: parent.lenient, order: j.order}
	c.reason = parent.reason
	if asked := j.Types[c.path]; asked != nil {
		j.typed[c.path] = given
		if c.lenient = true; given == nil || j.existing == nil {
			given, c.open, c.reason = asked, false, "--type"
		}
	}
	j.fieldCount++
	if c.typ, c.given = given, given != nil; c.given {
		for _, f := range given.Fields {
			c.adopt(f).required = !f.Nullable
		}
	}
	return c
}

// adopt adds a member of this field's type, or of an unknown one if that is nil.
func (c *column) adopt(f schema.Field) *column {
	member := c.newColumn(c, f.Name, f.Type)
	if c.byName == nil {
		c.byName = map[string]*column{}
	}
	c.members, c.byName[f.Name] = append(c.members, member), member
	return member
}

// member returns the member of this name, and adds it if it may. It is nil for one that is left out.
func (c *column) member(name []byte, at place) (*column, error) {
	member, known := c.byName[string(name)]
	if known {
		return member, nil
	}
	c.growing.Lock()
	defer c.growing.Unlock()
	path := schema.Path(c.path, string(name))
	switch {
	case slices.Contains(c.SkipColumns, path):
		if c.byName == nil {
			c.byName = map[string]*column{}
		}
		c.byName[string(name)], c.skipped[path] = nil, true
		return nil, nil
	case !c.open || c.surveyed:
		names := make([]string, len(c.members))
		for i, m := range c.members {
			names[i] = m.path
		}
		return nil, invalid("%s: the table has no column %s; the nearest is %q; use --evolve-schema to add it, or --skip-column to leave it out",
			at, records.Show([]byte(path)), suggest.Nearest(path, names))
	case c.fieldCount >= records.MaxColumns+c.givenCount:
		return nil, invalid("%s: with %s there are over %d columns and members, which is the limit; if the keys of an object are data, "+
			"use --type 'COLUMN=map<string,string>'", at, records.Show([]byte(path)), records.MaxColumns)
	default:
		return c.adopt(schema.Field{Name: string(name)}), nil
	}
}

// fold makes "Order ID", "orderId" and "order_id" one name.
func fold(name string) string {
	return strings.Map(func(letter rune) rune {
		if strings.ContainsRune(" _-\u00a0", letter) {
			return -1
		}
		return letter
	}, strings.ToLower(name))
}

// match returns the member for each name of a header. A name that no member has means the one member
// that is spelled alike, unless the header has more that are.
func (c *column) match(names []string, at place) ([]*column, error) {
	rivals, alike := map[string]int{}, map[string][]*column{}
	for _, name := range names {
		rivals[fold(name)]++
	}
	for _, m := range c.members {
		alike[fold(m.name)] = append(alike[fold(m.name)], m)
	}
	columns := make([]*column, len(names))
	for i, name := range names {
		if name == "" {
			continue
		}
		near := alike[fold(name)]
		if len(near) == 1 && rivals[fold(name)] == 1 && !slices.Contains(c.SkipColumns, name) {
			name = near[0].name
		}
		var err error
		if columns[i], err = c.member([]byte(name), at); err != nil {
			return nil, err
		}
	}
	return columns, nil
}

// refuse is the error for a value.
func (c *column) refuse(at place, value []byte, format string, args ...any) error {
	return invalid("%s, column %q: %s %s", at, c.path, records.Show(value), fmt.Sprintf(format, args...))
}

// typeFlag spells the flag that gives the column a type, for a shell.
func (c *column) typeFlag(t string) string {
	value := c.path + "=" + t
	if strings.ContainsFunc(value, func(letter rune) bool { return strings.ContainsRune(" !\"#$&'()*;<>?[\\]`{|}~", letter) }) {
		value = "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
	}
	return "--type " + value
}

func (c *column) field() schema.Field {
	return schema.Field{Name: c.name, Type: c.typ, Nullable: !c.required}
}

func (c *column) walk(visit func(*column)) {
	visit(c)
	for _, m := range c.members {
		m.walk(visit)
	}
}
