package expr

import (
	"slices"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/schema"
)

// fewValues is the largest set for which a pass for each value beats a hash look-up.
const fewValues = 8

// membership is = or IN; negated, it is != or NOT IN. It compares bytes: its values hold no NaN,
// and both zeros if either.
type membership struct {
	column
	values  [][]byte // distinct, in the type's order, and at least one
	negated bool

	words map[uint64]struct{} // values that fit a word, if they are many
	texts map[string]struct{} // other values, if they are several
}

func newMembership(c column, values [][]byte, negated bool) node {
	if c.Kind == schema.FixedBinary {
		values = slices.DeleteFunc(values, func(value []byte) bool { return len(value) != c.Length })
	}
	if isFloat(c.Type) && slices.ContainsFunc(values, func(value []byte) bool { return decodeFloat(value) == 0 }) {
		zero, negativeZero := make([]byte, c.Width()), make([]byte, c.Width())
		negativeZero[c.Width()-1] = 0x80
		values = append(values, zero, negativeZero)
	}
	switch {
	case c.Kind == schema.Null, len(values) == 0 && !negated:
		return never
	case len(values) == 0:
		return &nullTest{column: c}
	}
	m := &membership{column: c, values: distinct(values), negated: negated}
	slices.SortFunc(m.values, m.compare)
	switch inWord := !isText(c.Type) && c.Kind != schema.Decimal; {
	case inWord && len(m.values) > fewValues:
		m.words = make(map[uint64]struct{}, len(m.values))
		for _, value := range m.values {
			m.words[decode[uint64](value)] = struct{}{}
		}
	case !inWord && len(m.values) > 1:
		m.texts = make(map[string]struct{}, len(m.values))
		for _, value := range m.values {
			m.texts[string(value)] = struct{}{}
		}
	}
	return m
}

func (m *membership) compare(a, b []byte) int { return compareValues(m.Type, a, b) }

func (m *membership) match(source columnSource, out []byte) {
	data := m.load(source)
	switch width := m.Width(); {
	case m.texts != nil:
		for i := range out {
			_, found := m.texts[string(data.Value(i))]
			out[i] = flag(found)
		}
	case isText(m.Type), m.Kind == schema.Decimal:
		only := m.values[0]
		for i := range out {
			out[i] = flag(string(data.Value(i)) == string(only))
		}
	case width == 1:
		among[uint8](m, data, out)
	case width == 2:
		among[uint16](m, data, out)
	case width == 4:
		among[uint32](m, data, out)
	default:
		among[uint64](m, data, out)
	}
	settle(out, m.negated, data)
}

func among[T uint8 | uint16 | uint32 | uint64](m *membership, data *columnar.Column, out []byte) {
	words := columnar.Values[T](data)[:len(out)]
	if m.words != nil {
		for i, word := range words {
			_, found := m.words[uint64(word)]
			out[i] = flag(found)
		}
		return
	}
	clear(out)
	for _, value := range m.values {
		wanted := decode[T](value)
		for i, word := range words {
			out[i] |= flag(word == wanted)
		}
	}
}

func (m *membership) mayMatch(source statsSource) bool {
	s := m.summarize(source)
	if !s.mayValue {
		return false
	}
	first, isMin := 0, false
	if s.min != nil {
		first, isMin = slices.BinarySearchFunc(m.values, s.min, m.compare)
	}
	if m.negated {
		// Only a column of one value, and no NaN, can lie wholly inside the set.
		return !isMin || s.max == nil || m.compare(s.min, s.max) != 0 || isFloat(m.Type)
	}
	return first < len(m.values) && (s.max == nil || m.compare(m.values[first], s.max) <= 0)
}
