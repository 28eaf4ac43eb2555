package ingest

// Invariant: an inferred type holds every value of its column exactly. Where none does, the column
// is text, and a note names the value that made it so.

import (
	"fmt"
	"math"

	"lakeio/native/cmd/lakeio/internal/ingest/scalar"
	"lakeio/native/internal/definition"
	"lakeio/native/internal/schema"
)

var stringType = &schema.Type{Kind: schema.String}

// settle draws the conclusions of the survey.
func (j *job) settle() error {
	if err := j.settleMark(); err != nil {
		return err
	}
	j.settleOrders()
	j.root.settle()
	j.surveyed = true
	return nil
}

// isAll reports whether the column is to be read as numbers, or as dates.
func (c *column) isAll(want category) bool {
	t := &c.tally
	for other, count := range t.counts {
		fits := category(other) == want || category(other) == absent || category(other) == nonFinite && want == numeric
		if count > 0 && !fits && !c.given {
			return false
		}
	}
	return t.counts[want] > 0
}

// settleMark finds the one decimal mark of the import. It stays 0 if no value shows it.
func (j *job) settleMark() error {
	var proofs [2]sighting
	var owners [2]*column
	j.root.walk(func(c *column) {
		for i, r := range c.tally.marked {
			if c.isAll(numeric) && r.proof.found() && owners[i] == nil {
				proofs[i], owners[i] = r.proof, c
			}
		}
	})
	switch point, comma := proofs[0], proofs[1]; {
	case j.mark != 0:
	case comma.found() && point.found():
		return invalid("%s, column %q: %s has a decimal comma, but %s in column %q has a decimal point; choose with --decimal-mark, "+
			"which leaves the other as text", comma.place, owners[1].path, comma.shown, point, owners[0].path)
	case comma.found() && (comma.file.layout == nil || comma.file.layout.Separator() == ','):
		return invalid("%s, column %q: %s may be a number with a decimal comma, or a list; use --decimal-mark , or %s",
			comma.place, owners[1].path, comma.shown, owners[1].typeFlag("string"))
	case comma.found():
		j.mark = ','
		j.remark("the comma is the decimal mark, as %s shows", comma)
	case point.found():
		j.mark = '.'
	}
	return nil
}

// settleOrders gives each column the order that its own dates show, or else the one that all others do.
func (j *job) settleOrders() {
	if j.order != "" {
		return
	}
	shown := map[scalar.Order]sighting{}
	j.root.walk(func(c *column) {
		if c.isAll(dated) && c.tally.ownOrder() != "" {
			c.order = c.tally.ownOrder()
			shown[c.order] = c.tally.orderProof()
		}
	})
	if len(shown) != 1 {
		return
	}
	for order, proof := range shown {
		j.remark("dates are in the order %s, as %s shows", order, proof)
		j.root.walk(func(c *column) { c.order = order })
	}
}

func (c *column) settle() {
	if !c.given && len(c.members) == 0 {
		c.typ, c.reason = c.infer()
		return
	}
	if len(c.members) == 0 {
		c.widen()
		return
	}
	kind := schema.Struct
	if c.given {
		kind = c.typ.Kind
	} else if c.reason = "JSON objects"; c.tally.shapes[arrayShape].found() {
		kind, c.reason = schema.List, "JSON arrays"
	}
	c.typ = &schema.Type{Kind: kind}
	for _, m := range c.members {
		m.settle()
		c.typ.Fields = append(c.typ.Fields, m.field())
	}
}

func (c *column) reading() *reading {
	if c.mark == ',' {
		return &c.tally.marked[1]
	}
	return &c.tally.marked[0]
}

// widen lets an exact number of the table grow, as far as its values need.
func (c *column) widen() {
	if !c.EvolveSchema || c.existing == nil || !c.typ.IsSigned() && c.typ.Kind != schema.Decimal {
		return
	}
	e := c.tally.neutral.with(c.reading().extent)
	need := &schema.Type{Kind: schema.Decimal, Precision: max(1, e.whole+e.scale), Scale: e.scale}
	if c.typ.IsSigned() && e.scale == 0 && !e.beyondInt64 {
		switch largest := max(e.most, -(e.least + 1)); {
		case largest > math.MaxInt32:
			need = &schema.Type{Kind: schema.Int64}
		case largest > math.MaxInt16:
			need = &schema.Type{Kind: schema.Int32}
		case largest > math.MaxInt8:
			need = &schema.Type{Kind: schema.Int16}
		default:
			return
		}
	}
	if both := definition.Wider(c.typ, need); both != nil && both.String() != c.typ.String() && e.whole+e.scale > 0 {
		c.typ, c.reason = both, "widened from "+c.typ.String()
	}
}

