package partition

import (
	"math"
	"math/bits"
	"time"
	"unicode/utf8"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/keys"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
)

const (
	secondsPerHour = 3600
	secondsPerDay  = 24 * secondsPerHour
	epochYear      = 1970
)

var int64Type = &schema.Type{Kind: schema.Int64}

// Values returns each row's partition value. sources has a column for each field of the spec.
func (s Spec) Values(arena *offheap.Arena, sources []*columnar.Column) (*columnar.Column, error) {
	parts := make([]*columnar.Column, len(s))
	for i, f := range s {
		parts[i] = f.apply(arena, sources[i])
	}
	return keys.EncodeNullable(arena, parts)
}

// resultType is the type of what apply returns. Integers are 64 bits wide whatever the column's
// width, so widening the column changes no value.
func (f Field) resultType(source *schema.Type) *schema.Type {
	if f.Transform == Identity || f.Transform == Truncate && !source.IsSigned() {
		return source
	}
	return int64Type
}

func (f Field) apply(arena *offheap.Arena, c *columnar.Column) *columnar.Column {
	switch {
	case f.Transform == Identity:
		return c
	case f.Transform == Truncate && c.Type.IsBytes():
		return truncateBytes(arena, c, f.Parameter)
	}
	t := f.resultType(c.Type)
	out := &columnar.Column{Type: t, Len: c.Len, Valid: c.Valid, Data: arena.Bytes(c.Len * t.Width())}
	results := columnar.Values[int64](out)
	switch {
	case f.Transform == Bucket:
		for row, hash := range keys.Hash(arena, []*columnar.Column{c}) {
			results[row] = int64(keys.Bucket(hash, f.Parameter))
		}
	case t.Kind == schema.Decimal:
		truncateDecimals(columnar.Values[columnar.Int128](out), columnar.Values[columnar.Int128](c), uint64(f.Parameter))
	case f.Transform == Truncate:
		for row, v := range columnar.Integers(arena, c) {
			if results[row] = floorDiv(v, int64(f.Parameter)) * int64(f.Parameter); results[row] > v {
				results[row] = math.MinInt64 // the multiple lies below the range
			}
		}
	default:
		f.countUnits(results, columnar.Integers(arena, c), c.Type)
	}
	return out
}

func floorDiv(a, b int64) int64 { return a/b + a%b>>63 }

// ticksPerUnit is the ticks of a date or timestamp in an hour for Hour, and otherwise in a day.
func (f Field) ticksPerUnit(t *schema.Type) int64 {
	switch {
	case t.Kind == schema.Date:
		return 1
	case f.Transform == Hour:
		return t.Unit.PerSecond() * secondsPerHour
	default:
		return t.Unit.PerSecond() * secondsPerDay
	}
}

func (f Field) countUnits(results, ticks []int64, t *schema.Type) {
	perUnit := f.ticksPerUnit(t)
	for row, tick := range ticks {
		results[row] = floorDiv(tick, perUnit)
	}
	if f.Transform != Year && f.Transform != Month {
		return
	}
	for row, day := range results {
		year, month, _ := time.Unix(day*secondsPerDay, 0).UTC().Date()
		if results[row] = int64(year - epochYear); f.Transform == Month {
			results[row] = results[row]*12 + int64(month-time.January)
		}
	}
}

func truncateDecimals(results, values []columnar.Int128, width uint64) {
	for row, v := range values {
		var excess uint64
		if v.Hi >= 0 {
			excess = bits.Rem64(uint64(v.Hi), v.Lo, width)
		} else {
			excess = (width - bits.Rem64(uint64(v.Neg().Hi), v.Neg().Lo, width)) % width
		}
		results[row], _ = v.Add(columnar.Wide(-int64(excess)))
	}
}

// truncateBytes keeps the first bytes of a binary, or the first code points of a string.
func truncateBytes(arena *offheap.Arena, c *columnar.Column, width int) *columnar.Column {
	out := &columnar.Column{Type: c.Type, Len: c.Len, Valid: c.Valid, Offsets: offheap.Make[int32](arena, c.Len+1)}
	out.Offsets[0], out.Data = 0, arena.Bytes(int(c.Offsets[c.Len] - c.Offsets[0]))[:0]
	for row := range c.Len {
		value := c.Value(row)
		end := min(width, len(value))
		if c.Type.Kind == schema.String {
			end = 0
			for kept := 0; kept < width && end < len(value); kept++ {
				_, size := utf8.DecodeRune(value[end:])
				end += size
			}
		}
		out.Data = append(out.Data, value[:end]...)
		out.Offsets[row+1] = int32(len(out.Data))
	}
	return out
}
