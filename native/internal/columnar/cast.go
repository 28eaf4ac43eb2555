package columnar

import (
	"lakeio/native/internal/errs"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
)

// caster converts a column to another type, and refuses any value that this would change.
type caster struct {
	arena *offheap.Arena
	path  string
}

// Cast converts the column to the field's type, or refuses a value that would change. Struct
// members match by name. The result may share memory with c.
func Cast(arena *offheap.Arena, c *Column, to schema.Field) (*Column, error) {
	return caster{arena, to.Name}.field(c, to, nil)
}

func (c caster) changed(to *schema.Type, how string) error {
	return errs.New(errs.InvalidInput,
		"column %q is %s, and a value %s; correct or round the value, or use a wider type", c.path, to, how)
}

// ErrNull is the error for a NULL in a column that cannot hold one.
func ErrNull(path string) error {
	return errs.New(errs.InvalidInput, "column %q is a key or NOT NULL, and a value is NULL; fill it in or leave the row out", path)
}

// field casts a column whose parent struct has the given validity.
func (c caster) field(from *Column, to schema.Field, parent []byte) (*Column, error) {
	nulls := from.NullCount()
	if !to.Nullable && nulls > (&Column{Valid: parent}).NullCount() {
		return nil, ErrNull(c.path)
	}
	if nulls == from.Len {
		return Nulls(c.arena, to.Type, from.Len), nil
	}
	out := &Column{Type: to.Type, Len: from.Len, Valid: from.Valid}
	switch have, want := from.Type, to.Type; {
	case have.IsNested() && have.Kind == want.Kind:
		return c.nested(out, from)
	case isBinary(have) && isBinary(want):
		return c.binary(out, from)
	case want.Kind != schema.Decimal && sameValues(have, want):
		out.Data = from.Data
		return out, nil
	case isNumber(have) && isNumber(want):
		return c.number(out, from)
	case isTemporal(have) && isTemporal(want):
		return c.temporal(out, from)
	default:
		return nil, c.mismatch(have, want)
	}
}

func (c caster) mismatch(have, want *schema.Type) error {
	return errs.New(errs.InvalidInput, "column %q is %s, but the input has %s; cast the input", c.path, want, have)
}

func sameValues(a, b *schema.Type) bool {
	return a.Kind == b.Kind && a.Unit == b.Unit && (a.Zone == "") == (b.Zone == "")
}

func isBinary(t *schema.Type) bool { return t.IsBytes() || t.Kind == schema.FixedBinary }

func isTemporal(t *schema.Type) bool {
	return t.Kind == schema.Date || t.Kind == schema.Time || t.Kind == schema.Timestamp
}

func (c caster) nested(out, from *Column) (*Column, error) {
	out.Offsets = from.Offsets
	indexes := []int{0, 1}
	var parent []byte
	if out.Type.Kind == schema.Struct {
		var err error
		if indexes, err = match(from.Type.Fields, out.Type.Fields, c.path); err != nil {
			return nil, err
		}
		parent = from.Valid
	}
	for i, f := range out.Type.Fields {
		if indexes[i] < 0 {
			out.Children = append(out.Children, Nulls(c.arena, f.Type, out.Len))
			continue
		}
		child, err := caster{c.arena, schema.Path(c.path, f.Name)}.field(from.Children[indexes[i]], f, parent)
		if err != nil {
			return nil, err
		}
		out.Children = append(out.Children, child)
	}
	return out, nil
}

func (c caster) binary(out, from *Column) (*Column, error) {
	have, want := from.Type, out.Type
	switch {
	case have.Length == want.Length:
		out.Offsets, out.Data = from.Offsets, from.Data
	case want.Kind == schema.FixedBinary:
		out.Data = c.arena.Zeroed(out.Len * want.Length)
		for i := range out.Len {
			if out.IsNull(i) {
				continue
			}
			if len(from.Value(i)) != want.Length {
				return nil, c.changed(want, "has another length")
			}
			copy(out.Value(i), from.Value(i))
		}
	default:
		if len(from.Data) > maxOffset {
			return nil, ErrTooLarge
		}
		out.Offsets, out.Data = offheap.Make[int32](c.arena, out.Len+1), c.arena.Bytes(len(from.Data))[:0]
		out.Offsets[0] = 0
		for i := range out.Len {
			if !out.IsNull(i) {
				out.Data = append(out.Data, from.Value(i)...)
			}
			out.Offsets[i+1] = int32(len(out.Data))
		}
	}
	if want.Kind == schema.String && !ValidUTF8(out) {
		return nil, errs.New(errs.InvalidInput,
			"column %q is string, and a value is not UTF-8; decode it first, or use a binary column", c.path)
	}
	return out, nil
}

const (
	secondsPerDay = 86_400
	maxOffset     = 1<<31 - 1
)

func (c caster) temporal(out, from *Column) (*Column, error) {
	have, want := from.Type, out.Type
	if (have.Kind == schema.Time) != (want.Kind == schema.Time) {
		return nil, c.mismatch(have, want)
	}
	if (have.Zone == "") != (want.Zone == "") {
		return nil, errs.New(errs.InvalidInput,
			"column %q is %s, but the input has %s; an instant and a wall-clock time differ, so set or drop the input's zone",
			c.path, want, have)
	}
	perDay := func(t *schema.Type) int64 {
		if t.Kind == schema.Date {
			return 1
		}
		return t.Unit.PerSecond() * secondsPerDay
	}
	ticks := widen(c.arena, from.Data, have.Width(), false)
	return c.rescale(out, ticks, max(1, perDay(want)/perDay(have)), max(1, perDay(have)/perDay(want)))
}

// rescale stores ticks × multiplier ÷ divisor in out.
func (c caster) rescale(out *Column, ticks []int64, multiplier, divisor int64) (*Column, error) {
	scaled := offheap.Make[int64](c.arena, out.Len)
	for i, tick := range ticks {
		whole := tick / divisor
		scaled[i] = whole * multiplier
		switch {
		case out.IsNull(i):
		case whole*divisor != tick:
			return nil, c.changed(out.Type, "is finer than its unit")
		case scaled[i]/multiplier != whole:
			return nil, c.changed(out.Type, "is out of its range")
		}
	}
	return c.narrow(out, scaled)
}
