package lakeio

import (
	"context"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/options"
	"lakeio/native/internal/parquetio"
	"lakeio/native/internal/plain"
	"lakeio/native/internal/read"
)

// ReadParquetOptions say what to read of a Parquet file, and how to reach it.
type ReadParquetOptions struct {
	Selection
	Access
}

// ReadParquet streams any Parquet file, in its order, for as long as ctx lasts.
func ReadParquet(ctx context.Context, uri string, options ReadParquetOptions) (*Reader, error) {
	return ParquetFiles{Access: options.Access}.stream(func(s *plain.Session, release func()) (*Reader, error) {
		file, err := s.Open(ctx, uri, -1, parquetio.OpenOptions{})
		if err != nil {
			return nil, err
		}
		selected, err := options.bind(file.Fields())
		if err != nil {
			file.Close()
			return nil, err
		}
		rows := read.Parquet(ctx, s.Resources, file.File, selected.columns, selected.filter)
		return newReader(ctx, selected.schema, columnar.Finally(columnar.Range(rows, 0, selected.limit), file.Close), release), nil
	})
}

// WriteParquetOptions say how to write a Parquet file.
type WriteParquetOptions struct {
	// Compression is a value of the table option file.compression, whose default it shares.
	Compression string `json:"compression"`
	Access
}

func parseCodec(compression string) (parquetio.Codec, error) {
	if compression == "" {
		return parquetio.DefaultCodec, nil
	}
	var name string
	if err := options.OneOf(&name, parquetio.CodecNames...).Parse("compression", compression); err != nil {
		return parquetio.DefaultCodec, err
	}
	return parquetio.ParseCodec(name)
}

// WriteParquet writes the rows as one file, which appears, or replaces the old one, only when whole.
func WriteParquet(ctx context.Context, uri string, rows array.RecordReader, options WriteParquetOptions) error {
	w, err := ParquetFiles{Access: options.Access}.NewWriter(ctx, uri, options.Compression)
	if err != nil {
		return err
	}
	defer w.Close()
	if err := w.WriteAll(ctx, rows); err != nil {
		return err
	}
	return w.Commit(ctx)
}

// ParquetWriter writes one Parquet file, whose columns are those of its first record. Calls on it
// take turns. After an error it has discarded the file, and repeats that error.
type ParquetWriter struct {
	end     context.CancelFunc // stops the upload, which goes on between calls
	release func()

	mu   sync.Mutex
	file *plain.Writer // nil once err is set
	err  error
}

// NewWriter starts a file, with a compression as in WriteParquetOptions. It must be closed.
func (p ParquetFiles) NewWriter(ctx context.Context, uri, compression string) (*ParquetWriter, error) {
	codec, err := parseCodec(compression)
	if err != nil {
		return nil, classify(err)
	}
	s, release, err := p.session()
	if err != nil {
		return nil, err
	}
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, end)()
	file, err := s.Create(life, uri, codec)
	if err != nil {
		end()
		release()
		return nil, classify(err)
	}
	return &ParquetWriter{end: end, release: release, file: file}, nil
}

// do runs one call, and ends the writer if that fails or is the last.
func (w *ParquetWriter) do(ctx context.Context, last bool, step func() error) (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil {
		return w.err
	}
	defer func() {
		if err = classify(err); err != nil {
			w.stop(err)
		} else if last {
			w.stop(errs.New(errs.InvalidInput, "the writer has finished its file; open another"))
		}
	}()
	defer errs.Recover(&err)
	defer context.AfterFunc(ctx, w.end)()
	if err := ctx.Err(); err != nil {
		return err
	}
	return step()
}

func (w *ParquetWriter) stop(cause error) {
	w.end()
	w.file.Close()
	w.release()
	w.file, w.err = nil, cause
}

// Write adds the rows of a record, and keeps no reference to it. They are encoded after it has
// returned, so a later call may report their error.
func (w *ParquetWriter) Write(ctx context.Context, record arrow.RecordBatch) error {
	return w.do(ctx, false, func() error { return w.file.Write(ctx, record, true) })
}

// WriteAll adds every record of the reader.
func (w *ParquetWriter) WriteAll(ctx context.Context, rows array.RecordReader) error {
	return w.do(ctx, false, func() error {
		return eachRecord(ctx, rows, func(record arrow.RecordBatch) error { return w.file.Write(ctx, record, false) })
	})
}

// Commit makes the file appear, in place of any that had its name.
func (w *ParquetWriter) Commit(ctx context.Context) error {
	return w.do(ctx, true, func() error { return w.file.Finish() })
}

// Prepare makes the file durable but not visible, for ParquetFiles.Publish.
func (w *ParquetWriter) Prepare(ctx context.Context) (staged *StagedParquet, err error) {
	err = w.do(ctx, true, func() (err error) {
		staged, err = w.file.Stage()
		return err
	})
	return staged, err
}

// Fail discards a file that is neither committed nor prepared, and makes later calls give the
// error, unless they give one already. It cancels the calls under way.
func (w *ParquetWriter) Fail(cause error) {
	w.end()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil {
		w.stop(cause)
	}
}

// Close is Fail with an error that says that the writer is closed. Closing twice does nothing.
func (w *ParquetWriter) Close() {
	w.Fail(errs.New(errs.InvalidInput, "the writer is closed; open another"))
}
