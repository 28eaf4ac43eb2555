package lakeio

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The model applies the merge rules to plain maps, one row at a time.

type modelColumn struct {
	id       int
	name     string
	kind     string // of typeNames
	function string
	ignores  bool  // ignore-retract
	order    []int // the columns that order it, in a sequence group
}

// values holds int64, string or bool by column id. A NULL is absent.
type values map[int]any

// The first two columns are the key, if there is one.
const idColumn, regionColumn, scoreColumn = 0, 1, 2

type modelKey struct {
	id     int64
	region string
}

func keyOf(v values) modelKey {
	id, _ := v[idColumn].(int64)
	region, _ := v[regionColumn].(string)
	return modelKey{id, region}
}

type modelEntry struct {
	values   values
	inserted bool // it has had a row that is no retraction
	hidden   bool // a retraction with the greatest sequence
}

type model struct {
	engine         string // empty for a keyless table
	sequence       []int
	ignoreDelete   bool
	removeOnDelete bool

	columns []modelColumn
	entries map[modelKey]modelEntry
	rows    []values
}

func (m *model) clone() *model {
	c := *m
	c.columns, c.entries, c.rows = slices.Clone(m.columns), maps.Clone(m.entries), slices.Clone(m.rows)
	return &c
}

func compareValues(a, b any) int {
	rank := func(v any) (int64, string) {
		switch v := v.(type) {
		case int64:
			return v, ""
		case nil:
			return -1 << 63, ""
		default:
			return 0, fmt.Sprint(v)
		}
	}
	an, as := rank(a)
	bn, bs := rank(b)
	return cmp.Or(cmp.Compare(an, bn), cmp.Compare(as, bs))
}

func notSmaller(a, b values, order []int) bool {
	return slices.CompareFunc(order, order, func(i, _ int) int { return compareValues(a[i], b[i]) }) >= 0
}

func anySet(v values, order []int) bool {
	return slices.ContainsFunc(order, func(id int) bool { return v[id] != nil })
}

func (m *model) apply(change Change, v values) {
	retracts := change == UpdateBefore || change == Delete
	key := keyOf(v)
	old, exists := m.entries[key]
	switch {
	case m.engine == "":
		m.rows = append(m.rows, v)
	case retracts && m.ignoreDelete, change == UpdateBefore && m.removeOnDelete:
	case change == Forget, retracts && m.removeOnDelete, retracts && m.engine == "deduplicate" && !anySet(v, m.sequence):
		delete(m.entries, key)
	case change == Set:
		m.entries[key] = modelEntry{values: v, inserted: true}
	case m.engine == "deduplicate":
		if !exists || notSmaller(v, old.values, m.sequence) {
			m.entries[key] = modelEntry{values: v, hidden: retracts}
		}
	case m.engine == "first-row":
		if !exists {
			m.entries[key] = modelEntry{values: v}
		}
	default:
		merged := values{idColumn: v[idColumn], regionColumn: v[regionColumn]}
		for _, c := range m.columns[2:] {
			merged[c.id] = c.fold(old, v, retracts)
		}
		// A dropped column's values are of no interest, since its id is never used again.
		m.entries[key] = modelEntry{values: merged, inserted: old.inserted || !retracts}
	}
}

func (c modelColumn) fold(old modelEntry, v values, retracts bool) any {
	was, is := old.values[c.id], v[c.id]
	if c.order != nil {
		switch {
		case !anySet(v, c.order) || !notSmaller(v, old.values, c.order):
			return was
		case retracts && !slices.Contains(c.order, c.id):
			return nil
		}
		return is
	}
	a, _ := was.(int64)
	b, _ := is.(int64)
	if c.function == "count" {
		b = 1
	}
	switch subtracts := (c.function == "sum" || c.function == "count") && !c.ignores; {
	case retracts && subtracts && is != nil:
		return a - b
	case retracts:
		return was
	case c.function == "last_value", c.function == "first_value" && !old.inserted:
		return is
	case is == nil, c.function == "first_value":
		return was
	case c.function == "sum", c.function == "count":
		return a + b
	case was == nil:
		return is
	}
	switch c.function {
	case "product":
		return a * b
	case "listagg":
		return fmt.Sprint(was, "|", is)
	case "min", "bool_and":
		return slices.MinFunc([]any{was, is}, compareValues)
	case "max", "bool_or":
		return slices.MaxFunc([]any{was, is}, compareValues)
	case "first_non_null_value":
		return was
	}
	return is
}

// visible returns the rows that a scan gives.
func (m *model) visible() []values {
	rows := slices.Clone(m.rows)
	for _, e := range m.entries {
		if !e.hidden {
			rows = append(rows, e.values)
		}
	}
	return rows
}

// modify deletes the rows that match, or gives them the values of set.
func (m *model) modify(matches func(values) bool, set values) {
	rows := m.visible()
	m.rows = nil
	for _, v := range rows {
		switch {
		case !matches(v) && m.engine != "":
		case !matches(v):
			m.apply(Insert, v)
		case set != nil:
			v = maps.Clone(v)
			maps.Copy(v, set)
			m.apply(Set, v)
		case m.engine != "":
			m.apply(Forget, v)
		}
	}
}

func spell(columns []modelColumn, v values) string {
	parts := make([]string, len(columns))
	for i, c := range columns {
		switch {
		case v[c.id] != nil:
			parts[i] = fmt.Sprint(v[c.id])
		case c.function == "count":
			parts[i] = "0"
		default:
			parts[i] = "∅"
		}
	}
	return strings.Join(parts, " ")
}

func (m *model) lines(columns []modelColumn, matches func(values) bool) []string {
	lines := []string{}
	for _, v := range m.visible() {
		if matches == nil || matches(v) {
			lines = append(lines, spell(columns, v))
		}
	}
	return lines
}

// overflows reports whether an int8 column holds a result that does not fit it.
func (m *model) overflows(columns []modelColumn) bool {
	return slices.ContainsFunc(m.visible(), func(v values) bool {
		return slices.ContainsFunc(columns, func(c modelColumn) bool {
			n, _ := v[c.id].(int64)
			return c.kind == "int8" && int64(int8(n)) != n
		})
	})
}

// difference lists the changes from one model to another.
func difference(before, after *model, columns []modelColumn, id SnapshotID) []string {
	// Rows are matched by key, or in a keyless table by their text and how often that has come.
	index := func(m *model) map[string]string {
		lines := map[string]string{}
		for _, v := range m.visible() {
			key := fmt.Sprintf("%#v", keyOf(v))
			if m.engine == "" {
				for key = spell(columns, v); lines[key] != ""; {
					key += "'"
				}
			}
			lines[key] = spell(columns, v)
		}
		return lines
	}
	was, is := index(before), index(after)
	var changes []string
	note := func(line, change string) { changes = append(changes, fmt.Sprint(line, " ", change, " ", id)) }
	for key, line := range was {
		if now, stays := is[key]; !stays {
			note(line, "-D")
		} else if now != line {
			note(line, "-U")
			note(now, "+U")
		}
	}
	for key, line := range is {
		if _, stayed := was[key]; !stayed {
			note(line, "+I")
		}
	}
	return changes
}
