// Package parallel starts every goroutine of the engine, so that each one recovers from a panic,
// and shares the cores between coarse work (buckets) and fine work (columns).
package parallel

import (
	"sync"
	"sync/atomic"

	"lakeio/native/internal/errs"
)

// Task is a function that runs in the background.
type Task struct {
	done chan struct{}
	err  error
}

// Go runs fn on a new goroutine. A panic becomes the task's error.
func Go(fn func() error) *Task {
	t := &Task{done: make(chan struct{})}
	go func() {
		defer close(t.done)
		t.err = protect(fn)
	}()
	return t
}

// Done is closed when the task has ended.
func (t *Task) Done() <-chan struct{} { return t.done }

// Wait returns the task's error once it has ended.
func (t *Task) Wait() error {
	<-t.done
	return t.err
}

func protect(fn func() error) (err error) {
	defer errs.Recover(&err)
	return fn()
}

// Pool knows how many of a lake's threads are computing.
type Pool struct {
	threads int
	busy    atomic.Int32
}

// NewPool returns a pool of the given number of threads.
func NewPool(threads int) *Pool { return &Pool{threads: max(1, threads)} }

// Threads returns the size of the pool.
func (p *Pool) Threads() int { return p.threads }

// Busy runs fn and counts the caller as one of the pool's threads meanwhile. It never waits.
func (p *Pool) Busy(fn func() error) error {
	p.busy.Add(1)
	defer p.busy.Add(-1)
	return protect(fn)
}

// For calls fn(0) to fn(n-1), on the caller and on as many threads as are idle. It starts nothing
// new after an error, and returns the first one when all calls have ended.
func (p *Pool) For(n int, fn func(i int) error) error {
	helpers := min(n-1, p.threads-max(1, int(p.busy.Load())))
	return run(n, helpers, fn, p.Busy)
}

// ForRows is For over a batch of the given number of rows. For a small one, waking a thread would
// cost more than it saves.
func (p *Pool) ForRows(rows, n int, fn func(i int) error) error {
	if rows < 2048 {
		return Each(n, 1, fn)
	}
	return p.For(n, fn)
}

// Each is For with a fixed number of workers. It is for work that mostly waits, and for coarse
// work that calls Busy itself.
func Each(n, workers int, fn func(i int) error) error {
	return run(n, min(n, workers)-1, fn, protect)
}

func run(n, helpers int, fn func(i int) error, wrap func(func() error) error) error {
	var (
		next  atomic.Int64
		once  sync.Once
		first error
		group sync.WaitGroup
	)
	work := func() error {
		for i := next.Add(1) - 1; i < int64(n); i = next.Add(1) - 1 {
			if err := fn(int(i)); err != nil {
				return err
			}
		}
		return nil
	}
	note := func(err error) {
		if err != nil {
			next.Store(int64(n))
			once.Do(func() { first = err })
		}
	}
	for range helpers {
		group.Go(func() { note(wrap(work)) })
	}
	note(protect(work))
	group.Wait()
	return first
}
