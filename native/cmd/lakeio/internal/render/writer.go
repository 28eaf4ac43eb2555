package render

import (
	"io"
	"runtime"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"lakeio/native/internal/errs"
)

// Writer prints records of one schema. It holds the text of a bounded number of rows, and no
// reference to a record.
type Writer struct {
	out    io.Writer
	format Format
	schema *arrow.Schema
	table  *table // only in the format Table

	begun   bool
	rows    int64
	buffers [][]byte // one for each thread
}

// NewWriter starts the output. A table is fitted to so many columns of a terminal, unless that is 0.
func NewWriter(out io.Writer, format Format, schema *arrow.Schema, width int) *Writer {
	w := &Writer{out: out, format: format, schema: schema, buffers: make([][]byte, runtime.GOMAXPROCS(0))}
	if format == Table {
		w.table = newTable(out, schema, width)
	}
	return w
}

// Threads format pieces of so many cells side by side.
const cellsPerPiece = 16 << 10

// Write prints the rows of a record. A table may hold some back until Flush.
func (w *Writer) Write(record arrow.RecordBatch) error {
	if w.table != nil {
		return w.table.write(record)
	}
	if err := w.begin(); err != nil {
		return err
	}
	line := w.line(record)
	rows, step := int(record.NumRows()), max(cellsPerPiece/max(int(record.NumCols()), 1), 1)
	for next := 0; next < rows; {
		var threads errgroup.Group
		pieces := 0
		for ; pieces < len(w.buffers) && next < rows; pieces++ {
			buffer, from, to := &w.buffers[pieces], next, min(next+step, rows)
			threads.Go(func() (err error) {
				defer errs.Recover(&err)
				text := (*buffer)[:0]
				for row := from; row < to; row++ {
					text = line(text, row)
				}
				*buffer = text
				return nil
			})
			next = to
		}
		if err := threads.Wait(); err != nil {
			return err
		}
		for _, text := range w.buffers[:pieces] {
			if err := Send(w.out, text); err != nil {
				return err
			}
		}
	}
	w.rows += int64(rows)
	return nil
}

// line returns the cell that spells a whole row, with what separates it from its neighbours.
func (w *Writer) line(record arrow.RecordBatch) cell {
	if w.format == CSV {
		return csvLine(record.Columns())
	}
	object := jsonObject(w.schema.Fields(), record.Columns())
	if w.format == JSONLines {
		return func(dst []byte, row int) []byte { return append(object(dst, row), '\n') }
	}
	follows := w.rows > 0
	return func(dst []byte, row int) []byte {
		if follows || row > 0 {
			dst = append(dst, ',')
		}
		return object(append(dst, '\n'), row)
	}
}

func (w *Writer) begin() error {
	if w.begun {
		return nil
	}
	w.begun = true
	switch w.format {
	case CSV:
		return Send(w.out, csvHeader(w.schema))
	case JSON:
		return Send(w.out, []byte("["))
	default:
		return nil
	}
}

// Flush returns when every row so far has been written out.
func (w *Writer) Flush() error {
	if w.table != nil {
		return w.table.flush()
	}
	return w.begin()
}

// Close ends the output. After a failure leave it out, so that JSON which lacks rows does not parse.
func (w *Writer) Close() error {
	if w.table != nil {
		return w.table.close()
	}
	switch err := w.begin(); {
	case err != nil || w.format != JSON:
		return err
	case w.rows == 0:
		return Send(w.out, []byte("]\n"))
	default:
		return Send(w.out, []byte("\n]\n"))
	}
}
