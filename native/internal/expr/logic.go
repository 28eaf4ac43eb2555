package expr

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sync"

	"lakeio/native/internal/columnar"
)

// constant is TRUE for every row, or for none.
type constant bool

const (
	always constant = true
	never  constant = false
)

func (constant) reads(indexes []int) []int { return indexes }

func (c constant) match(_ columnSource, out []byte) { fill(out, bool(c)) }

func (c constant) mayMatch(statsSource) bool { return bool(c) }

// junction is the AND, if all is set, or else the OR of two or more parts.
type junction struct {
	all   bool
	parts []node
}

// join folds constants away and flattens junctions of the same kind.
func join(all bool, parts []node) node {
	var kept []node
	for _, part := range parts {
		inner, isJunction := part.(*junction)
		switch {
		case part == constant(all):
		case part == constant(!all):
			return part
		case isJunction && inner.all == all:
			kept = append(kept, inner.parts...)
		default:
			kept = append(kept, part)
		}
	}
	switch len(kept) {
	case 0:
		return constant(all)
	case 1:
		return kept[0]
	default:
		if all {
			markCapped(kept)
		}
		return &junction{all: all, parts: kept}
	}
}

func (j *junction) reads(indexes []int) []int {
	for _, part := range j.parts {
		indexes = part.reads(indexes)
	}
	return indexes
}

var masks = sync.Pool{New: func() any { return new([]byte) }}

func (j *junction) match(source columnSource, out []byte) {
	pooled, _ := masks.Get().(*[]byte)
	defer masks.Put(pooled)
	*pooled = slices.Grow((*pooled)[:0], len(out))
	next := (*pooled)[:len(out)]

	j.parts[0].match(source, out)
	for _, part := range j.parts[1:] {
		if undecided := flag(j.all); bytes.IndexByte(out, undecided) < 0 {
			return
		}
		part.match(source, next)
		combine(out, next, j.all)
	}
}

func (j *junction) mayMatch(source statsSource) bool {
	for _, part := range j.parts {
		if part.mayMatch(source) != j.all {
			return !j.all
		}
	}
	return j.all
}

// nullTest is IS NULL or IS NOT NULL.
type nullTest struct {
	column
	wantNull bool
}

func (t *nullTest) match(source columnSource, out []byte) {
	valid := t.load(source).Valid
	if valid == nil {
		fill(out, !t.wantNull)
		return
	}
	copy(out, valid)
	if t.wantNull {
		invert(out)
	}
}

func (t *nullTest) mayMatch(source statsSource) bool {
	s := t.summarize(source)
	if t.wantNull {
		return s.mayNull
	}
	return s.mayValue
}

// settle turns the result of a test on every slot of a column, NULL or not, into a node's result.
func settle(out []byte, negated bool, data *columnar.Column) {
	if negated {
		invert(out)
	}
	if data.Valid != nil {
		combine(out, data.Valid, true)
	}
}

// The loops over masks take eight rows at a step.

func combine(out, other []byte, and bool) {
	for ; len(out) >= 8; out, other = out[8:], other[8:] {
		a, b := binary.LittleEndian.Uint64(out), binary.LittleEndian.Uint64(other)
		if and {
			binary.LittleEndian.PutUint64(out, a&b)
		} else {
			binary.LittleEndian.PutUint64(out, a|b)
		}
	}
	for i := range out {
		out[i] = flag(out[i]+other[i] > flag(and))
	}
}

func invert(out []byte) {
	for ; len(out) >= 8; out = out[8:] {
		binary.LittleEndian.PutUint64(out, binary.LittleEndian.Uint64(out)^0x0101010101010101)
	}
	for i := range out {
		out[i] ^= 1
	}
}

func fill(out []byte, value bool) {
	clear(out)
	if value {
		invert(out)
	}
}
