package keys

import (
	"encoding/binary"
	"math"

	"github.com/twmb/murmur3"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
)

// Hash returns the bucket hash of each row. For one column it is Iceberg's: 32-bit Murmur3 with
// seed 0. With several, each column's hash seeds the next, and a NULL leaves the seed as it is.
func Hash(arena *offheap.Arena, columns []*columnar.Column) []uint32 {
	hashes := offheap.Cast[uint32](arena.Zeroed(4 * columns[0].Len))
	scratch := arena.Bytes(16)
	for _, c := range columns {
		switch {
		case c.Type.IsBytes() || c.Type.Kind == schema.FixedBinary:
			hashBytes(hashes, c)
		case c.Type.Kind == schema.Decimal:
			for row, v := range columnar.Values[columnar.Int128](c) {
				if !c.IsNull(row) {
					hashes[row] = murmur3.SeedSum32(hashes[row], shortestBytes(scratch, v))
				}
			}
		default:
			values, row := longs(arena, c), 0
			if c.Valid == nil && c.Type.Unit != schema.Millis && c.Type.Unit != schema.Nanos {
				row = hashGroups(hashes, offheap.Cast[byte](values), 8)
			}
			for ; row < len(hashes); row++ {
				if !c.IsNull(row) {
					binary.LittleEndian.PutUint64(scratch, uint64(toMicros(values[row], c.Type.Unit)))
					hashes[row] = murmur3.SeedSum32(hashes[row], scratch[:8])
				}
			}
		}
	}
	return hashes
}

func hashBytes(hashes []uint32, c *columnar.Column) {
	row := 0
	if c.Valid == nil && c.Stride > 0 {
		row = hashGroups(hashes, c.Data[c.Offsets[0]:], c.Stride)
	}
	for ; row < len(hashes); row++ {
		if !c.IsNull(row) {
			hashes[row] = murmur3.SeedSum32(hashes[row], c.Value(row))
		}
	}
}

// Bucket maps a hash to one of n buckets.
func Bucket(hash uint32, n int) int { return int(hash & math.MaxInt32 % uint32(n)) }

// Lane spreads the buckets of all partitions over n lanes. Flink's savepoints rely on it, so it can
// never change.
func Lane(partition []byte, bucket, n int) int {
	return (Bucket(murmur3.Sum32(partition), n) + bucket) % n
}

func toMicros(ticks int64, unit schema.Unit) int64 {
	switch unit {
	case schema.Millis:
		return ticks * 1000
	case schema.Nanos:
		return ticks/1000 + ticks%1000>>63
	default:
		return ticks
	}
}

// shortestBytes is big-endian two's complement without the leading bytes that only repeat the sign.
func shortestBytes(scratch []byte, v columnar.Int128) []byte {
	binary.BigEndian.PutUint64(scratch, uint64(v.Hi))
	binary.BigEndian.PutUint64(scratch[8:], v.Lo)
	for len(scratch) > 1 && int8(scratch[0]) == int8(scratch[1])>>7 {
		scratch = scratch[1:]
	}
	return scratch
}
