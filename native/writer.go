package lakeio

import (
	"context"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/columnar"
	"lakeio/native/internal/datafile"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/merge"
	"lakeio/native/internal/write"
)

// Change says what an input row means.
type Change uint8

// The changes. The first four have the numbers of Flink's RowKind.
const (
	Insert       = Change(merge.Insert)       // +I
	UpdateBefore = Change(merge.UpdateBefore) // -U, a retraction
	UpdateAfter  = Change(merge.UpdateAfter)  // +U
	Delete       = Change(merge.Delete)       // -D, a retraction
	Forget       = Change(merge.Forget)       // an explicit delete: the key starts afresh
	Set          = Change(merge.Set)          // an explicit update: this is the merged row
)

// WriteOptions say what the rows of a write mean. The zero value inserts, or upserts, them all.
type WriteOptions struct {
	// ChangeColumn names an input column that is not stored. It holds "+I", "-U", "+U" or "-D",
	// or the numbers of Change.
	ChangeColumn string `json:"change_column"`

	// Change applies to all rows. With Forget the input needs only the key.
	Change Change `json:"change"`
}

// Writer gathers rows for one commit after another. Calls on it take turns. After an error it has
// discarded the rows that were not prepared, and repeats that error.
type Writer struct {
	table *Table
	input write.Input

	// life ends when the writer is closed, or a call on it is cancelled.
	life context.Context //nolint:containedctx // uploads go on between calls
	end  context.CancelFunc

	mu      sync.Mutex
	err     error
	current *pendingWrite // nil until the next row
}

// pendingWrite is the rows since the last prepare.
type pendingWrite struct {
	def    *versioned
	output *datafile.Output
	rows   *write.Writer
}

// NewWriter returns a writer, which must be closed.
func (t *Table) NewWriter(ctx context.Context, options WriteOptions) (*Writer, error) {
	return call(ctx, t.lake, func(ctx context.Context) (*Writer, error) {
		w := &Writer{table: t, input: write.Input{ChangeColumn: options.ChangeColumn, Change: merge.Change(options.Change)}}
		w.life, w.end = context.WithCancel(t.lake.life)
		if err := w.begin(ctx); err != nil {
			w.end()
			return nil, err
		}
		t.lake.mu.Lock()
		defer t.lake.mu.Unlock()
		if t.lake.closed {
			return nil, errClosed
		}
		t.lake.writers[w] = struct{}{}
		return w, nil
	})
}

// Write commits the rows as one snapshot. It releases none of them.
func (t *Table) Write(ctx context.Context, rows array.RecordReader, options WriteOptions) (Snapshot, error) {
	w, err := t.NewWriter(ctx, options)
	if err != nil {
		return Snapshot{}, err
	}
	defer w.Close()
	if err := w.WriteAll(ctx, rows); err != nil {
		return Snapshot{}, err
	}
	return w.Commit(ctx)
}

// begin starts a write under the table's present definition, unless one is under way.
func (w *Writer) begin(ctx context.Context) error {
	if w.current != nil {
		return nil
	}
	s, err := w.table.load(ctx)
	if err != nil {
		return err
	}
	if err := w.input.Check(s.def.Table); err != nil {
		return err
	}
	output := w.table.newOutput(w.life)
	w.current = &pendingWrite{def: s.def, output: output, rows: write.New(output, s.def.Table, s.def.version, s.record.Buckets)}
	return nil
}

// do runs one call on the writer.
func (w *Writer) do(ctx context.Context, fn func(ctx context.Context) error) error {
	return w.table.lake.do(ctx, func(ctx context.Context) error {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.err != nil {
			return w.err
		}
		defer context.AfterFunc(ctx, w.end)()
		if w.err = w.protect(ctx, fn); w.err != nil {
			w.discard()
		}
		return w.err
	})
}

func (w *Writer) protect(ctx context.Context, fn func(ctx context.Context) error) (err error) {
	defer errs.Recover(&err)
	if err := ctx.Err(); err != nil {
		return err
	}
	return fn(w.life)
}

