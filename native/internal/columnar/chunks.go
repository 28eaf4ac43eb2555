package columnar

import (
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"lakeio/native/internal/errs"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/parallel"
)

// MaxRowBytes limits one row of input.
const MaxRowBytes = 256 << 20

// Input is taken in chunks that stay in the processor's cache.
const (
	chunkRows  = 32 << 10
	chunkBytes = 8 << 20

	// An input that may grow as it is decoded starts with a small chunk, to learn the size of its rows.
	probeRows = 512
)

// Chunks imports a record of any size as a series of batches, which use only borrows, since they may
// point into the record.
func (im *Importer) Chunks(budget *offheap.Budget, pool *parallel.Pool, record arrow.RecordBatch, use func(*Batch) error) error {
	step := chunkRows
	if expands(record.Schema().Fields()) {
		step = probeRows
	}
	for first, total := 0, int(record.NumRows()); first < total; {
		n := min(step, total-first)
		b, err := Build(budget, pool, n, len(im.want), func(arena *offheap.Arena, c int) (*Column, error) {
			return im.Column(arena, record, c, first, n)
		})
		if errors.Is(err, ErrTooLarge) && n > 1 {
			step = n / 2
			continue
		}
		if err == nil {
			step = max(1, min(chunkRows, 8*n, 2*chunkBytes*n/max(1, b.Size(0, n))))
			err = borrow(b, func(b *Batch) error { return inHalves(b, 0, b.Len, use) })
		}
		if err != nil {
			return err
		}
		first += n
	}
	return nil
}

func expands(fields []arrow.Field) bool {
	return slices.ContainsFunc(fields, func(f arrow.Field) bool {
		nested, ok := f.Type.(arrow.NestedType)
		return f.Type.ID() == arrow.DICTIONARY || f.Type.ID() == arrow.RUN_END_ENCODED || ok && expands(nested.Fields())
	})
}

func inHalves(b *Batch, from, to int, use func(*Batch) error) error {
	switch size := b.Size(from, to); {
	case size > chunkBytes && to-from > 1:
		if err := inHalves(b, from, (from+to)/2, use); err != nil {
			return err
		}
		return inHalves(b, (from+to)/2, to, use)
	case size > MaxRowBytes:
		return errs.New(errs.InvalidInput, "a row has %d bytes, and the limit is %d MiB; store large values elsewhere", size, MaxRowBytes>>20)
	default:
		return borrow(b.Slice(from, to), use)
	}
}

// Copy copies batches with the same columns, end to end, into a new one.
func Copy(budget *offheap.Budget, pool *parallel.Pool, parts ...*Batch) (*Batch, error) {
	rows := 0
	for _, part := range parts {
		rows += part.Len
	}
	columns := Transpose(parts, len(parts[0].Columns))
	return Build(budget, pool, rows, len(columns), func(arena *offheap.Arena, c int) (*Column, error) {
		return Concat(arena, columns[c]...)
	})
}

// ReleaseAll releases each of the batches.
func ReleaseAll(batches []*Batch) {
	for _, b := range batches {
		b.Release()
	}
}
