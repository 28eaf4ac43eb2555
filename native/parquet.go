package lakeio

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/datafile"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/options"
	"lakeio/native/internal/parquetio"
	"lakeio/native/internal/read"
	"lakeio/native/internal/schema"
	"lakeio/native/internal/store"
)

// plainFile is a file outside any lake.
type plainFile struct {
	*datafile.Resources
	store store.Store
	name  string
}

func openPlain(ctx context.Context, uri string, access Access) (f plainFile, err error) {
	var config store.Config
	if f.Resources, config, err = access.resolve(false); err != nil {
		return f, err
	}
	var root string
	if root, f.name, err = store.Split(uri); err != nil {
		return f, err
	}
	f.store, err = store.Open(ctx, root, config)
	return f, err
}

// ReadParquetOptions say what to read of a Parquet file, and how to reach it.
type ReadParquetOptions struct {
	Selection
	Access
}

// ReadParquet streams any Parquet file, in its order, for as long as ctx lasts.
func ReadParquet(ctx context.Context, uri string, options ReadParquetOptions) (_ *Reader, err error) {
	plain, err := openPlain(ctx, uri, options.Access)
	if err != nil {
		return nil, classify(err)
	}
	var source store.File
	done := func() {
		if source != nil {
			_ = source.Close() // it was only read
		}
		plain.store.Close()
	}
	defer func() {
		if err = classify(err); err != nil {
			done()
		}
	}()
	defer errs.Recover(&err)
	if source, err = plain.store.Open(ctx, plain.name, -1); err != nil {
		return nil, err
	}
	file, err := parquetio.Open(ctx, source, parquetio.OpenOptions{
		Budget: plain.Budget, Pool: plain.Pool, Name: plain.store.Location(plain.name),
	})
	if err != nil {
		return nil, err
	}
	selected, err := options.bind(file.Fields())
	if err != nil {
		return nil, err
	}
	rows := read.Parquet(ctx, plain.Resources, file, selected.columns, selected.filter)
	return newReader(ctx, selected.schema, columnar.Range(rows, 0, selected.limit), done), nil
}

// WriteParquetOptions say how to write a Parquet file.
type WriteParquetOptions struct {
	// Compression is a value of the table option file.compression, whose default it shares.
	Compression string `json:"compression"`
	Access
}

func (o WriteParquetOptions) codec() (parquetio.Codec, error) {
	if o.Compression == "" {
		return parquetio.DefaultCodec, nil
	}
	var name string
	if err := options.OneOf(&name, parquetio.CodecNames...).Parse("compression", o.Compression); err != nil {
		return parquetio.DefaultCodec, err
	}
	return parquetio.ParseCodec(name)
}

// WriteParquet writes the rows as one file, which appears, or replaces the old one, only when whole.
func WriteParquet(ctx context.Context, uri string, rows array.RecordReader, options WriteParquetOptions) (err error) {
	defer func() { err = classify(err) }()
	defer errs.Recover(&err)
	codec, err := options.codec()
	if err != nil {
		return err
	}
	fields, err := schema.FromArrow(rows.Schema())
	if err != nil {
		return err
	}
	plain, err := openPlain(ctx, uri, options.Access)
	if err != nil {
		return err
	}
	defer plain.store.Close()
	upload, err := plain.store.Create(ctx, plain.name)
	if err != nil {
		return err
	}
	defer upload.Abort()
	encoder, err := parquetio.NewWriter(upload, fields, parquetio.WriterOptions{Budget: plain.Budget, Pool: plain.Pool, Codec: codec})
	if err != nil {
		return err
	}
	defer encoder.Close()
	err = eachRecord(ctx, rows, func(record arrow.RecordBatch) error {
		importer, err := columnar.NewImporter(record.Schema(), fields)
		if err != nil {
			return err
		}
		return importer.Chunks(plain.Budget, plain.Pool, record, func(b *columnar.Batch) error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return encoder.Write(b)
		})
	})
	if err != nil {
		return err
	}
	if _, err := encoder.Finish(); err != nil {
		return err
	}
	return upload.Finish()
}
