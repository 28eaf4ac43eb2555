package definition

import (
	"fmt"
	"slices"

	"lakeio/native/internal/errs"
	"lakeio/native/internal/schema"
)

// integerDigits is the decimal digits that each integer type can need.
var integerDigits = map[schema.Kind]int{schema.Int8: 3, schema.Int16: 5, schema.Int32: 10, schema.Int64: 19}

// Wider returns the narrowest flat type that holds every value of both, or nil if there is none.
func Wider(a, b *schema.Type) *schema.Type {
	digits := func(t *schema.Type) int { return integerDigits[t.Kind] + t.Precision - t.Scale }
	exact := func(t *schema.Type) bool { return t.IsSigned() || t.Kind == schema.Decimal }
	switch {
	case a.IsSigned() && b.IsSigned(), a.IsFloat() && b.IsFloat():
		if a.Width() >= b.Width() {
			return a
		}
		return b
	case exact(a) && exact(b):
		scale := max(a.Scale, b.Scale)
		if precision := max(digits(a), digits(b)) + scale; precision <= schema.MaxPrecision {
			return &schema.Type{Kind: schema.Decimal, Precision: precision, Scale: scale}
		}
	case a.String() == b.String():
		return a
	}
	return nil
}

// widenTo gives the field the wanted type, which must have the same shape, and keeps its ids.
func widenTo(field *schema.Field, want *schema.Type, path string) error {
	have := field.Type
	if have.IsNested() && have.Kind == want.Kind && slices.Equal(partNames(have, have.Fields), partNames(want, want.Fields)) {
		for i, name := range partNames(have, have.Fields) {
			if err := widenTo(&have.Fields[i], want.Fields[i].Type, schema.Path(path, name)); err != nil {
				return err
			}
		}
		return nil
	}
	if both := Wider(have, want); both == nil || both.String() != want.String() {
		return errs.New(errs.InvalidInput, "column %q cannot change from %s to %s, which does not hold all its values; "+
			"only numbers widen, so add a new column", path, have, want)
	}
	field.Type = want
	return nil
}

// keepsEncoding reports whether values keep their key bytes, hash and partition when so widened.
func keepsEncoding(from, to *schema.Type) bool {
	return (from.Kind == schema.Decimal) == (to.Kind == schema.Decimal) && from.Scale == to.Scale
}

// Routes reports whether a column has decided where any stored row is.
func (t *Table) Routes(id schema.FieldID) bool {
	for _, spec := range t.Partitionings {
		if slices.Contains(spec.Sources(), id) {
			return true
		}
	}
	return slices.Contains(t.HashBy, id)
}

// merging spells all that decides how a column merges.
func (t *Table) merging(f schema.Field) string {
	if !t.Keyed() {
		return ""
	}
	rule := fmt.Sprint(t.Rules.Engine, t.Rules.Sequence, t.Rules.IgnoreDelete, t.Rules.RemoveOnDelete)
	if aggregate := t.Rules.Aggregates[f.ID]; aggregate.Function != nil {
		rule += fmt.Sprintf("%s %q %t", aggregate.Function.Name, aggregate.Delimiter, aggregate.IgnoreRetract)
	}
	for _, g := range t.Rules.Groups {
		if slices.Contains(g.Order, f.ID) || slices.Contains(g.Columns, f.ID) {
			return rule + fmt.Sprint(g.Order)
		}
	}
	return rule
}

// rounds reports whether a column's results depend on its scale.
func (t *Table) rounds(id schema.FieldID) bool {
	return t.Keyed() && t.Rules.Aggregates[id].Function != nil && t.Rules.Aggregates[id].Function.Name == "product"
}

// mayWiden reports whether a top-level column can take the wider type.
func (t *Table) mayWiden(f schema.Field, to *schema.Type) bool {
	return (!t.Routes(f.ID) || keepsEncoding(f.Type, to)) && (!t.rounds(f.ID) || f.Type.Scale == to.Scale)
}

// checkSuccessor refuses a definition under which the stored rows would mean something else.
func (t *Table) checkSuccessor(next *Table) error {
	if !slices.Equal(t.HashBy, next.HashBy) {
		return errs.New(errs.InvalidInput, "option bucket-key decides where rows are, and cannot change; copy the table to a new one")
	}
	for _, was := range t.Fields {
		at := schema.Position(next.Fields, was.ID)
		switch {
		case at < 0:
		case t.merging(was) != next.merging(next.Fields[at]):
			return errs.New(errs.InvalidInput, "the change would alter how column %q merges, which is fixed once it exists; "+
				"set such options when a table or a column is created", next.Fields[at].Name)
		case !t.mayWiden(was, next.Fields[at].Type):
			return errs.New(errs.InvalidInput, "column %q cannot change from %s to %s: that would alter its rows' bucket or partition, "+
				"or how its product is rounded; widen it within its kind and scale", was.Name, was.Type, next.Fields[at].Type)
		}
	}
	return nil
}
