// Package parquetio moves columns to and from Parquet files, a page at a time.
//
// Writing: rows are cut into stripes of up to PageRows rows, and each stripe becomes one page in
// every leaf column, so pages are aligned across columns (writer.go, chunk.go).
//
// Reading: statistics select ranges of rows (selection.go), their bytes are fetched (fetch.go),
// each leaf column decodes on its own (leaf.go), and the leaves are joined into batches
// (stream.go). Decoders are incremental, and trust no length or count that the file gives.
//
// In a file of ours every byte that a reader uses is under a checksum: the footer's covers those of
// the page headers and the indexes, and a header holds that of its page (checksum.go).
package parquetio

import (
	"errors"
	"math"

	"lakeio/native/internal/errs"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/parallel"
)

// PageRows is the most rows in a page that we write, and the default size of a batch.
const PageRows = 8192

// Limits on what is read. The writer keeps to them too.
const (
	MaxFooterBytes = 256 << 20
	MaxPageBytes   = 1 << 30   // of one page, compressed or not
	MaxRowBytes    = 512 << 20 // of one row, in memory
	MaxRowValues   = 1 << 24   // list or map entries in one leaf column of one row

	maxHeaderBytes    = 16 << 20 // of a page header, which may hold two whole values as statistics
	maxGroupPathBytes = 4096     // of the dotted name of a nested field
	maxThriftDepth    = 16
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	trailerBytes   = 8 // the footer's length and the magic
	createdBy      = "lakeio version 0.5.0"

	// batchBytes bounds a batch that is read and a stripe that is written, where rows are wide.
	batchBytes = 16 << 20
)

var errEncrypted = errs.New(errs.InvalidInput,
	"it is encrypted (Parquet modular encryption), which is not supported; decrypt it with the tool that wrote it")

func corrupt(format string, args ...any) error { return errs.New(errs.Corrupt, format, args...) }

func isCorrupt(err error) bool { return errors.Is(err, errs.Corrupt) }

// withDefaults stands in for a budget or a pool that was left out.
func withDefaults(budget *offheap.Budget, pool *parallel.Pool) (*offheap.Budget, *parallel.Pool) {
	if budget == nil {
		budget = offheap.NewBudget(math.MaxInt64)
	}
	if pool == nil {
		pool = parallel.NewPool(1)
	}
	return budget, pool
}

// span is a half-open range of bytes or of rows.
type span struct{ from, to int64 }

func (s span) size() int64 { return s.to - s.from }

func (s span) contains(other span) bool {
	return s.from <= other.from && other.from <= other.to && other.to <= s.to
}

// appendSpan adds a span to an ordered list, joining it to the last one if they touch.
func appendSpan(spans []span, s span) []span {
	if last := len(spans) - 1; last >= 0 && spans[last].to >= s.from {
		spans[last].to = s.to
		return spans
	}
	return append(spans, s)
}
