package parquetio

import (
	"lakeio/native/internal/columnar"
	"lakeio/native/internal/offheap"
)

// stripe is the rows of one page of every leaf.
type stripe struct {
	columns     []*columnar.Column
	rows, bytes int
	arena       *offheap.Arena // nil if the columns are the caller's
}

func (s *stripe) release() {
	if s.arena != nil {
		s.arena.Release()
		s.arena = nil
	}
}

// sliceStripe borrows n rows of a batch.
func sliceStripe(b *columnar.Batch, from, n int) stripe {
	s := stripe{columns: make([]*columnar.Column, len(b.Columns)), rows: n, bytes: b.Size(from, from+n)}
	for i, c := range b.Columns {
		s.columns[i] = c.Slice(from, from+n)
	}
	return s
}

// remainder holds copies of rows that do not yet fill a stripe.
type remainder struct {
	budget      *offheap.Budget
	parts       []stripe
	rows, bytes int
}

// add copies rows. Small parts are merged like the digits of a binary counter, so that batches of
// one row cost neither a block for each value nor a copy of all that came before.
func (r *remainder) add(s stripe) error {
	const smallRows = 256
	first, rows := len(r.parts), s.rows
	for first > 0 && r.parts[first-1].rows <= min(rows, smallRows) {
		first--
		rows += r.parts[first].rows
	}
	merged, err := r.merge(first, s)
	if err == nil {
		r.parts = append(r.parts, merged)
		r.rows, r.bytes = r.rows+merged.rows, r.bytes+merged.bytes
	}
	return err
}

// complete returns the held rows and then those of last, and leaves the remainder empty.
func (r *remainder) complete(last stripe) (stripe, error) {
	switch {
	case r.rows == 0:
		return last, nil
	case last.rows == 0 && len(r.parts) == 1:
		only := r.parts[0]
		r.parts, r.rows, r.bytes = nil, 0, 0
		return only, nil
	default:
		return r.merge(0, last)
	}
}

// merge takes out the parts from first on, and copies them and then last into one stripe.
func (r *remainder) merge(first int, last stripe) (stripe, error) {
	parts := r.parts[first:]
	if last.rows > 0 {
		parts = append(parts, last)
	}
	out := stripe{columns: make([]*columnar.Column, len(parts[0].columns)), arena: r.budget.NewArena()}
	columns := make([]*columnar.Column, len(parts))
	for c := range out.columns {
		for i, part := range parts {
			columns[i] = part.columns[c]
		}
		var err error
		if out.columns[c], err = columnar.Concat(out.arena, columns...); err != nil {
			out.release()
			return stripe{}, err
		}
	}
	for _, part := range parts {
		out.rows, out.bytes = out.rows+part.rows, out.bytes+part.bytes
	}
	r.truncate(first)
	return out, nil
}

// truncate frees the parts from first on.
func (r *remainder) truncate(first int) {
	for _, part := range r.parts[first:] {
		r.rows, r.bytes = r.rows-part.rows, r.bytes-part.bytes
		part.release()
	}
	clear(r.parts[first:cap(r.parts)])
	r.parts = r.parts[:first]
}
