package columnar

import (
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
)

// Evolve reads a stored column as a later version of its type. Struct members match by field id,
// and those that were added since are NULL. The result may share memory with c.
func Evolve(arena *offheap.Arena, c *Column, to schema.Field) (*Column, error) {
	if c.Type.Kind != to.Type.Kind || c.Type.Scale != to.Type.Scale || c.Type.Unit != to.Type.Unit || c.Type.Length != to.Type.Length {
		to.Nullable = true
		return Cast(arena, c, to)
	}
	out := *c
	out.Type, out.Children = to.Type, nil
	for i, f := range to.Type.Fields {
		if to.Type.Kind == schema.Struct {
			i = schema.Position(c.Type.Fields, f.ID)
		}
		if i < 0 {
			out.Children = append(out.Children, Nulls(arena, f.Type, c.Len))
			continue
		}
		child, err := Evolve(arena, c.Children[i], f)
		if err != nil {
			return nil, err
		}
		out.Children = append(out.Children, child)
	}
	return &out, nil
}

// UnknownStats says nothing about the given number of rows.
func UnknownStats(rows int64) Stats { return Stats{Nulls: -1, Rows: rows} }

// Evolve returns the statistics of a column of type from, for a later version of that type.
func (s Stats) Evolve(budget *offheap.Budget, from, to *schema.Type) Stats {
	if from.Kind == to.Kind && from.Scale == to.Scale && from.Unit == to.Unit {
		return s
	}
	arena := budget.NewArena()
	defer arena.Release()
	for _, bound := range []*[]byte{&s.Min, &s.Max} {
		if *bound == nil {
			continue
		}
		widened, err := Cast(arena, FromValues(arena, from, *bound), schema.Field{Type: to})
		if *bound = nil; err == nil {
			*bound = append([]byte{}, widened.Value(0)...)
		}
	}
	return s
}

// FromValues returns a flat column of values in the form of Column.Value.
func FromValues(arena *offheap.Arena, t *schema.Type, values ...[]byte) *Column {
	total := 0
	for _, v := range values {
		total += len(v)
	}
	out := &Column{Type: t, Len: len(values), Data: arena.Bytes(total)[:0]}
	if t.IsBytes() {
		out.Offsets = append(offheap.Make[int32](arena, len(values)+1)[:0], 0)
	}
	for _, v := range values {
		if out.Data = append(out.Data, v...); t.IsBytes() {
			out.Offsets = append(out.Offsets, int32(len(out.Data)))
		}
	}
	return out
}
