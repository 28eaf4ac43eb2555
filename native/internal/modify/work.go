// Package modify makes the files that delete or update the rows of a filter, and keeps them up to
// date while other commits come first.
package modify

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/columnar"
	"lakeio/native/internal/datafile"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/read"
	"lakeio/native/internal/schema"
	"lakeio/native/internal/write"
)

// Work is one delete or update.
type Work struct {
	// Runs to add and Rewrites to make, on the snapshot that the work last saw.
	Runs     [][]catalog.File
	Rewrites []catalog.CompactionGroup

	output  *datafile.Output
	query   read.Query
	version catalog.DefinitionVersion
	buckets int

	// An update sets the columns at these positions to the one row of values. It is nil in a delete.
	positions []int
	values    *columnar.Batch

	done map[string]*replacement // in a keyless table, by the path of the file
}

// New prepares to update the query's rows to a record of one row, or to delete them if it is nil.
// The query has all columns.
func New(output *datafile.Output, query read.Query, version catalog.DefinitionVersion, buckets int, values arrow.RecordBatch) (*Work, error) {
	w := &Work{output: output, query: query, version: version, buckets: buckets, done: map[string]*replacement{}}
	if values == nil {
		return w, nil
	}
	t := query.Table
	for _, f := range values.Schema().Fields() {
		at, err := schema.Find(t.Fields, f.Name)
		if err != nil {
			return nil, err
		}
		if slices.Contains(t.Key, t.Fields[at].ID) {
			return nil, errs.New(errs.InvalidInput, "column %q is in the primary key, which an update cannot change; delete the row and write it again", f.Name)
		}
		w.positions = append(w.positions, at)
	}
	arena := output.Budget.NewArena()
	var err error
	if w.values, err = columnar.FromArrow(arena, values, schema.At(t.Fields, w.positions)); err != nil {
		arena.Release()
		return nil, err
	}
	return w, nil
}

// Start does the work on the files of a snapshot.
func (w *Work) Start(ctx context.Context, files []catalog.File) error {
	if !w.query.Table.Keyed() {
		return w.rewriteFiles(ctx, files)
	}
	return w.appendRuns(ctx, func(out *write.Writer) error {
		q := w.matching()
		return columnar.Each(w.inSteps(q.Scan(ctx, q.Plan(files))), func(b *columnar.Batch) error { return w.change(ctx, out, b) })
	})
}

// Redo brings the work up to a later snapshot. In a keyed table, touched has the files that each
// commit since then added, and those that it removed; compactions need not be among them.
func (w *Work) Redo(ctx context.Context, files []catalog.File, touched [][]catalog.File) error {
	if !w.query.Table.Keyed() {
		return w.rewriteFiles(ctx, files)
	}
	return w.appendRuns(ctx, func(out *write.Writer) error { return w.redoKeys(ctx, out, files, touched) })
}

func (w *Work) write(ctx context.Context, fill func(*write.Writer) error) ([][]catalog.File, error) {
	out := write.New(w.output, w.query.Table, w.version, w.buckets)
	defer out.Close()
	if err := fill(out); err != nil {
		return nil, err
	}
	return out.Finish(ctx)
}

func (w *Work) appendRuns(ctx context.Context, fill func(*write.Writer) error) error {
	runs, err := w.write(ctx, fill)
	w.Runs = append(w.Runs, runs...)
	return err
}

// inSteps cuts batches so that an update's values, however large, add only a few megabytes to each.
func (w *Work) inSteps(rows columnar.Stream) columnar.Stream {
	if w.values == nil {
		return rows
	}
	return columnar.AtMost(rows, 1+(4<<20)/w.values.Size(0, 1))
}

// updated returns a batch of all columns with the update's values in the rows whose mask is 1, or
// in all if it is nil. It shares b's arena, and has no reference of its own.
func (w *Work) updated(b *columnar.Batch, mask []byte) (*columnar.Batch, error) {
	picks := make([]columnar.Pick, b.Len)
	for row, matches := range mask {
		if matches == 0 {
			picks[row] = columnar.Pick{Source: 1, Row: uint32(row)}
		}
	}
	out := &columnar.Batch{Len: b.Len, Columns: slices.Clone(b.Columns), Arena: b.Arena}
	for i, position := range w.positions {
		var err error
		if out.Columns[position], err = columnar.Gather(b.Arena, []*columnar.Column{w.values.Columns[i], b.Columns[position]}, picks); err != nil {
			return nil, err
		}
	}
	return out, nil
}

// Unused lists the files that were made for files that have gone since.
func (w *Work) Unused() []string {
	var paths []string
	for _, r := range w.done {
		if !r.live && r.changed {
			paths = append(paths, datafile.Paths(append(slices.Concat(r.moved...), r.files...))...)
		}
	}
	return paths
}

// Close frees the work's memory.
func (w *Work) Close() {
	if w.values != nil {
		w.values.Release()
	}
}
