package parquetio

import (
	"cmp"
	"context"
	"math/bits"
	"slices"
	"sync"

	"lakeio/native/internal/parallel"
	"lakeio/native/internal/store"
)

const (
	defaultPrefetchBytes = 128 << 20
	maxFetchesAhead      = 32

	// A row group of up to wholeGroupBytes is fetched at once. A larger one is read in windows of
	// each chunk, which are within these bounds and together about as large. A request costs CPU,
	// so while memory is plentiful they grow up to roomyWindowBytes.
	wholeGroupBytes  = 16 << 20
	minWindowBytes   = 256 << 10
	maxWindowBytes   = 4 << 20
	roomyWindowBytes = 8 << 20

	// A gap up to this size between two ranges costs less than another request.
	maxGapBytes = 256 << 10
)

// fetch is one request for a range of a remote file.
type fetch struct {
	span
	group int     // its place among the row groups that the stream reads
	due   float64 // how far through the group it is first needed, from 0 to 1
	whole bool    // the group is not read in windows

	// Under fetcher.mu:
	users  int  // the sources that have not passed it
	ahead  bool // it was started before it was needed, and has not been used yet
	task   *parallel.Task
	cancel context.CancelFunc

	data buffer // belongs to the task until that ends
}

// fetcher runs a stream's requests ahead of its decoding.
type fetcher struct {
	ctx   context.Context
	file  *File
	limit int64

	mu         sync.Mutex
	queue      []*fetch // in the order of need, from the first that may not have been started
	aheadBytes int64
	aheadCount int
}

// plan queues the requests for a row group, given the ranges that each of its sources will read.
func (p *fetcher) plan(group int, sources []source, ranges [][]span) {
	type window struct {
		span
		source int
		due    float64
	}
	sizes, total := make([]int64, len(ranges)), int64(0)
	for i, spans := range ranges {
		for _, s := range spans {
			sizes[i] += s.size()
		}
		total += sizes[i]
	}
	whole, width := total <= wholeGroupBytes, int64(2*wholeGroupBytes)
	if !whole {
		width = p.windowBytes(int64(len(ranges)))
	}
	var windows []window
	for i, spans := range ranges {
		before := int64(0)
		for _, s := range spans {
			for from := s.from; from < s.to; {
				w := window{span: span{from, s.to}, source: i}
				if !whole {
					// Stores keep and verify objects in blocks, which such a cut does not split.
					w.to = min(s.to, from-from%width+width)
					w.due = float64(before) / float64(sizes[i])
				}
				from = w.to
				windows = append(windows, w)
				before += w.size()
			}
		}
	}

	slices.SortStableFunc(windows, func(a, b window) int { return cmp.Compare(a.from, b.from) })
	var fetches []*fetch
	var last *fetch
	spare := int64(wholeGroupBytes) // of gaps that may still be fetched
	for _, w := range windows {
		if last == nil || w.from-last.to > min(maxGapBytes, spare) || w.to-last.from > width {
			last = &fetch{span: w.span, group: group, due: w.due, whole: whole}
			fetches = append(fetches, last)
		}
		spare -= max(0, w.from-last.to)
		last.to, last.due = max(last.to, w.to), min(last.due, w.due)
		if s := &sources[w.source]; len(s.fetches) == 0 || s.fetches[len(s.fetches)-1] != last {
			s.fetches = append(s.fetches, last)
			last.users++
		}
	}
	slices.SortStableFunc(fetches, func(a, b *fetch) int { return cmp.Compare(a.due, b.due) })
	p.queue = append(p.queue, fetches...)
}

// windowBytes returns a power of two.
func (p *fetcher) windowBytes(sources int64) int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	spare := min(p.limit/2, (p.file.budget.Free()+p.aheadBytes)/6)
	width := max(minWindowBytes, min(wholeGroupBytes/sources, maxWindowBytes), min(spare/sources, roomyWindowBytes))
	return 1 << (bits.Len64(uint64(width)) - 1)
}