var plurals = [categories]string{numeric: "numbers", dated: "dates", timed: "times", truthful: "booleans"}

// infer returns the type of a column that is not nested, and the reason for it.
func (c *column) infer() (*schema.Type, string) {
	t := &c.tally
	most, all := numeric, int64(0)
	for found, count := range t.counts[:absent] {
		if all += count; plurals[found] != "" && count > t.counts[most] {
			most = category(found)
		}
	}
	switch {
	case all+t.counts[absent] == 0 && t.shapes[objectShape].found():
		return stringType, "objects with no keys"
	case all+t.counts[absent] == 0:
		return stringType, "no values"
	case 2*(t.counts[most]+t.counts[nonFinite]) < all || t.counts[most] == 0 || !t.isConvincing(most):
		c.hintAtNumbers()
		return stringType, "text"
	case most == numeric && t.code.found():
		return c.asText(t.code, "would change as a number")
	case !c.isAll(most):
		for found, first := range t.first[:absent] {
			if first.found() && category(found) != most && (category(found) != nonFinite || most != numeric) {
				return c.asText(first, "is unlike its "+plurals[most])
			}
		}
	}
	return c.typeFor(most)
}

// isConvincing reports whether the values are more than words or labels that happen to look so.
func (t *tally) isConvincing(found category) bool {
	switch found {
	case numeric:
		return t.accounting < t.counts[numeric]
	case timed:
		return t.hasTime
	case truthful:
		for _, pair := range []string{"yn", "tf", "wf", "vf"} {
			if t.initials == initial(pair[0])|initial(pair[1]) {
				return true
			}
		}
		return !t.unsure
	default:
		return true
	}
}

func (c *column) asText(odd sighting, why string) (*schema.Type, string) {
	reason := fmt.Sprintf("%s %s", odd, why)
	c.remark("column %q is text, since %s; --type sets another type", c.path, reason)
	return stringType, reason
}

func (c *column) typeFor(found category) (*schema.Type, string) {
	t := &c.tally
	typ := &schema.Type{Kind: schema.Timestamp, Unit: schema.Micros}
	if t.nanoseconds {
		typ.Unit = schema.Nanos
	}
	switch {
	case found == numeric:
		return c.numberType()
	case found == truthful:
		typ = &schema.Type{Kind: schema.Bool}
	case found == timed:
		typ.Kind = schema.Time
	case !t.hasTime:
		typ = &schema.Type{Kind: schema.Date}
	case t.nanoseconds && t.beyondNanoseconds:
		return c.asText(t.first[dated], "and the others have nanoseconds, and years that those do not reach")
	case t.hasOffset || c.zone != nil:
		typ.Zone = "UTC"
	}
	return typ, plurals[found]
}

func (c *column) numberType() (*schema.Type, string) {
	t, r := &c.tally, c.reading()
	e := t.neutral.with(r.extent)
	finite := t.counts[nonFinite] == 0
	if finite && !r.misfit.found() {
		c.hintAtOtherTypes(e)
	}
	switch {
	case r.misfit.found():
		return c.asText(r.misfit, "has another decimal mark")
	case finite && !e.fractional && !e.beyondInt64:
		return &schema.Type{Kind: schema.Int64}, "whole numbers"
	case !e.beyondDouble && (e.fractional || !finite):
		return &schema.Type{Kind: schema.Float64}, "numbers"
	case finite && e.whole+e.scale <= schema.MaxPrecision:
		return &schema.Type{Kind: schema.Decimal, Precision: schema.MaxPrecision, Scale: e.scale}, "more digits than a bigint or a double holds"
	default:
		return c.asText(t.first[numeric], "and the other numbers fit no type exactly")
	}
}
