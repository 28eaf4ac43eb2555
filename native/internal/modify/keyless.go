package modify

import (
	"context"
	"slices"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/columnar"
	"lakeio/native/internal/datafile"
	"lakeio/native/internal/read"
	"lakeio/native/internal/write"
)

// A replacement is what becomes of one file of a keyless table.
type replacement struct {
	changed bool
	files   []catalog.File   // they take its place, which keeps the order of its rows
	moved   [][]catalog.File // the rows that an update sends to other partitions or buckets
	live    bool             // the file is in the snapshot that the work last saw
}

// rewriteFiles replaces each file that has a matching row, unless an earlier call has done so.
func (w *Work) rewriteFiles(ctx context.Context, files []catalog.File) error {
	for _, r := range w.done {
		r.live = false
	}
	var fresh []read.Split
	for _, split := range w.query.Plan(files) {
		for i, f := range split.Files {
			if w.done[f.Path] == nil {
				w.done[f.Path], fresh = &replacement{}, append(fresh, read.Split{Files: split.Files[i : i+1]})
			}
			w.done[f.Path].live = true
		}
	}
	if err := w.query.EachSplit(ctx, fresh, func(ctx context.Context, i int, memory int64) error {
		return w.replace(ctx, fresh[i], w.done[fresh[i].Files[0].Path], memory)
	}); err != nil {
		return err
	}

	w.Runs, w.Rewrites = nil, nil
	for _, bucket := range datafile.Buckets(files) {
		for _, run := range datafile.Runs(bucket) {
			group, changed := catalog.CompactionGroup{Inputs: run}, false
			for _, f := range run {
				if r := w.done[f.Path]; r != nil && r.changed {
					group.Outputs, w.Runs, changed = append(group.Outputs, r.files...), append(w.Runs, r.moved...), true
				} else {
					group.Outputs = append(group.Outputs, f)
				}
			}
			if changed {
				w.Rewrites = append(w.Rewrites, group)
			}
		}
	}
	return nil
}

func (w *Work) replace(ctx context.Context, file read.Split, r *replacement, memory int64) (err error) {
	probe := w.query
	probe.Columns = nil
	if err := columnar.Each(columnar.Range(probe.InOrder(ctx, []read.Split{file}, memory), 0, 1), func(*columnar.Batch) error {
		r.changed = true
		return nil
	}); err != nil || !r.changed {
		return err
	}
	t := w.query.Table
	moves := slices.ContainsFunc(w.positions, func(at int) bool { return t.Routes(t.Fields[at].ID) })
	target := file.Files[0]
	target.DefinitionVersion = w.version
	all := read.Everything(w.query.Folder, t, w.query.Goal)
	r.moved, err = w.write(ctx, func(elsewhere *write.Writer) (err error) {
		rows := columnar.Map(w.inSteps(all.InOrder(ctx, []read.Split{file}, memory)), func(b *columnar.Batch) (*columnar.Batch, error) {
			return w.remaining(ctx, b, moves, elsewhere)
		})
		r.files, err = w.output.WriteRun(datafile.LayoutOf(t), target, rows)
		return err
	})
	return err
}

// remaining returns the rows that stay in a batch's place. If moves is set, those that are updated
// go elsewhere.
func (w *Work) remaining(ctx context.Context, b *columnar.Batch, moves bool, elsewhere *write.Writer) (*columnar.Batch, error) {
	budget, pool := w.output.Budget, w.output.Pool
	mask := b.Arena.Bytes(b.Len)
	if w.query.Filter == nil {
		columnar.Fill(mask, 1)
	} else {
		w.query.Filter.Match(func(index int) *columnar.Column { return b.Columns[index] }, b.Len, mask)
	}
	if w.values != nil {
		rows, err := w.updated(b, mask)
		if err != nil {
			return nil, err
		}
		if !moves {
			return rows.Slice(0, rows.Len), nil
		}
		leaving, err := columnar.Filter(budget, pool, rows, len(rows.Columns), mask)
		if leaving != nil {
			err = columnar.Each(columnar.Of(leaving), func(b *columnar.Batch) error { return elsewhere.Add(ctx, b, nil) })
		}
		if err != nil {
			return nil, err
		}
	}
	for row := range mask {
		mask[row] ^= 1
	}
	return columnar.Filter(budget, pool, b, len(b.Columns), mask)
}
