package changes

import (
	"bytes"
	"errors"
	"io"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/keys"
	"lakeio/native/internal/merge"
	"lakeio/native/internal/read"
	"lakeio/native/internal/schema"
)

// diff joins the rows before and after a commit, both in key order.
type diff struct {
	query         *read.Query
	before, after side

	picks   []columnar.Pick
	changes []merge.Change
	was, is []byte
}

type side struct {
	rows  columnar.Stream
	ended bool
	batch *columnar.Batch
	keys  *columnar.Column
	next  int
}

func newDiff(q *read.Query, before, after columnar.Stream) *diff {
	return &diff{query: q, before: side{rows: before}, after: side{rows: after}}
}

func (s *side) left() bool { return s.batch != nil && s.next < s.batch.Len }

func (s *side) release() {
	if s.batch != nil {
		s.batch.Release()
		s.batch = nil
	}
}

func (s *side) refill(key []int) error {
	if s.left() || s.ended {
		return nil
	}
	s.release()
	b, err := s.rows.Next()
	if s.ended = errors.Is(err, io.EOF); s.ended {
		return nil
	}
	if err != nil {
		return err
	}
	s.batch, s.next = b, 0
	s.keys, err = keys.Encode(b.Arena, schema.At(b.Columns, key))
	return err
}

func (d *diff) Next() (*columnar.Batch, error) {
	t := d.query.Table
	key := schema.Positions(t.Fields, t.Key)
	for d.picks, d.changes = d.picks[:0], d.changes[:0]; len(d.picks) == 0; d.join() {
		if err := d.before.refill(key); err != nil {
			return nil, err
		}
		if err := d.after.refill(key); err != nil {
			return nil, err
		}
		if d.before.ended && d.after.ended {
			return nil, io.EOF
		}
	}
	sources := []*columnar.Batch{d.before.batch, d.after.batch}
	for i, b := range sources {
		if b == nil {
			sources[i] = sources[1-i] // nothing is picked from it
		}
	}
	rows, err := columnar.GatherBatch(d.query.Budget, d.query.Pool, columnar.Transpose(sources, len(t.Fields)), d.picks)
	if err != nil {
		return nil, err
	}
	return labelled(rows, d.changes), nil
}

// join advances until a side needs another batch.
func (d *diff) join() {
	before, after := &d.before, &d.after
	emit := func(change merge.Change, source uint32, s *side) {
		d.picks, d.changes = append(d.picks, columnar.Pick{Source: source, Row: uint32(s.next)}), append(d.changes, change)
	}
	for (before.left() || before.ended) && (after.left() || after.ended) && (before.left() || after.left()) {
		var order int
		switch {
		case after.ended:
			order = -1
		case before.ended:
			order = +1
		default:
			order = bytes.Compare(before.keys.Value(before.next), after.keys.Value(after.next))
		}
		switch {
		case order < 0:
			emit(merge.Delete, 0, before)
			before.next++
		case order > 0:
			emit(merge.Insert, 1, after)
			after.next++
		default:
			d.was, d.is = appendRow(d.was[:0], before.batch.Columns, before.next), appendRow(d.is[:0], after.batch.Columns, after.next)
			if !bytes.Equal(d.was, d.is) {
				emit(merge.UpdateBefore, 0, before)
				emit(merge.UpdateAfter, 1, after)
			}
			before.next++
			after.next++
		}
	}
}

func (d *diff) Close() {
	for _, s := range []*side{&d.before, &d.after} {
		s.release()
		s.rows.Close()
	}
}
