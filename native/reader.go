package lakeio

import (
	"context"
	"errors"
	"io"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/errs"
)

// Reader streams records, to one goroutine at a time, and must be released. A record lives in
// off-heap memory until the next call of Next, or, if it is retained, until it is released. No
// value taken from it, a string included, may be used after that.
type Reader struct {
	schema *arrow.Schema
	refs   atomic.Int32

	ctx    context.Context //nolint:containedctx // array.RecordReader's Next has no argument
	done   func()
	stream columnar.Stream // nil once it has ended

	record arrow.RecordBatch
	err    error
}

var _ array.RecordReader = (*Reader)(nil)

// newReader takes over the stream, and calls done after closing it.
func newReader(ctx context.Context, schema *arrow.Schema, stream columnar.Stream, done func()) *Reader {
	r := &Reader{schema: schema, ctx: ctx, stream: stream, done: done}
	r.refs.Store(1)
	return r
}

// Schema returns the schema of the records.
func (r *Reader) Schema() *arrow.Schema { return r.schema }

// Next advances to the next record. When it returns false, see Err.
func (r *Reader) Next() bool {
	r.releaseRecord()
	if r.stream == nil {
		return false
	}
	err := r.advance()
	if err == nil {
		return true
	}
	if !errors.Is(err, io.EOF) {
		r.err = classify(err)
	}
	r.stop()
	return false
}

func (r *Reader) advance() (err error) {
	defer errs.Recover(&err)
	if err := r.ctx.Err(); err != nil {
		return err
	}
	b, err := r.stream.Next()
	if err != nil {
		return err
	}
	defer b.Release()
	r.record = columnar.ToArrow(b, r.schema)
	b.Arena.Detach()
	return nil
}

// RecordBatch returns the current record.
func (r *Reader) RecordBatch() arrow.RecordBatch { return r.record }

// Record is RecordBatch under the name that array.RecordReader still demands.
func (r *Reader) Record() arrow.RecordBatch { return r.record }

// Err returns the error that ended the stream, or nil.
func (r *Reader) Err() error { return r.err }

// Retain adds a reference.
func (r *Reader) Retain() { r.refs.Add(1) }

// Release drops a reference. The last one stops the work in the background.
func (r *Reader) Release() {
	if r.refs.Add(-1) == 0 {
		r.releaseRecord()
		r.stop()
	}
}

func (r *Reader) releaseRecord() {
	if r.record != nil {
		r.record.Release()
		r.record = nil
	}
}

func (r *Reader) stop() {
	if r.stream != nil {
		r.stream.Close()
		r.stream = nil
		r.done()
	}
}
