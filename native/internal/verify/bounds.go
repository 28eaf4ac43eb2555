package verify

import (
	"bytes"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
)

// firstOutside returns the first row whose value the statistics rule out, or -1. It shares no code
// with the writer's search for bounds, so that a fault in that would show.
func firstOutside(arena *offheap.Arena, c *columnar.Column, stats columnar.Stats) int {
	if c.Type.IsNested() || stats.Min == nil && stats.Max == nil {
		return -1
	}
	if c.Type.IsBytes() || c.Type.Kind == schema.FixedBinary {
		for row := range c.Len {
			value := c.Value(row)
			if (bytes.Compare(value, stats.Min) < 0 || stats.Max != nil && bytes.Compare(value, stats.Max) > 0) && !c.IsNull(row) {
				return row
			}
		}
		return -1
	}
	if stats.Min == nil || stats.Max == nil {
		return -1
	}
	bounds := columnar.FromValues(arena, c.Type, stats.Min, stats.Max)
	switch {
	case c.Type.Kind == schema.Decimal:
		limits := columnar.Values[columnar.Int128](bounds)
		for row, value := range columnar.Values[columnar.Int128](c)[:c.Len] {
			if (value.Less(limits[0]) || limits[1].Less(value)) && !c.IsNull(row) {
				return row
			}
		}
		return -1
	case c.Type.IsFloat():
		return firstNumberOutside(c, columnar.Floats(arena, c), columnar.Floats(arena, bounds))
	default:
		return firstNumberOutside(c, columnar.Integers(arena, c), columnar.Integers(arena, bounds))
	}
}

// firstNumberOutside passes over NaN, as the bounds do.
func firstNumberOutside[T int64 | float64](c *columnar.Column, values, bounds []T) int {
	low, high := bounds[0], bounds[1]
	for row, value := range values[:c.Len] {
		if (value < low || value > high) && !c.IsNull(row) {
			return row
		}
	}
	return -1
}
