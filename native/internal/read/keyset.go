package read

import (
	"bytes"
	"slices"
	"sort"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/definition"
	"lakeio/native/internal/offheap"
)

// KeySet is a Condition that selects the rows of some keys. It lives on Go's heap.
type KeySet struct {
	keyColumns

	data []byte // encoded keys, ascending
	ends []int
}

func newKeySet(budget *offheap.Budget, t *definition.Table) *KeySet {
	return &KeySet{keyColumns: keyColumnsOf(budget, t), ends: []int{0}}
}

// add takes an encoded key that is greater than all before it.
func (s *KeySet) add(key []byte) {
	s.data = append(s.data, key...)
	s.ends = append(s.ends, len(s.data))
}

func (s *KeySet) len() int { return len(s.ends) - 1 }

func (s *KeySet) at(i int) []byte { return s.data[s.ends[i]:s.ends[i+1]] }

// seek returns the index of the first key from index from that is not less than key.
func (s *KeySet) seek(from int, key []byte) int {
	step := 1
	for from+step <= s.len() && bytes.Compare(s.at(from+step-1), key) < 0 {
		from, step = from+step, 2*step
	}
	return from + sort.Search(min(step-1, s.len()-from), func(i int) bool { return bytes.Compare(s.at(from+i), key) >= 0 })
}

// Match implements Condition, for rows in key order.
func (s *KeySet) Match(column func(index int) *columnar.Column, rows int, out []byte) {
	arena := s.budget.NewArena()
	defer arena.Release()
	encoded := s.encode(arena, column, 0, rows)
	clear(out)
	for row, at := 0, 0; row < encoded.Len; row++ {
		if at = s.seek(at, encoded.Value(row)); at == s.len() {
			return
		}
		if bytes.Equal(s.at(at), encoded.Value(row)) {
			out[row] = 1
		}
	}
}

// MayMatch implements Condition.
func (s *KeySet) MayMatch(stats func(index int) columnar.Stats) bool {
	return s.mayHold(stats, func(lower []byte) ([]byte, bool) {
		if at := s.seek(0, lower); at < s.len() {
			return s.at(at), true
		}
		return nil, false
	})
}

// Restrict returns the query with only the rows that meet a condition on the key.
func (q Query) Restrict(c Condition) Query {
	q.Filter, q.KeyFilter = and(c, q.Filter), and(c, q.KeyFilter)
	return q
}

func and(a, b Condition) Condition {
	if b == nil {
		return a
	}
	return both{a, b}
}

type both [2]Condition

func (c both) Columns() []int { return union(c[0].Columns(), c[1].Columns()) }

func (c both) MayMatch(stats func(index int) columnar.Stats) bool {
	return c[0].MayMatch(stats) && c[1].MayMatch(stats)
}

func (c both) Match(column func(index int) *columnar.Column, rows int, out []byte) {
	c[0].Match(column, rows, out)
	if !slices.Contains(out[:rows], 1) {
		return
	}
	second := make([]byte, rows)
	c[1].Match(column, rows, second)
	for row, matches := range second {
		out[row] &= matches
	}
}
