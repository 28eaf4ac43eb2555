package parquetio

import (
	"encoding/binary"
	"iter"

	"github.com/parquet-go/parquet-go/encoding/thrift"
)

var (
	errShortMetadata = corrupt("its metadata is cut short")
	errBadMetadata   = corrupt("its metadata is malformed")
)

// cursor walks Thrift's compact encoding. The library's decoder allocates what a list claims to
// hold, recurses without limit, and cannot tell a null count or a checksum of 0 from a missing
// one, so it gets only bytes that a cursor has walked. The first error sticks and ends every loop.
type cursor struct {
	src   []byte
	at    int
	depth int
	err   error
}

// tag announces a field of a struct, or with id 0 an item of a list.
type tag struct {
	id   int
	kind thrift.Type
}

var rootTag = tag{kind: thrift.STRUCT}

func (c *cursor) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

func (c *cursor) take(n uint64) []byte {
	if n > uint64(len(c.src)-c.at) {
		c.fail(errShortMetadata)
		return nil
	}
	c.at += int(n)
	return c.src[c.at-int(n) : c.at : c.at]
}

func (c *cursor) byte() byte {
	if b := c.take(1); b != nil {
		return b[0]
	}
	return 0
}

func (c *cursor) uvarint() uint64 {
	value, n := binary.Uvarint(c.src[c.at:])
	switch {
	case n == 0:
		c.fail(errShortMetadata)
	case n < 0:
		c.fail(errBadMetadata)
	default:
		c.at += n
	}
	return value
}

func (c *cursor) varint() int64 {
	zigzag := c.uvarint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

func (c *cursor) expect(ok bool) bool {
	if !ok {
		c.fail(errBadMetadata)
	}
	return c.err == nil
}

func (c *cursor) int64(t tag) int64 {
	c.expect(t.kind == thrift.I16 || t.kind == thrift.I32 || t.kind == thrift.I64)
	return c.varint()
}

func (c *cursor) int(t tag) int {
	value := c.int64(t)
	c.expect(value == int64(int32(value)))
	return int(int32(value))
}

// bool reads a field's value from its tag, and an item's from a byte of its own.
func (c *cursor) bool(t tag) bool {
	c.expect(t.kind == thrift.TRUE || t.kind == thrift.FALSE)
	if t.id == 0 {
		return c.byte() == byte(thrift.TRUE)
	}
	return t.kind == thrift.TRUE
}

func (c *cursor) bytes(t tag) []byte {
	c.expect(t.kind == thrift.BINARY)
	return c.take(c.uvarint())
}

// fields yields the fields of a struct, and skips each that the loop's body does not read.
func (c *cursor) fields(t tag) iter.Seq[tag] {
	return func(yield func(tag) bool) {
		c.expect(t.kind == thrift.STRUCT)
		for field := c.nextField(0); field.id != 0; field = c.nextField(field.id) {
			before := c.at
			if !yield(field) {
				return
			}
			if c.at == before {
				c.skip(field)
			}
		}
	}
}

// nextField returns the zero tag at the end of a struct.
func (c *cursor) nextField(last int) tag {
	head := c.byte()
	if head == 0 || c.err != nil {
		return tag{}
	}
	field := tag{id: last + int(head>>4), kind: thrift.Type(head & 15)}
	if head>>4 == 0 {
		field.id = int(c.varint())
	}
	if !c.expect(field.id != 0) {
		return tag{}
	}
	return field
}

// items yields once for each item of a list. The loop's body must read or skip the item.
func (c *cursor) items(t tag) iter.Seq[tag] {
	return func(yield func(tag) bool) {
		c.expect(t.kind == thrift.LIST || t.kind == thrift.SET)
		head := c.byte()
		n := uint64(head >> 4)
		if n == 15 {
			n = c.uvarint()
		}
		for ; n > 0 && c.err == nil; n-- {
			if !yield(tag{kind: thrift.Type(head & 15)}) {
				return
			}
		}
	}
}

// skip passes over a value and returns its bytes.
func (c *cursor) skip(t tag) []byte {
	start := c.at
	c.depth++
	if c.expect(c.depth <= maxThriftDepth) {
		c.skipValue(t)
	}
	c.depth--
	return c.src[start:c.at]
}

func (c *cursor) skipValue(t tag) {
	switch t.kind {
	case thrift.TRUE, thrift.FALSE:
		c.bool(t)
	case thrift.I8:
		c.take(1)
	case thrift.I16, thrift.I32, thrift.I64:
		c.uvarint()
	case thrift.DOUBLE:
		c.take(8)
	case thrift.UUID:
		c.take(16)
	case thrift.BINARY:
		c.bytes(t)
	case thrift.LIST, thrift.SET:
		for item := range c.items(t) {
			c.skip(item)
		}
	case thrift.STRUCT:
		for field := range c.fields(t) {
			c.skip(field)
		}
	default: // Parquet has no maps
		c.fail(errBadMetadata)
	}
}

// appendField starts a field whose id is step above the last one's.
func appendField(dst []byte, step int, kind thrift.Type) []byte {
	return append(dst, byte(step<<4)|byte(kind))
}

// appendInts adds 32-bit fields with consecutive ids.
func appendInts(dst []byte, values ...int) []byte {
	for _, value := range values {
		dst = binary.AppendVarint(appendField(dst, 1, thrift.I32), int64(value))
	}
	return dst
}

func marshal(value any) ([]byte, error) { return thrift.Marshal(new(thrift.CompactProtocol), value) }
