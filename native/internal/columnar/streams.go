package columnar

import (
	"errors"
	"io"
)

// Each passes every batch of the stream to visit, which only borrows it, and closes the stream.
func Each(s Stream, visit func(*Batch) error) error {
	defer s.Close()
	for {
		b, err := s.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := borrow(b, visit); err != nil {
			return err
		}
	}
}

func borrow(b *Batch, use func(*Batch) error) error {
	defer b.Release()
	return use(b)
}

// Map streams what change makes of each batch. change only borrows its argument, and returns a
// batch with a reference of its own, or nil to pass over it, or io.EOF to end the stream.
func Map(s Stream, change func(*Batch) (*Batch, error)) Stream { return &mapped{s, change} }

type mapped struct {
	Stream
	change func(*Batch) (*Batch, error)
}

func (m *mapped) Next() (out *Batch, err error) {
	for out == nil && err == nil {
		var in *Batch
		if in, err = m.Stream.Next(); err == nil {
			err = borrow(in, func(b *Batch) (err error) {
				out, err = m.change(b)
				return err
			})
		}
	}
	return out, err
}

// Range streams at most limit rows, after the first skip. A negative limit is none.
func Range(s Stream, skip, limit int64) Stream {
	if skip == 0 && limit < 0 {
		return s
	}
	return &ranged{s, skip, limit}
}

type ranged struct {
	Stream
	skip, limit int64
}

func (r *ranged) Next() (*Batch, error) {
	for r.limit != 0 {
		b, err := r.Stream.Next()
		if err != nil {
			return nil, err
		}
		from, to := min(r.skip, int64(b.Len)), int64(b.Len)
		if r.skip -= from; r.limit > 0 {
			to = from + min(to-from, r.limit)
			r.limit -= to - from
		}
		if from < to {
			defer b.Release()
			return b.Slice(int(from), int(to)), nil
		}
		b.Release()
	}
	return nil, io.EOF
}

// Opener starts a stream when it is needed.
type Opener func() (Stream, error)

// Chain streams one stream after another, each opened when the one before has ended.
func Chain(openers ...Opener) Stream {
	return Generate(func() (Stream, error) {
		if len(openers) == 0 {
			return nil, io.EOF
		}
		open := openers[0]
		openers = openers[1:]
		return open()
	}, func() {})
}

// Generate streams the streams that next returns, until it gives io.EOF. done runs on Close.
func Generate(next Opener, done func()) Stream { return &generated{next: next, done: done} }

type generated struct {
	next    Opener
	done    func()
	current Stream
}

func (g *generated) Next() (*Batch, error) {
	for {
		if g.current == nil {
			opened, err := g.next()
			if err != nil {
				return nil, err
			}
			g.current = opened
		}
		b, err := g.current.Next()
		if !errors.Is(err, io.EOF) {
			return b, err
		}
		g.current.Close()
		g.current = nil
	}
}

func (g *generated) Close() {
	if g.current != nil {
		g.current.Close()
		g.current = nil
	}
	if g.done != nil {
		g.done()
		g.done = nil
	}
}

// Finally runs done after the stream is closed.
func Finally(s Stream, done func()) Stream {
	return &generated{next: func() (Stream, error) { return nil, io.EOF }, done: done, current: s}
}

// Of streams the batches, which it takes over.
func Of(batches ...*Batch) Stream { return &listed{batches} }

type listed struct{ batches []*Batch }

func (l *listed) Next() (*Batch, error) {
	if len(l.batches) == 0 {
		return nil, io.EOF
	}
	b := l.batches[0]
	l.batches = l.batches[1:]
	return b, nil
}

func (l *listed) Close() {
	ReleaseAll(l.batches)
	l.batches = nil
}

// AtMost streams the same rows in batches of at most n.
func AtMost(s Stream, n int) Stream {
	return Generate(func() (Stream, error) {
		b, err := s.Next()
		if err != nil {
			return nil, err
		}
		defer b.Release()
		var parts []*Batch
		for from := 0; from < b.Len; from += n {
			parts = append(parts, b.Slice(from, min(from+n, b.Len)))
		}
		return Of(parts...), nil
	}, s.Close)
}
