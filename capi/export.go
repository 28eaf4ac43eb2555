package main

// #include "bridge.h"
import "C"

import (
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/cdata"

	lakeio "lakeio/native"
)

var errNoMemory = lakeio.Errorf(lakeio.ErrStorage, "the process is out of memory; release some batches")

func exportSchema(schema *arrow.Schema, out *C.struct_ArrowSchema) {
	blank(out)
	cdata.ExportArrowSchema(schema, (*cdata.CArrowSchema)(unsafe.Pointer(out)))
	C.bridge_guard_schema(out)
}

// exportStream hands the reader over to C.
func exportStream(reader *lakeio.Reader, out *C.struct_ArrowArrayStream) {
	handle := handles.export(reader)
	if C.bridge_export_stream(out, C.lakeio_handle(handle)) == 0 {
		handles.drop(handle)
		check(errNoMemory)
	}
}

func streamCall(handle C.lakeio_handle, c *C.lakeio_call, body func(*lakeio.Reader)) C.int {
	err := protect(func() { body(handles.reader(uint64(handle))) })
	if err == nil {
		return C.LAKEIO_OK
	}
	return report(c, err, lakeio.ClassOf(err).Error()+": ")
}

//export goStreamSchema
func goStreamSchema(handle C.lakeio_handle, out *C.struct_ArrowSchema, c *C.lakeio_call) C.int {
	return streamCall(handle, c, func(reader *lakeio.Reader) { exportSchema(reader.Schema(), out) })
}

//export goStreamNext
func goStreamNext(handle C.lakeio_handle, out *C.struct_ArrowArray, c *C.lakeio_call) C.int {
	return streamCall(handle, c, func(reader *lakeio.Reader) {
		if reader.Next() {
			exportBatch(reader.RecordBatch(), out)
			return
		}
		check(reader.Err())
		blank(out)
	})
}

//export goDrop
func goDrop(handle C.lakeio_handle) {
	_ = protect(func() { handles.drop(uint64(handle)) }) // a release callback cannot report
}

// blank zeroes C memory as bytes. A typed store would show Go's collector whatever was there.
func blank[T any](p *T) {
	clear(unsafe.Slice((*byte)(unsafe.Pointer(p)), unsafe.Sizeof(*p)))
}

// exportBatch lends C the record's buffers, which a lakeio.Reader keeps off Go's heap and at offset
// 0. Unlike cdata's export, releasing it enters Go once, recovers, and is safe after a fork.
func exportBatch(record arrow.RecordBatch, out *C.struct_ArrowArray) {
	columns := make([]arrow.ArrayData, record.NumCols())
	for i, column := range record.Columns() {
		columns[i] = column.Data()
	}
	arrays, buffers := countParts(columns)
	record.Retain()
	handle := handles.export(record)
	batch := C.bridge_new_batch(C.lakeio_handle(handle), C.size_t(arrays), C.size_t(buffers+1))
	if batch == nil {
		handles.drop(handle)
		panic(failure{errNoMemory})
	}
	e := batchExporter{
		batch:    batch,
		arrays:   unsafe.Slice(batch.arrays, arrays),
		children: unsafe.Slice(batch.children, arrays),
		buffers:  unsafe.Slice(batch.buffers, buffers+1),
	}
	blank(out)
	e.fill(out, int(record.NumRows()), 0, []unsafe.Pointer{nil}, columns)
}

func countParts(all []arrow.ArrayData) (arrays, buffers int) {
	for _, data := range all {
		a, b := countParts(data.Children())
		arrays, buffers = arrays+a+1, buffers+b+len(data.Buffers())
	}
	return arrays, buffers
}

// batchExporter holds the parts of the batch's allocation that are still free.
type batchExporter struct {
	batch    *C.struct_bridge_batch
	arrays   []C.struct_ArrowArray
	children []*C.struct_ArrowArray
	buffers  []unsafe.Pointer
}

func (e *batchExporter) fill(out *C.struct_ArrowArray, rows, nulls int, buffers []unsafe.Pointer, children []arrow.ArrayData) {
	out.length, out.null_count = C.int64_t(rows), C.int64_t(nulls)
	out.n_buffers, out.buffers = C.int64_t(len(buffers)), unsafe.SliceData(e.buffers)
	out.n_children = C.int64_t(len(children))
	out.release, out.private_data = (*[0]byte)(C.bridge_release_exported), unsafe.Pointer(e.batch)
	e.buffers = e.buffers[copy(e.buffers, buffers):]
	if len(children) == 0 {
		return
	}
	arrays, pointers := e.arrays[:len(children)], e.children[:len(children)]
	e.arrays, e.children = e.arrays[len(children):], e.children[len(children):]
	out.children = &pointers[0]
	for i, child := range children {
		pointers[i] = &arrays[i]
		e.fill(&arrays[i], child.Len(), child.NullN(), addresses(child), child.Children())
	}
}

func addresses(data arrow.ArrayData) []unsafe.Pointer {
	if data.DataType().ID() == arrow.NULL {
		return nil
	}
	pointers := make([]unsafe.Pointer, len(data.Buffers()))
	for i, buffer := range data.Buffers() {
		if buffer != nil {
			pointers[i] = unsafe.Pointer(unsafe.SliceData(buffer.Bytes()))
		}
	}
	return pointers
}
