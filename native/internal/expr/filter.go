package expr

import (
	"fmt"
	"math"
	"slices"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/schema"
)

// Filter is a filter bound to columns. It never changes, and is safe for concurrent use. Every
// index is a position in the fields that were given to Bind.
type Filter struct {
	root node
}

// Columns lists, in order, the top-level fields that the filter reads.
func (f *Filter) Columns() []int {
	indexes := f.root.reads(nil)
	slices.Sort(indexes)
	return slices.Compact(indexes)
}

// Match sets out[i] to 1 for each of the rows where the filter is TRUE, and to 0 where it is FALSE
// or NULL. The columns have that many rows, and the types that were bound.
func (f *Filter) Match(column func(index int) *columnar.Column, rows int, out []byte) {
	if rows > 0 {
		f.root.match(column, out[:rows])
	}
}

// MayMatch is false only if no row within the statistics can match. It asks only for those of
// columns that are not nested.
func (f *Filter) MayMatch(stats func(index int) columnar.Stats) bool { return f.root.mayMatch(stats) }

// Restrict returns what the filter demands of the kept columns alone: a filter that is TRUE
// wherever f is, and reads no others. It returns nil if there is no such demand.
func (f *Filter) Restrict(keep func(index int) bool) *Filter {
	root := restrict(f.root, keep)
	if root == always {
		return nil
	}
	return &Filter{root: root}
}

// Points returns the values, in the form of Column.Value, of which a column has one in every row
// that matches. It finds those that = and IN give, and does not spell out a range. No value and ok
// means that no row matches. The caller must not change the bytes.
func (f *Filter) Points(index int) (values [][]byte, ok bool) { return points(f.root, index) }

type (
	columnSource func(index int) *columnar.Column
	statsSource  func(index int) columnar.Stats
)

// node is a condition with no NOT above its leaves.
type node interface {
	// reads appends the top-level fields that the node reads.
	reads(indexes []int) []int
	// match writes 1 where the node is TRUE and 0 elsewhere, for at least one row.
	match(source columnSource, out []byte)
	mayMatch(source statsSource) bool
}

// column is a top-level field, or a member of a struct in one.
type column struct {
	*schema.Type
	path []int
	name []string
}

func (c column) String() string { return fmt.Sprintf("the column %s (%s)", pathText(c.name), c.Type) }

func (c column) reads(indexes []int) []int { return append(indexes, c.path[0]) }

// load need not look at the validity of the structs on the way: a member of a NULL struct is NULL.
func (c column) load(source columnSource) *columnar.Column {
	data := source(c.path[0])
	for _, member := range c.path[1:] {
		data = data.Children[member]
	}
	return data
}

// summary is what may be believed of a column's statistics.
type summary struct {
	min, max          []byte // nil if unknown
	mayNull, mayValue bool
}

func (c column) summarize(source statsSource) summary {
	s := summary{mayNull: true, mayValue: true}
	if len(c.path) > 1 || c.IsNested() {
		return s
	}
	stats := source(c.path[0])
	if stats.Rows > 0 && stats.Nulls >= 0 {
		s.mayNull, s.mayValue = stats.Nulls > 0, stats.Nulls != stats.Rows
	}
	s.min, s.max = c.usableBound(stats.Min), c.usableBound(stats.Max)
	return s
}

func (c column) usableBound(bound []byte) []byte {
	if !isText(c.Type) && (len(bound) != c.Width() || isFloat(c.Type) && math.IsNaN(decodeFloat(bound))) {
		return nil
	}
	return bound
}

func restrict(n node, keep func(index int) bool) node {
	switch n := n.(type) {
	case *junction:
		parts := make([]node, len(n.parts))
		for i, part := range n.parts {
			parts[i] = restrict(part, keep)
		}
		return join(n.all, parts)
	case *pair:
		switch left, right := keep(n.left.path[0]), keep(n.right.path[0]); {
		case left && !right:
			return &nullTest{column: n.left}
		case right && !left:
			return &nullTest{column: n.right}
		}
	}
	for _, index := range n.reads(nil) {
		if !keep(index) {
			return always
		}
	}
	return n
}

// points returns distinct values, in the order of their bytes.
func points(n node, index int) (values [][]byte, ok bool) {
	switch n := n.(type) {
	case constant:
		return nil, n == never
	case *membership:
		if !n.negated && len(n.path) == 1 && n.path[0] == index {
			return distinct(slices.Clone(n.values)), true
		}
	case *junction:
		if n.all {
			return commonPoints(n.parts, index)
		}
		for _, part := range n.parts {
			more, ok := points(part, index)
			if !ok {
				return nil, false
			}
			values = append(values, more...)
		}
		return distinct(values), true
	}
	return nil, false
}

func commonPoints(parts []node, index int) (values [][]byte, ok bool) {
	for _, part := range parts {
		switch others, finite := points(part, index); {
		case finite && ok:
			values = slices.DeleteFunc(values, func(value []byte) bool {
				_, found := slices.BinarySearchFunc(others, value, slices.Compare)
				return !found
			})
		case finite:
			values, ok = others, true
		}
	}
	return values, ok
}

func distinct(values [][]byte) [][]byte {
	slices.SortFunc(values, slices.Compare)
	return slices.CompactFunc(values, slices.Equal)
}
