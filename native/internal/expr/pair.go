package expr

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/big"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/schema"
)

// pair compares two columns, exactly, whatever their widths, scales and units.
type pair struct {
	left, right column
	accept      outcomes

	// A stored left times leftScale is in the same measure as a stored right times rightScale.
	leftScale, rightScale *big.Int
}

func newPair(left column, accept outcomes, right column) (node, error) {
	if left.Kind == schema.Null || right.Kind == schema.Null {
		return never, nil
	}
	if family(left.Type) != family(right.Type) {
		return nil, fmt.Errorf("%s cannot be compared with %s", left, right)
	}
	ratio := new(big.Rat).Quo(tick(left.Type), tick(right.Type))
	return &pair{left: left, right: right, accept: accept, leftScale: ratio.Num(), rightScale: ratio.Denom()}, nil
}

func (p *pair) reads(indexes []int) []int { return p.right.reads(p.left.reads(indexes)) }

func (p *pair) mayMatch(source statsSource) bool {
	return p.left.summarize(source).mayValue && p.right.summarize(source).mayValue
}

func (p *pair) match(source columnSource, out []byte) {
	a, b := p.left.load(source), p.right.load(source)
	switch sameScale := p.leftScale.Cmp(p.rightScale) == 0; {
	case isText(a.Type):
		for i := range out {
			out[i] = p.accept.has(bytes.Compare(a.Value(i), b.Value(i)))
		}
	case sameScale && fitsInt64(a.Type) && fitsInt64(b.Type):
		matchWidened(p.accept, a, b, out, cmp.Compare[int64])
	case sameScale && fitsFloat64(a.Type) && fitsFloat64(b.Type):
		matchWidened(p.accept, a, b, out, compareFloats)
	case sameScale && !isFloat(a.Type) && !isFloat(b.Type):
		for i := range out {
			out[i] = p.accept.has(decodeInteger(a.Type, a.Value(i)).compare(decodeInteger(b.Type, b.Value(i))))
		}
	default:
		var x, y exact
		for i := range out {
			x.set(a.Type, a.Value(i), p.leftScale)
			y.set(b.Type, b.Value(i), p.rightScale)
			out[i] = p.accept.has(x.compare(&y))
		}
	}
	settle(out, false, a)
	settle(out, false, b)
}

func fitsInt64(t *schema.Type) bool { return !isFloat(t) && t.Kind != schema.Uint64 && t.Width() <= 8 }

func fitsFloat64(t *schema.Type) bool { return isFloat(t) || t.Width() <= 4 }

func matchWidened[T int64 | float64](accept outcomes, a, b *columnar.Column, out []byte, compare func(x, y T) int) {
	const block = 256
	var xs, ys [block]T
	for from := 0; from < len(out); from += block {
		n := min(block, len(out)-from)
		widen(xs[:n], a, from)
		widen(ys[:n], b, from)
		for i := range n {
			out[from+i] = accept.has(compare(xs[i], ys[i]))
		}
	}
}

// widen fills out from the rows that start at from. T must hold every value of the column's type.
func widen[T int64 | float64](out []T, data *columnar.Column, from int) {
	switch t := data.Type; {
	case t.Kind == schema.Float16:
		for i, bits := range columnar.Values[uint16](data)[from:][:len(out)] {
			out[i] = T(halfToFloat(bits))
		}
	case t.Kind == schema.Float32:
		convert[float32](out, data, from)
	case t.Kind == schema.Float64:
		convert[float64](out, data, from)
	case t.Kind == schema.Int8:
		convert[int8](out, data, from)
	case t.Kind == schema.Int16:
		convert[int16](out, data, from)
	case t.Kind == schema.Uint32:
		convert[uint32](out, data, from)
	case t.Width() == 1:
		convert[uint8](out, data, from)
	case t.Width() == 2:
		convert[uint16](out, data, from)
	case t.Width() == 4:
		convert[int32](out, data, from)
	default:
		convert[int64](out, data, from)
	}
}

func convert[From, To number](out []To, data *columnar.Column, from int) {
	for i, value := range columnar.Values[From](data)[from:][:len(out)] {
		out[i] = To(value)
	}
}

// exact is scaled × 2^exponent, or a float that is not finite. Its integers keep their memory from
// one value to the next.
type exact struct {
	scaled, stored, low big.Int
	exponent            int
	special             float64 // 0 for a finite value
}

func (e *exact) set(t *schema.Type, value []byte, scale *big.Int) {
	e.exponent, e.special = 0, 0
	if !isFloat(t) {
		wide := decodeInteger(t, value)
		e.stored.Lsh(e.stored.SetInt64(wide.high), 64)
		e.stored.Add(&e.stored, e.low.SetUint64(wide.low))
	} else if x := decodeFloat(value); math.IsNaN(x) || math.IsInf(x, 0) {
		e.special = x
	} else {
		const mantissaBits = 53
		fraction, exponent := math.Frexp(x)
		e.stored.SetInt64(int64(fraction * (1 << mantissaBits)))
		e.exponent = exponent - mantissaBits
	}
	e.scaled.Mul(&e.stored, scale)
}

// compare spoils both values.
func (e *exact) compare(other *exact) int {
	if e.special != 0 || other.special != 0 {
		return compareFloats(e.special, other.special)
	}
	lowest := min(e.exponent, other.exponent)
	e.scaled.Lsh(&e.scaled, uint(e.exponent-lowest))
	other.scaled.Lsh(&other.scaled, uint(other.exponent-lowest))
	return e.scaled.Cmp(&other.scaled)
}