func (w *Writer) discard() {
	w.end()
	if w.current != nil {
		w.current.rows.Close()
		w.table.discard(w.life, w.current.output)
		w.current = nil
	}
}

// Write adds the rows of a record, and keeps no reference to it. Columns match by name.
func (w *Writer) Write(ctx context.Context, record arrow.RecordBatch) error {
	return w.do(ctx, func(ctx context.Context) error { return w.add(ctx, record) })
}

// WriteAll adds every record of the reader.
func (w *Writer) WriteAll(ctx context.Context, rows array.RecordReader) error {
	return w.do(ctx, func(ctx context.Context) error {
		return eachRecord(ctx, rows, func(record arrow.RecordBatch) error { return w.add(ctx, record) })
	})
}

// eachRecord starts with a record of no rows, so that a wrong schema is refused even with no data.
func eachRecord(ctx context.Context, rows array.RecordReader, use func(arrow.RecordBatch) error) error {
	if err := use(emptyRecord{schema: rows.Schema()}); err != nil {
		return err
	}
	for ctx.Err() == nil && rows.Next() {
		if err := use(rows.RecordBatch()); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := rows.Err(); err != nil {
		class := errs.ClassOf(err)
		if class == errs.Internal {
			class = errs.InvalidInput
		}
		return errs.New(class, "the input failed: %w", err)
	}
	return nil
}

type emptyRecord struct {
	arrow.RecordBatch
	schema *arrow.Schema
}

func (r emptyRecord) Schema() *arrow.Schema { return r.schema }
func (emptyRecord) NumRows() int64          { return 0 }

func (w *Writer) add(ctx context.Context, record arrow.RecordBatch) error {
	if err := w.begin(ctx); err != nil {
		return err
	}
	p := w.current
	return w.input.Rows(p.output.Resources, p.def.Table, record, func(rows *columnar.Batch, changes []merge.Change) error {
		return p.rows.Add(ctx, rows, changes)
	})
}

// Prepare makes the rows added so far durable but not visible, for Lake.Commit to publish. It
// returns nil if there are none. The writer then starts on its next write.
func (w *Writer) Prepare(ctx context.Context) (staged *Staged, err error) {
	err = w.do(ctx, func(ctx context.Context) error {
		staged, err = w.prepare(ctx)
		return err
	})
	return staged, err
}

func (w *Writer) prepare(ctx context.Context) (*Staged, error) {
	p := w.current
	if p == nil {
		return nil, nil
	}
	runs, err := p.rows.Finish(ctx)
	if err != nil {
		return nil, err
	}
	p.rows.Close()
	if w.current = nil; len(runs) == 0 {
		return nil, nil
	}
	return &Staged{write: catalog.StagedWrite{
		Table: w.table.id(), Write: p.output.ID, DefinitionVersion: p.def.version, Runs: runs,
	}}, nil
}

// Commit prepares and publishes the rows added so far. With none it returns the latest snapshot.
func (w *Writer) Commit(ctx context.Context) (snapshot Snapshot, err error) {
	err = w.do(ctx, func(ctx context.Context) error {
		staged, err := w.prepare(ctx)
		if err != nil {
			return err
		}
		if staged == nil {
			snapshot, err = w.table.latestSnapshot(ctx)
			return err
		}
		snapshots, err := w.table.lake.commit(ctx, []*Staged{staged})
		if err != nil {
			w.table.giveUp(ctx, err, staged.write.Write, staged.paths())
			return err
		}
		snapshot = snapshots[0]
		return nil
	})
	return snapshot, err
}

// Fail discards the rows that were not prepared, and makes later calls give the error, unless they
// give one already. It cancels the calls under way.
func (w *Writer) Fail(cause error) {
	w.end()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.discard()
	if w.err == nil {
		w.err = cause
	}
}

// Close is Fail with an error that says that the writer is closed. Closing twice does nothing.
func (w *Writer) Close() {
	w.Fail(errs.New(errs.InvalidInput, "the writer is closed; open another"))
	lake := w.table.lake
	lake.mu.Lock()
	defer lake.mu.Unlock()
	delete(lake.writers, w)
}
