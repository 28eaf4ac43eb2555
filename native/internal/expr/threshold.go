package expr

import (
	"bytes"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
)

// threshold is column < limit, or <= with orEqual; negated, it is >= or >. The limit is never NaN,
// so the processor's own < and <= put a NaN where it belongs: above the limit.
type threshold struct {
	column
	limit            []byte
	orEqual, negated bool

	// capped says that it is ANDed with an upper limit on its column, which no NaN passes.
	capped bool
}

// markCapped lets the lower limits among the parts of an AND prune, as in BETWEEN on a float column.
func markCapped(parts []node) {
	capped := map[int]bool{}
	for _, part := range parts {
		if t, ok := part.(*threshold); ok && !t.negated && len(t.path) == 1 {
			capped[t.path[0]] = true
		}
	}
	for i, part := range parts {
		if t, ok := part.(*threshold); ok && t.negated && capped[t.path[0]] {
			marked := *t // other filters may share the node
			marked.capped = true
			parts[i] = &marked
		}
	}
}

// newRange binds <, <=, > or >=, and any comparison with NaN.
func newRange(c column, accept outcomes, at place) node {
	if at.nan {
		// Nothing is greater than NaN, and what equals it is above +Inf.
		switch accept &^ greater {
		case 0:
			return never
		case less | equal:
			return &nullTest{column: c}
		default:
			return &threshold{column: c, limit: at.value, orEqual: true, negated: accept&equal != 0}
		}
	}
	negated := accept&less == 0
	orEqual := negateIf(negated, accept)&equal != 0
	return &threshold{column: c, limit: at.value, orEqual: at.side > 0 || (orEqual && at.side == 0), negated: negated}
}

func (t *threshold) match(source columnSource, out []byte) {
	data := t.load(source)
	switch t.Kind {
	case schema.Bool, schema.Uint8:
		below[uint8](t, data, out)
	case schema.Uint16:
		below[uint16](t, data, out)
	case schema.Uint32:
		below[uint32](t, data, out)
	case schema.Uint64:
		below[uint64](t, data, out)
	case schema.Float32:
		below[float32](t, data, out)
	case schema.Float64:
		below[float64](t, data, out)
	case schema.Float16:
		limit := decodeFloat(t.limit)
		for i, bits := range columnar.Values[uint16](data)[:len(out)] {
			out[i] = t.passes(compareFloats(halfToFloat(bits), limit))
		}
	case schema.Decimal:
		limit := decodeInteger(t.Type, t.limit)
		for i, value := range columnar.Values[int128](data)[:len(out)] {
			out[i] = t.passes(value.compare(limit))
		}
	case schema.String, schema.Binary, schema.FixedBinary:
		for i := range out {
			out[i] = t.passes(bytes.Compare(data.Value(i), t.limit))
		}
	default:
		t.matchSigned(data, out)
	}
	settle(out, t.negated, data)
}

func (t *threshold) matchSigned(data *columnar.Column, out []byte) {
	switch t.Width() {
	case 1:
		below[int8](t, data, out)
	case 2:
		below[int16](t, data, out)
	case 4:
		below[int32](t, data, out)
	default:
		below[int64](t, data, out)
	}
}

// passes applies the test, before any negation, to the order of a value and the limit.
func (t *threshold) passes(order int) byte { return flag(order < int(flag(t.orEqual))) }

type number interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

func below[T number](t *threshold, data *columnar.Column, out []byte) {
	values, limit := columnar.Values[T](data)[:len(out)], decode[T](t.limit)
	if t.orEqual {
		for i, value := range values {
			out[i] = flag(value <= limit)
		}
		return
	}
	for i, value := range values {
		out[i] = flag(value < limit)
	}
}

// decode copies, since the bytes need not be aligned.
func decode[T number](value []byte) T {
	var one [1]T
	copy(offheap.Cast[byte](one[:]), value)
	return one[0]
}

func (t *threshold) mayMatch(source statsSource) bool {
	s := t.summarize(source)
	switch {
	case !s.mayValue:
		return false
	case t.negated: // a float column may hold a NaN above its maximum
		return isFloat(t.Type) && !t.capped || s.max == nil || t.passes(compareValues(t.Type, s.max, t.limit)) == 0
	default:
		return s.min == nil || t.passes(compareValues(t.Type, s.min, t.limit)) == 1
	}
}
