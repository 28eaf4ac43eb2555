package plain

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/parallel"
	"lakeio/native/internal/parquetio"
	"lakeio/native/internal/schema"
	"lakeio/native/internal/store"
)

// batchesBehind is how many batches may wait for the encoder.
const batchesBehind = 4

// Writer writes one file, from one goroutine at a time. It must be closed, and after an error only
// be closed.
type Writer struct {
	session *Session
	uri     string
	codec   parquetio.Codec
	upload  store.StagedUpload

	// From the first record on:
	fields  []schema.Field
	encoder *parquetio.Writer

	// While the encoder runs beside the caller, it and the upload belong to this task.
	encoding *parallel.Task
	queue    chan *columnar.Batch
}

// Staged is a file that is durable and not yet visible. It holds no secret.
type Staged struct {
	Rows  int64 `json:"rows"`
	Bytes int64 `json:"bytes"`

	URI string `json:"uri"`
	store.Pending
}

// Create starts a file. ctx governs the whole of it.
func (s *Session) Create(ctx context.Context, uri string, codec parquetio.Codec) (*Writer, error) {
	at, err := s.locateFile(ctx, uri)
	if err != nil {
		return nil, err
	}
	upload, err := at.store.CreateStaged(ctx, at.path)
	if err != nil {
		return nil, err
	}
	return &Writer{session: s, uri: at.String(), codec: codec, upload: upload}, nil
}

// Write adds rows, and keeps no reference to the record. The first record decides the columns.
// With behind, the rows are copied and then encoded while the caller makes the next ones.
func (w *Writer) Write(ctx context.Context, record arrow.RecordBatch, behind bool) (err error) {
	s := w.session
	if w.encoder == nil {
		if w.fields, err = schema.FromArrow(record.Schema()); err != nil {
			return err
		}
		w.encoder, err = parquetio.NewWriter(w.upload, w.fields, parquetio.WriterOptions{Budget: s.Budget, Pool: s.Pool, Codec: w.codec})
		if err != nil {
			return err
		}
	}
	importer, err := columnar.NewImporter(record.Schema(), w.fields)
	if err != nil {
		return err
	}
	return importer.Chunks(s.Budget, s.Pool, record, func(b *columnar.Batch) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		if behind && s.Pool.Threads() > 1 && s.Budget.Free() > 0 {
			return w.enqueue(b)
		}
		if err := w.drain(); err != nil {
			return err
		}
		return w.encoder.Write(b)
	})
}

func (w *Writer) enqueue(b *columnar.Batch) error {
	if w.encoding == nil {
		queue := make(chan *columnar.Batch, batchesBehind)
		w.queue, w.encoding = queue, parallel.Go(func() error { return w.encodeAll(queue) })
	}
	own, err := columnar.Copy(w.session.Budget, parallel.NewPool(1), b)
	if err != nil {
		return err
	}
	select {
	case w.queue <- own:
		return nil
	case <-w.encoding.Done():
		own.Release()
		return w.drain()
	}
}

func (w *Writer) encodeAll(queue <-chan *columnar.Batch) error {
	for b := range queue {
		err := w.session.Pool.Busy(func() error { return w.encoder.Write(b) })
		if b.Release(); err != nil {
			return err
		}
	}
	return nil
}

// drain takes the encoder back.
func (w *Writer) drain() error {
	if w.encoding == nil {
		return nil
	}
	close(w.queue)
	err := w.encoding.Wait()
	for b := range w.queue {
		b.Release()
	}
	w.encoding, w.queue = nil, nil
	return err
}

func (w *Writer) end() (parquetio.Summary, error) {
	if w.encoder == nil {
		return parquetio.Summary{}, errs.New(errs.InvalidInput, "the columns of %s are unknown; write a batch, even an empty one", w.uri)
	}
	if err := w.drain(); err != nil {
		return parquetio.Summary{}, err
	}
	return w.encoder.Finish()
}

// Finish makes the file appear.
func (w *Writer) Finish() error {
	if _, err := w.end(); err != nil {
		return err
	}
	return w.upload.Finish()
}

// Stage leaves the file for Publish.
func (w *Writer) Stage() (*Staged, error) {
	summary, err := w.end()
	if err != nil {
		return nil, err
	}
	pending, err := w.upload.Stage()
	return &Staged{Rows: summary.Rows, Bytes: summary.Bytes, URI: w.uri, Pending: pending}, err
}

// Close discards a file that was neither finished nor staged.
func (w *Writer) Close() {
	_ = w.drain()
	if w.encoder != nil {
		w.encoder.Close()
	}
	w.upload.Abort()
}
