package read

import (
	"context"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/datafile"
	"lakeio/native/internal/expr"
	"lakeio/native/internal/parquetio"
)

// Parquet streams some columns of a plain file, in its order. filter may be nil. It starts on the
// first read, since a caller may want only the schema.
func Parquet(ctx context.Context, r *datafile.Resources, file *parquetio.File, outputs []int, filter *expr.Filter) columnar.Stream {
	options := parquetio.ReadOptions{Columns: outputs, BatchRows: plainBatchRows}
	var condition Condition
	if filter != nil {
		condition, options.Keep, options.Columns = filter, filter.MayMatch, union(outputs, filter.Columns())
	}
	open := func(ctx context.Context) columnar.Stream {
		return Where(r, file.Read(ctx, options), condition, options.Columns, len(options.Columns)-len(outputs))
	}
	return columnar.Chain(func() (columnar.Stream, error) {
		if r.Pool.Threads() == 1 {
			return open(ctx), nil
		}
		return Ahead(ctx, r.Pool, func(ctx context.Context, deliver func(columnar.Stream) error) error {
			return deliver(open(ctx))
		}), nil
	})
}
