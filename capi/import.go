package main

// #include "bridge.h"
import "C"

import (
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/cdata"
)

// Bounds the walk over a schema, which might be cyclic. Package lakeio has the real, lower limit.
const maxSchemaDepth = 256

// blame reports a panic over the caller's structs as their fault.
func blame(what string, body func() error) error {
	var err error
	if protect(func() { err = body() }) != nil {
		return invalid("the input's %s does not follow the Arrow C interface; check its buffers, children and lengths", what)
	}
	if err != nil {
		return invalid("cannot read the input's %s: %w", what, err)
	}
	return nil
}

// importSchema reads a schema without releasing it.
func importSchema(from *C.struct_ArrowSchema) (schema *arrow.Schema, err error) {
	if from == nil || from.release == nil {
		return nil, invalid("the schema is NULL or released; pass a live one")
	}
	err = blame("schema", func() error {
		if C.GoString(from.format) != "+s" {
			return invalid("it is not a struct of columns")
		}
		var copies []unsafe.Pointer
		defer func() {
			for _, p := range copies {
				C.free(p)
			}
		}()
		borrowed, err := borrowSchema(from, &copies, 0)
		if err == nil {
			schema, err = cdata.ImportCArrowSchema((*cdata.CArrowSchema)(unsafe.Pointer(borrowed)))
		}
		if err == nil {
			metadata := schema.Metadata()
			schema = arrow.NewSchema(restoreFields(schema.Fields(), from), &metadata)
		}
		return err
	})
	return schema, err
}

// borrowSchema copies a tree of schemas with a callback that frees nothing, since cdata releases
// every one that it reads.
func borrowSchema(from *C.struct_ArrowSchema, copies *[]unsafe.Pointer, depth int) (*C.struct_ArrowSchema, error) {
	if depth > maxSchemaDepth {
		return nil, invalid("it is nested over %d levels deep; flatten it", maxSchemaDepth)
	}
	children := unsafe.Slice(from.children, from.n_children)
	out := C.bridge_borrow_schema(from)
	if out == nil {
		return nil, errNoMemory
	}
	*copies = append(*copies, unsafe.Pointer(out))
	if isMap(from) {
		out.format = listFormat
	}
	var err error
	if from.dictionary != nil {
		out.dictionary, err = borrowSchema(from.dictionary, copies, depth+1)
	}
	for i := 0; i < len(children) && err == nil; i++ {
		unsafe.Slice(out.children, len(children))[i], err = borrowSchema(children[i], copies, depth+1)
	}
	return out, err
}

// importBatch views a struct array, which the caller releases after the record.
func importBatch(from *C.struct_ArrowArray, schema *arrow.Schema) (record arrow.RecordBatch, err error) {
	if from == nil || from.release == nil {
		return nil, invalid("the batch is NULL or released; pass a live one")
	}
	err = blame("batch", func() error {
		if from.length < 0 || from.offset < 0 || int(from.n_children) != schema.NumFields() {
			return invalid("it does not match its schema")
		}
		borrowed := C.bridge_borrow_array(from)
		if borrowed == nil {
			return errNoMemory
		}
		defer C.free(unsafe.Pointer(borrowed))
		imported, err := cdata.ImportCArrayWithType((*cdata.CArrowArray)(unsafe.Pointer(borrowed)), arrow.StructOf(schema.Fields()...))
		if err != nil {
			return err
		}
		defer imported.Release()
		rows, _ := imported.(*array.Struct)
		if rows.NullN() > 0 {
			return invalid("some rows are NULL as a whole")
		}
		record = array.RecordFromStructArray(rows, schema)
		return nil
	})
	return record, err
}

// inputStream is the caller's stream as an array.RecordReader. Its callbacks run on the goroutine
// of the call, and so on the calling thread.
type inputStream struct {
	stream *C.struct_ArrowArrayStream
	schema *arrow.Schema
	batch  *C.struct_ArrowArray
	record arrow.RecordBatch
	err    error
}

// input opens a stream for the length of the call. entries.c releases it.
func (c *call) input(stream *C.struct_ArrowArrayStream) array.RecordReader {
	if stream == nil || stream.release == nil || stream.get_schema == nil || stream.get_next == nil {
		check(invalid("the input stream is NULL or released; pass a live one"))
	}
	s := &inputStream{stream: stream, batch: allocate[C.struct_ArrowArray](c)}
	c.cleanups = append([]func(){s.releaseBatch}, c.cleanups...)
	schema := allocate[C.struct_ArrowSchema](c)
	if code := C.bridge_get_schema(stream, schema); code != 0 {
		check(s.failure(code))
	}
	defer C.bridge_release_schema(schema)
	s.schema = must(importSchema(schema))
	return s
}

// allocate returns zeroed C memory that lasts as long as the call.
func allocate[T any](c *call) *T {
	var value T
	p := (*T)(C.malloc(C.size_t(unsafe.Sizeof(value))))
	blank(p)
	c.cleanups = append(c.cleanups, func() { C.free(unsafe.Pointer(p)) })
	return p
}

func (s *inputStream) failure(code C.int) error {
	if message := C.bridge_last_error(s.stream); message != nil {
		return invalid("%s", C.GoString(message))
	}
	return invalid("its stream gave error %d", int(code))
}

func (s *inputStream) Next() bool {
	s.releaseBatch()
	if code := C.bridge_get_next(s.stream, s.batch); code != 0 {
		blank(s.batch)
		s.err = s.failure(code)
	} else if s.batch.release != nil {
		s.record, s.err = importBatch(s.batch, s.schema)
	}
	return s.record != nil
}

func (s *inputStream) releaseBatch() {
	if s.record != nil {
		s.record.Release()
		s.record = nil
	}
	C.bridge_release_array(s.batch)
}

func (s *inputStream) Schema() *arrow.Schema          { return s.schema }
func (s *inputStream) RecordBatch() arrow.RecordBatch { return s.record }
func (s *inputStream) Record() arrow.RecordBatch      { return s.record }
func (s *inputStream) Err() error                     { return s.err }
func (s *inputStream) Retain()                        {}
func (s *inputStream) Release()                       {}
