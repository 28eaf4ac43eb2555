package plain

import (
	"lakeio/native/internal/columnar"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
)

const (
	secondsPerDay = 86_400

	// Before these days, since 1970, Spark's old calendar and its old time zones differ from ours.
	firstGregorianDay = -141_427 // 1582-10-15
	firstModernDay    = -25_567  // 1900-01-01
)

// converter reads a file's column as the type that was asked for.
type converter struct {
	match  matcher
	julian bool
}

// family groups the flat types that may be read as each other, as far as no value changes.
func family(t *schema.Type) schema.Kind {
	switch t = schema.TableType(t); {
	case t.IsSigned() || t.IsFloat() || t.Kind == schema.Decimal:
		return schema.Decimal
	case t.IsBytes() || t.Kind == schema.FixedBinary:
		return schema.Binary
	default:
		return t.Kind
	}
}

// child returns the position in have of the field of want at i, or -1.
func (c converter) child(have, want *schema.Type, i int) int {
	if want.Kind != schema.Struct || i < len(have.Fields) && have.Fields[i].Name == want.Fields[i].Name {
		return i
	}
	return c.match.find(schema.Names(have.Fields), want.Fields[i].Name)
}

// check refuses a clash before statistics or NULLs could hide it.
func (c converter) check(have, want *schema.Type, path string) error {
	if have.Kind == schema.Null {
		return nil
	}
	if family(have) != family(want) {
		return errs.New(errs.InvalidInput, "column %q is %s in the file, and cannot be read as %s; change the schema, or leave the file out",
			path, have, want)
	}
	for i, f := range want.Fields {
		if at := c.child(have, want, i); at >= 0 {
			if err := c.check(have.Fields[at].Type, f.Type, schema.Path(path, f.Name)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c converter) convert(arena *offheap.Arena, from *columnar.Column, want *schema.Type, path string) (*columnar.Column, error) {
	have, out := from.Type, *from
	if c.julian && isAncient(arena, from) {
		return nil, errs.New(errs.InvalidInput, "column %q has a date before 1582-10-15 or a timestamp before 1900 in Spark's "+
			"legacy calendar; rewrite the file with Spark's own Parquet format", path)
	}
	out.Type, out.Children = want, nil
	switch {
	case have.Kind == schema.Null:
		return columnar.Nulls(arena, want, from.Len), nil
	case want.IsNested():
		for i, f := range want.Fields {
			at := c.child(have, want, i)
			if at < 0 {
				out.Children = append(out.Children, columnar.Nulls(arena, f.Type, from.Len))
				continue
			}
			child, err := c.convert(arena, from.Children[at], f.Type, schema.Path(path, f.Name))
			if err != nil {
				return nil, err
			}
			out.Children = append(out.Children, child)
		}
		return &out, nil
	case sameValues(have, want) && have.Precision <= want.Precision:
		return &out, nil
	case want.Kind == schema.Timestamp && have.Unit.PerSecond() > want.Unit.PerSecond():
		out.Data = roundDown(arena, from, have.Unit.PerSecond()/want.Unit.PerSecond())
		return &out, nil
	case want.Kind == schema.Timestamp: // a wall clock and an instant meet in UTC
		out.Type = &schema.Type{Kind: have.Kind, Unit: have.Unit, Zone: want.Zone}
		from = &out
	}
	return columnar.Cast(arena, from, schema.Field{Name: path, Type: want, Nullable: true})
}

func roundDown(arena *offheap.Arena, c *columnar.Column, divisor int64) []byte {
	rounded := offheap.Make[int64](arena, c.Len)
	for i, tick := range columnar.Values[int64](c) {
		rounded[i] = tick/divisor + tick%divisor>>63
	}
	return offheap.Cast[byte](rounded)
}

func isAncient(arena *offheap.Arena, c *columnar.Column) bool {
	first := int64(firstGregorianDay)
	if c.Type.Kind == schema.Timestamp && c.Type.Zone != "" {
		first = firstModernDay * secondsPerDay * c.Type.Unit.PerSecond()
	} else if c.Type.Kind != schema.Date {
		return false
	}
	for i, value := range columnar.Integers(arena, c) {
		if value < first && !c.IsNull(i) {
			return true
		}
	}
	return false
}
