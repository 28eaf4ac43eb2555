package columnar

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
)

// ToArrow returns the batch as a record over the same memory, with references of its own to the
// arena. s is schema.ToArrow of its fields. Every array has offset 0.
func ToArrow(b *Batch, s *arrow.Schema) arrow.RecordBatch {
	arrays := make([]arrow.Array, len(b.Columns))
	for i, c := range b.Columns {
		data := exporter{b.Arena}.data(c, s.Field(i))
		arrays[i] = array.MakeFromData(data)
		data.Release()
		defer arrays[i].Release()
	}
	return array.NewRecordBatch(s, arrays, int64(b.Len))
}

// exporter is the allocator of the exported buffers, each of which holds one reference.
type exporter struct{ arena *offheap.Arena }

func (exporter) Allocate(int) []byte           { panic("columnar: exported buffers cannot grow") }
func (exporter) Reallocate(int, []byte) []byte { panic("columnar: exported buffers cannot grow") }
func (e exporter) Free([]byte)                 { e.arena.Release() }

func (e exporter) buffer(bytes []byte) *memory.Buffer {
	if cap(bytes) == 0 {
		bytes = e.arena.Bytes(0) // some consumers refuse a null pointer, even for no bytes
	}
	e.arena.Retain()
	return memory.NewBufferWithAllocator(bytes, e)
}

func (e exporter) data(c *Column, f arrow.Field) arrow.ArrayData {
	if c.Type.Kind == schema.Null {
		return array.NewData(f.Type, c.Len, []*memory.Buffer{nil}, nil, c.Len, 0)
	}
	buffers, nulls := []*memory.Buffer{nil}, 0
	// A field that is not nullable is NULL only under a NULL struct, where Arrow expects any value.
	if f.Nullable {
		if nulls = c.NullCount(); nulls > 0 {
			buffers[0] = e.buffer(packBits(e.arena, c.Valid))
		}
	}
	if c.Offsets != nil {
		buffers = append(buffers, e.buffer(offheap.Cast[byte](c.Offsets)))
	}
	var children []arrow.ArrayData
	switch t := f.Type.(type) {
	case *arrow.BooleanType:
		buffers = append(buffers, e.buffer(packBits(e.arena, c.Data)))
	case *arrow.MapType:
		entries := &Column{Type: &schema.Type{Kind: schema.Struct}, Len: c.Children[0].Len, Children: c.Children}
		children = append(children, e.data(entries, t.ElemField()))
	case arrow.NestedType:
		for i, child := range t.Fields() {
			children = append(children, e.data(c.Children[i], child))
		}
	default:
		buffers = append(buffers, e.buffer(c.Data))
	}
	data := array.NewData(f.Type, c.Len, buffers, children, nulls, 0)
	for _, b := range buffers {
		if b != nil {
			b.Release()
		}
	}
	for _, child := range children {
		child.Release()
	}
	return data
}
