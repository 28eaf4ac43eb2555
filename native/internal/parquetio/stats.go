package parquetio

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
)

// trust says which of a leaf's stored bounds are known to follow the order of its type.
type trust byte

const (
	trustAll     trust = iota
	trustCurrent       // not those in the deprecated fields
	trustNone
)

func trustOf(leaf *node, f *footer) trust {
	kind := leaf.typ.Kind
	isBytes := leaf.physical >= format.ByteArray
	switch {
	case leaf.trust == trustNone, leaf.physical == format.Int96, kind == schema.Null:
		return trustNone
	case isBytes && kind == schema.Decimal && strings.HasPrefix(f.createdBy, "parquet-cpp version"):
		return trustNone // before Arrow 4 it compared their bytes as signed (PARQUET-1655)
	case kind == schema.Float16 && strings.HasPrefix(f.createdBy, "parquet-go version"):
		return trustNone // arrow-go 18 can miss the least of them
	case leaf.ordinal < len(f.typeOrdered) && !f.typeOrdered[leaf.ordinal]:
		return trustNone
	case !isBytes && kind != schema.Uint8 && kind != schema.Uint16 && kind != schema.Uint32 && kind != schema.Uint64:
		return trustAll // the oldest writers compared everything as signed, which is right for these
	case leaf.ordinal < len(f.typeOrdered):
		return trustCurrent
	default:
		return trustNone
	}
}

// interpret converts stored statistics, leaving out all that could be wrong.
func (n *node) interpret(stored storedStats, rows int64) columnar.Stats {
	stats := columnar.Stats{Nulls: stored.nulls, Rows: rows}
	switch {
	case n.present == 0:
		stats.Nulls = 0
	case stats.Nulls < 0 || stats.Nulls > rows:
		stats.Nulls = -1
	}
	if n.trust == trustNone || n.trust == trustCurrent && stored.legacy {
		return stats
	}
	low, high := n.loadBound(stored.min), n.loadBound(stored.max)
	if low != nil && high != nil && !isNaN(n.typ, low) && !isNaN(n.typ, high) {
		if widenZeros(n.typ, low, high); compareValues(n.typ, low, high) <= 0 {
			stats.Min, stats.Max = low, high
		}
	}
	return stats
}

// loadBound returns a stored bound in a column's form, or nil if it is not a value of the type.
func (n *node) loadBound(stored []byte) []byte {
	switch {
	case stored == nil || n.size > 0 && len(stored) != n.size:
		return nil
	case n.typ.IsBytes():
		return stored
	case n.typ.Kind == schema.Bool && stored[0] > 1:
		return nil
	case !n.converts():
		return bytes.Clone(stored)
	}
	var offsets []int32
	if n.size == 0 {
		offsets = []int32{0, int32(len(stored))}
	}
	value := make([]byte, n.typ.Width())
	if n.fromPhysical(value, bytes.Clone(stored), offsets) != nil ||
		n.physical == format.Int32 && !bytes.Equal(n.storeBound(value), stored) {
		return nil
	}
	return value
}

// storeBound is the inverse of loadBound.
func (n *node) storeBound(value []byte) []byte {
	if value == nil || !n.converts() {
		return value
	}
	stored := make([]byte, n.size)
	if n.toPhysical(stored, value) != nil {
		return nil
	}
	return stored
}

// floatBits returns a float's magnitude, the magnitude of infinity and the sign. For other types
// infinity is 0.
func floatBits(t *schema.Type, value []byte) (magnitude, infinity uint64, negative bool) {
	switch t.Kind {
	case schema.Float16:
		infinity = 0x7c00
	case schema.Float32:
		infinity = 0x7f800000
	case schema.Float64:
		infinity = math.Float64bits(math.Inf(1))
	default:
		return 0, 0, false
	}
	sign := uint64(1) << (8*len(value) - 1)
	return loadWord(value) &^ sign, infinity, loadWord(value)&sign != 0
}

func isNaN(t *schema.Type, value []byte) bool {
	magnitude, infinity, _ := floatBits(t, value)
	return magnitude > infinity
}

// widenZeros makes a lower bound of 0 negative and an upper one positive, so that they hold
// whether or not their reader tells the two zeros apart.
func widenZeros(t *schema.Type, low, high []byte) {
	if magnitude, infinity, _ := floatBits(t, low); infinity > 0 && magnitude == 0 {
		low[len(low)-1] = 0x80
	}
	if magnitude, infinity, _ := floatBits(t, high); infinity > 0 && magnitude == 0 {
		high[len(high)-1] = 0
	}
}

// loadWord reads up to 8 little-endian bytes.
func loadWord(value []byte) uint64 {
	var word [8]byte
	copy(word[:], value)
	return binary.LittleEndian.Uint64(word[:])
}

// compareValues orders two values of a column, neither of which is NaN.
func compareValues(t *schema.Type, a, b []byte) int {
	switch t.Kind {
	case schema.String, schema.Binary, schema.FixedBinary:
		return bytes.Compare(a, b)
	case schema.Decimal:
		x, y := offheap.Cast[columnar.Int128](a)[0], offheap.Cast[columnar.Int128](b)[0]
		return cmp.Or(cmp.Compare(x.Hi, y.Hi), cmp.Compare(x.Lo, y.Lo))
	case schema.Uint8, schema.Uint16, schema.Uint32, schema.Uint64:
		return cmp.Compare(loadWord(a), loadWord(b))
	case schema.Float16, schema.Float32, schema.Float64:
		return cmp.Compare(floatRank(t, a), floatRank(t, b))
	default:
		shift := 64 - 8*len(a)
		return cmp.Compare(int64(loadWord(a)<<shift), int64(loadWord(b)<<shift))
	}
}

func floatRank(t *schema.Type, value []byte) int64 {
	magnitude, _, negative := floatBits(t, value)
	if negative {
		return -int64(magnitude)
	}
	return int64(magnitude)
}