// advance starts the requests that the current row group needs now, and as many more as the limits
// allow. It reports whether the queue has run out.
func (p *fetcher) advance(current int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for ; len(p.queue) > 0; p.queue = p.queue[1:] {
		f := p.queue[0]
		if f.task != nil || f.users == 0 {
			continue
		}
		if f.group > current || f.due > 0 {
			// Taking only a share of what is free leaves some for the other streams of a merge.
			free := p.file.budget.Free()
			room := min(p.limit, free/4+p.aheadBytes/4) - p.aheadBytes
			next := p.aheadCount == 0 || f.whole && f.group == current+1
			if free < 0 || !next && (f.size() > room || p.aheadCount >= maxFetchesAhead) {
				return false
			}
			p.setAhead(f, true)
		}
		p.start(f)
	}
	return true
}

func (p *fetcher) setAhead(f *fetch, ahead bool) {
	switch {
	case ahead:
		p.aheadBytes += f.size()
		p.aheadCount++
	case f.ahead:
		p.aheadBytes -= f.size()
		p.aheadCount--
	}
	f.ahead = ahead
}

func (p *fetcher) start(f *fetch) {
	f.data = newBuffer(p.file.budget, int(f.size()))
	ctx, cancel := context.WithCancel(p.ctx)
	f.cancel = cancel
	if f.ahead && !f.whole {
		ctx = store.Unhurried(ctx)
	}
	f.task = parallel.Go(func() error { return p.file.readAt(ctx, f.data.bytes, f.from) })
}

// wait returns when a fetch that the caller is a user of has its bytes.
func (p *fetcher) wait(f *fetch) error { return p.demand(f).Wait() }

func (p *fetcher) demand(f *fetch) *parallel.Task {
	p.mu.Lock()
	defer p.mu.Unlock()
	if f.task == nil {
		p.start(f)
	}
	p.setAhead(f, false)
	return f.task
}

// leave takes a user from a fetch. The last one waits for its request to stop, and frees it.
func (p *fetcher) leave(f *fetch) {
	p.mu.Lock()
	f.users--
	free := f.users == 0 && f.task != nil
	if free {
		p.setAhead(f, false)
	}
	p.mu.Unlock()
	if free {
		f.cancel()
		<-f.task.Done()
		f.data.release()
	}
}

// source gives one reader ranges of the file, in rising order. Without fetches, as on a local file,
// it reads each range when asked, so that a page is still in the cache when it is decoded.
type source struct {
	fetcher *fetcher
	fetches []*fetch // in order, from the first that has not been passed
}

// nearby returns how many of the n bytes from offset can be had without a further request.
func (s *source) nearby(offset, n int64) int64 {
	if len(s.fetches) > 0 && s.fetches[0].contains(span{offset, offset + 1}) {
		return min(n, s.fetches[0].to-offset)
	}
	return n
}

// read returns a range as a shared view of a fetch, or else in a buffer of its own.
func (s *source) read(want span) (buffer, error) {
	if len(s.fetches) > 0 && s.fetches[0].contains(want) {
		f := s.fetches[0]
		if err := s.fetcher.wait(f); err != nil {
			return buffer{}, err
		}
		return f.data.view(f.data.bytes[want.from-f.from : want.to-f.from]), nil
	}
	out := newBuffer(s.fetcher.file.budget, int(want.size()))
	if err := s.fill(out.bytes, want.from); err != nil {
		out.release()
		return buffer{}, err
	}
	return out, nil
}

func (s *source) fill(dst []byte, offset int64) error {
	for _, f := range s.fetches {
		if len(dst) == 0 || f.from > offset {
			break
		}
		if f.to > offset {
			if err := s.fetcher.wait(f); err != nil {
				return err
			}
			n := copy(dst, f.data.bytes[offset-f.from:])
			dst, offset = dst[n:], offset+int64(n)
		}
	}
	return s.fetcher.file.readAt(s.fetcher.ctx, dst, offset)
}

// passed says that nothing before offset will be read again.
func (s *source) passed(offset int64) {
	for ; len(s.fetches) > 0 && s.fetches[0].to <= offset; s.fetches = s.fetches[1:] {
		s.fetcher.leave(s.fetches[0])
	}
}

func (s *source) close() {
	for _, f := range s.fetches {
		s.fetcher.leave(f)
	}
	s.fetches = nil
}
