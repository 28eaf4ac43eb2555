package read

// A large split is cut into ranges with no look at its files. A range of keys is bounded by the keys
// at evenly spaced rows of the longest run, which each reader looks up. Files never change, so the
// readers of neighbouring ranges find the same bound, whatever their release.

import (
	"bytes"
	"context"
	"slices"
	"sort"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/columnar"
	"lakeio/native/internal/datafile"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/parallel"
	"lakeio/native/internal/parquetio"
	"lakeio/native/internal/schema"
)

// Each range repeats the list of files, so there cannot be very many.
const maxCuts = 1024

// Cut is one of several equal ranges, counted from 0.
type Cut struct {
	Index int64 `json:"index"`
	Of    int64 `json:"of"`
}

func (c Cut) of(n int64) (from, to int64) { return n * c.Index / c.Of, n * (c.Index + 1) / c.Of }

// CutTo returns ranges, in order, that are no larger than the given size, unless that is 0.
func (s Split) CutTo(size int64) []Split {
	rows, bytes := datafile.Size(s.Files)
	if size == 0 || bytes <= size || !s.Merge && len(s.Files) > 1 {
		return []Split{s}
	}
	ranges := make([]Split, max(1, min((bytes-1)/size+1, rows, maxCuts)))
	for i := range ranges {
		ranges[i] = s
		ranges[i].Cut = &Cut{Index: int64(i), Of: int64(len(ranges))}
	}
	return ranges
}

// Size totals the split's files, or its share of them.
func (s Split) Size() (rows, bytes int64) {
	if rows, bytes = datafile.Size(s.Files); s.Cut == nil {
		return rows, bytes
	}
	from, to := s.Cut.of(rows)
	return to - from, bytes / s.Cut.Of
}

func (s Split) rowRange() *parquetio.RowRange {
	if s.Cut == nil {
		return nil
	}
	from, to := s.Cut.of(s.Files[0].Rows)
	return &parquetio.RowRange{From: from, To: to}
}

// keyRange is a Condition that selects the encoded keys in [from, to). A nil end is open.
type keyRange struct {
	keyColumns
	from, to []byte
}

func (q *Query) keyRange(ctx context.Context, s Split) (*keyRange, error) {
	var longest []catalog.File
	var rows int64
	for _, run := range datafile.Runs(s.Files) {
		if n, _ := datafile.Size(run); n > rows {
			longest, rows = run, n
		}
	}
	r := &keyRange{keyColumns: keyColumnsOf(q.Budget, q.Table)}
	from, to := s.Cut.of(rows)
	return r, parallel.Each(2, 2, func(end int) (err error) {
		switch {
		case end == 0 && s.Cut.Index > 0:
			r.from, err = q.keyAt(ctx, longest, from)
		case end == 1 && s.Cut.Index < s.Cut.Of-1:
			r.to, err = q.keyAt(ctx, longest, to)
		}
		return err
	})
}

// keyAt returns the encoded key of one row of a run. It is never nil.
func (q *Query) keyAt(ctx context.Context, run []catalog.File, row int64) (key []byte, err error) {
	for len(run) > 1 && row >= run[0].Rows {
		run, row = run[1:], row-run[0].Rows
	}
	k := keyColumnsOf(q.Budget, q.Table)
	rows := q.Read(ctx, run[:1], datafile.Projection{
		Fields: schema.At(q.Table.Stored, k.positions), Rows: &parquetio.RowRange{From: row, To: row + 1},
	})
	err = columnar.Each(rows, func(b *columnar.Batch) error {
		column := func(index int) *columnar.Column { return b.Columns[slices.Index(k.positions, index)] }
		key = append([]byte{}, k.encode(b.Arena, column, 0, 1).Value(0)...)
		return nil
	})
	if err == nil && key == nil {
		err = errs.New(errs.Corrupt, "%s has fewer rows than the catalog says; restore it from a backup", q.Store.Location(q.Path(run[0].Path)))
	}
	return key, err
}

func (r *keyRange) overlapping(files []catalog.File) []catalog.File {
	return slices.DeleteFunc(slices.Clone(files), func(f catalog.File) bool {
		return bytes.Compare(f.MaxKey, r.from) < 0 || r.isPast(f.MinKey)
	})
}

func (r *keyRange) isPast(key []byte) bool { return r.to != nil && bytes.Compare(key, r.to) >= 0 }

// Match implements Condition, for rows in key order.
func (r *keyRange) Match(column func(index int) *columnar.Column, rows int, out []byte) {
	arena := r.budget.NewArena()
	defer arena.Release()
	key := func(row int) []byte { return r.encode(arena, column, row, row+1).Value(0) }
	from := sort.Search(rows, func(row int) bool { return r.from == nil || bytes.Compare(key(row), r.from) >= 0 })
	to := sort.Search(rows, func(row int) bool { return r.to != nil && r.isPast(key(row)) })
	clear(out)
	columnar.Fill(out[from:max(from, to)], 1)
}

// MayMatch implements Condition.
func (r *keyRange) MayMatch(stats func(index int) columnar.Stats) bool {
	return r.mayHold(stats, func(lower []byte) ([]byte, bool) {
		if bytes.Compare(lower, r.from) < 0 {
			lower = r.from
		}
		return lower, !r.isPast(lower)
	})
}
