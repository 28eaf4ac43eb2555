package partition

import (
	"encoding/binary"
	"math"
	"slices"
	"time"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/expr"
	"lakeio/native/internal/keys"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
)

// Bound is a spec with the table's present fields.
type Bound struct {
	Spec
	fields  []schema.Field
	sources []int
	results []*schema.Type
}

// Bind returns false if a source column has been dropped.
func (s Spec) Bind(fields []schema.Field) (*Bound, bool) {
	b := &Bound{Spec: s, fields: fields, sources: schema.Positions(fields, s.Sources())}
	if slices.Contains(b.sources, -1) {
		return nil, false
	}
	for i, f := range s {
		b.results = append(b.results, f.resultType(fields[b.sources[i]].Type))
	}
	return b, true
}

// Decides reports whether the filter has one value for all the rows of a partition.
func (b *Bound) Decides(filter *expr.Filter) bool {
	return !slices.ContainsFunc(filter.Columns(), func(c int) bool { return b.identity(c) < 0 })
}

func (b *Bound) identity(column int) int {
	return slices.Index(b.Spec, Field{Source: b.fields[column].ID, Transform: Identity})
}

// Matcher returns a test of whether a partition may hold a row that the filter selects. The test
// is exact if the partitioning Decides the filter.
func (b *Bound) Matcher(budget *offheap.Budget, filter *expr.Filter) func(value []byte) bool {
	decides, buckets := b.Decides(filter), b.allowedBuckets(budget, filter)
	return func(value []byte) bool {
		parts, ok := keys.DecodeNullable(value, b.results)
		switch {
		case !ok:
			return !decides
		case decides:
			return b.matches(budget, filter, parts)
		}
		for i, f := range b.Spec {
			if buckets[i] != nil && (parts[i] == nil || !buckets[i][integer(parts[i])]) {
				return false
			}
			bounds := f.bounds(parts[i], b.fields[b.sources[i]].Type)
			if !filter.MayMatch(func(column int) columnar.Stats {
				if column == b.sources[i] {
					return bounds
				}
				if at := b.identity(column); at >= 0 {
					return b.Spec[at].bounds(parts[at], b.results[at])
				}
				return columnar.UnknownStats(bounds.Rows)
			}) {
				return false
			}
		}
		return true
	}
}

func (b *Bound) matches(budget *offheap.Budget, filter *expr.Filter, parts [][]byte) bool {
	arena := budget.NewArena()
	defer arena.Release()
	var result [1]byte
	filter.Match(func(column int) *columnar.Column {
		at := b.identity(column)
		if parts[at] == nil {
			return columnar.Nulls(arena, b.results[at], 1)
		}
		return columnar.FromValues(arena, b.results[at], parts[at])
	}, 1, result[:])
	return result[0] == 1
}

// allowedBuckets has, for each Bucket field whose source the filter pins, the buckets it can be in.
func (b *Bound) allowedBuckets(budget *offheap.Budget, filter *expr.Filter) []map[int64]bool {
	arena := budget.NewArena()
	defer arena.Release()
	allowed := make([]map[int64]bool, len(b.Spec))
	for i, f := range b.Spec {
		if values, finite := filter.Points(b.sources[i]); finite && f.Transform == Bucket {
			allowed[i] = map[int64]bool{}
			for _, bucket := range columnar.Values[int64](f.apply(arena, columnar.FromValues(arena, b.fields[b.sources[i]].Type, values...))) {
				allowed[i][bucket] = true
			}
		}
	}
	return allowed
}

func integer(part []byte) int64 { return int64(binary.LittleEndian.Uint64(part)) }

// bounds says what one part of a partition value tells about its source column.
func (f Field) bounds(part []byte, source *schema.Type) columnar.Stats {
	stats := columnar.Stats{Rows: math.MaxInt32}
	switch {
	case part == nil:
		stats.Nulls = stats.Rows
	case f.Transform == Bucket, source.IsFloat():
	case f.Transform == Identity:
		stats.Min, stats.Max = part, part
	case source.Kind == schema.Binary:
		stats.Min = part
	case source.Kind == schema.String:
		stats.Min, stats.Max = part, append(slices.Clip(part), 0xff) // no UTF-8 text has that byte
	case source.Kind == schema.Decimal:
		last, _ := columnar.Int128{Lo: uint64(integer(part)), Hi: integer(part[8:])}.Add(columnar.Wide(int64(f.Parameter - 1)))
		stats.Min, stats.Max = part, offheap.Cast[byte]([]columnar.Int128{last})
	case f.Transform == Truncate:
		stats.Min, stats.Max = bound(integer(part), 1, 0, source), bound(integer(part), 1, int64(f.Parameter-1), source)
	default:
		perUnit := f.ticksPerUnit(source)
		stats.Min, stats.Max = bound(f.start(integer(part)), perUnit, 0, source), bound(f.start(integer(part)+1), perUnit, -1, source)
	}
	return stats
}

// start returns the first hour of an Hour, and otherwise the first day of the unit.
func (f Field) start(unit int64) int64 {
	switch f.Transform {
	case Year:
		unit *= 12
	case Day, Hour:
		return unit
	}
	return time.Date(epochYear, time.January+time.Month(unit), 1, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay
}

// bound returns v × factor + offset as a value of the type, or nil if it is out of its range.
func bound(v, factor, offset int64, t *schema.Type) []byte {
	product := v * factor
	sum := product + offset
	spare := 64 - 8*t.Width()
	if product/factor != v || (sum < product) != (offset < 0) || sum<<spare>>spare != sum {
		return nil
	}
	return binary.LittleEndian.AppendUint64(nil, uint64(sum))[:t.Width()]
}
