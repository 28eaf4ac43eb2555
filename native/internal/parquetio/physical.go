package parquetio

import (
	"encoding/binary"
	"math/bits"

	"github.com/parquet-go/parquet-go/format"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
)

// converts reports whether the leaf's values look different in a column and in a page.
func (n *node) converts() bool { return n.typ.Kind == schema.Decimal || n.typ.Width() != n.size }

// toPhysical converts the values of a leaf that converts, from a column's form to a page's.
func (n *node) toPhysical(dst, src []byte) error {
	switch n.typ.Kind {
	case schema.Int8:
		convertInts[int32, int8](dst, src)
	case schema.Uint8:
		convertInts[int32, uint8](dst, src)
	case schema.Int16:
		convertInts[int32, int16](dst, src)
	case schema.Uint16:
		convertInts[int32, uint16](dst, src)
	case schema.Decimal:
		return n.narrowDecimals(dst, offheap.Cast[columnar.Int128](src))
	}
	return nil
}

func (n *node) narrowDecimals(dst []byte, src []columnar.Int128) error {
	for _, v := range src {
		if !v.Fits(n.typ.Precision) {
			return errs.New(errs.InvalidInput, "column %q is a %s, and a value has more digits; widen the column", n.path(), n.typ)
		}
		switch n.physical {
		case format.Int32:
			binary.LittleEndian.PutUint32(dst, uint32(v.Lo))
		case format.Int64:
			binary.LittleEndian.PutUint64(dst, v.Lo)
		default: // 9 to 16 bytes, so the second word covers what the first has to spare
			binary.BigEndian.PutUint64(dst, uint64(v.Hi)<<(8*(16-n.size)))
			binary.BigEndian.PutUint64(dst[n.size-8:], v.Lo)
		}
		dst = dst[n.size:]
	}
	return nil
}

// fromPhysical is the inverse of toPhysical. Only byte arrays have offsets.
func (n *node) fromPhysical(dst, src []byte, offsets []int32) error {
	switch n.typ.Kind {
	case schema.Int8, schema.Uint8:
		convertInts[int8, int32](dst, src)
	case schema.Int16, schema.Uint16:
		convertInts[int16, int32](dst, src)
	case schema.Timestamp:
		return n.convertInt96(offheap.Cast[int64](dst), src)
	case schema.Decimal:
		return n.widenDecimals(offheap.Cast[columnar.Int128](dst), src, offsets)
	case schema.Null:
		if len(src) > 0 {
			return corrupt("a column of NULLs has a value")
		}
	}
	return nil
}

func convertInts[To, From int8 | uint8 | int16 | uint16 | int32](dst, src []byte) {
	from := offheap.Cast[From](src)
	to := offheap.Cast[To](dst)[:len(from)]
	for i, v := range from {
		to[i] = To(v)
	}
}

// convertInt96 turns nanoseconds of a day and a Julian day into ticks since 1970.
func (n *node) convertInt96(dst []int64, src []byte) error {
	const julianEpoch = 2_440_588
	perDay, nanosPerTick := 86_400*n.typ.Unit.PerSecond(), 1e9/n.typ.Unit.PerSecond()
	for i := range dst {
		nanos := int64(binary.LittleEndian.Uint64(src[12*i:]))
		ticks := nanos / nanosPerTick
		if n.exact && ticks*nanosPerTick != nanos {
			return errs.New(errs.InvalidInput, "an INT96 timestamp has nanoseconds; give its column the type timestamptz(ns)")
		}
		days := int64(int32(binary.LittleEndian.Uint32(src[12*i+8:]))) - julianEpoch
		hi, lo := bits.Mul64(uint64(days), uint64(perDay))
		sum, _ := columnar.Int128{Lo: lo, Hi: int64(hi) - days>>63&perDay}.Add(columnar.Wide(ticks))
		var fits bool
		if dst[i], fits = sum.Int64(); !fits {
			return errs.New(errs.InvalidInput, "an INT96 timestamp lies outside the years 1677 to 2262, which nanoseconds "+
				"can hold; leave the column out, or rewrite it as TIMESTAMP_MICROS")
		}
	}
	return nil
}

func (n *node) widenDecimals(dst []columnar.Int128, src []byte, offsets []int32) error {
	switch n.physical {
	case format.Int32:
		for i, v := range offheap.Cast[int32](src) {
			dst[i] = columnar.Wide(int64(v))
		}
	case format.Int64:
		for i, v := range offheap.Cast[int64](src) {
			dst[i] = columnar.Wide(v)
		}
	default:
		for i := range dst {
			from, to := i*n.size, (i+1)*n.size
			if offsets != nil {
				from, to = int(offsets[i]), int(offsets[i+1])
			}
			var ok bool
			if dst[i], ok = bigEndianInt128(src[from:to]); !ok {
				return corrupt("a decimal has %d bytes", to-from)
			}
		}
	}
	return nil
}

func bigEndianInt128(src []byte) (columnar.Int128, bool) {
	for len(src) > 16 && src[0] == byte(int8(src[1])>>7) {
		src = src[1:]
	}
	switch n := len(src); {
	case n == 0 || n > 16:
		return columnar.Int128{}, false
	case n >= 8:
		hi := int64(binary.BigEndian.Uint64(src)) >> (8 * (16 - n))
		return columnar.Int128{Lo: binary.BigEndian.Uint64(src[n-8:]), Hi: hi}, true
	default:
		v := int64(int8(src[0]))
		for _, b := range src[1:] {
			v = v<<8 | int64(b)
		}
		return columnar.Wide(v), true
	}
}
