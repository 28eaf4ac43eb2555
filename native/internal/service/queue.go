package service

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"
)

// Twice the need is worth this much waiting.
const headStart = 10 * time.Second

// queue holds the tasks of one lane that wait for a worker.
type queue struct {
	mu      sync.Mutex
	waiting []place
	// filled holds a token whenever a task may be waiting.
	filled chan struct{}
}

type place struct {
	task *task
	rank time.Time
}

func newQueue() *queue { return &queue{filled: make(chan struct{}, 1)} }

// push adds tasks together, so that the neediest of them is the first to be taken.
func (q *queue) push(now time.Time, tasks []*task) {
	if len(tasks) == 0 {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, t := range tasks {
		lead := time.Duration(math.Log2(float64(max(t.verdict.Need, 1))) * float64(headStart))
		q.waiting = append(q.waiting, place{t, now.Add(-lead)})
	}
	slices.SortStableFunc(q.waiting, func(a, b place) int { return a.rank.Compare(b.rank) })
	signal(q.filled)
}

// pop returns nil if no task is waiting.
func (q *queue) pop() *task {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting) == 0 {
		return nil
	}
	first := q.waiting[0].task
	if q.waiting = q.waiting[1:]; len(q.waiting) > 0 {
		signal(q.filled)
	}
	return first
}

// await returns nil only when ctx has ended.
func (q *queue) await(ctx context.Context) *task {
	for ctx.Err() == nil {
		if t := q.pop(); t != nil {
			return t
		}
		select {
		case <-q.filled:
		case <-ctx.Done():
		}
	}
	return nil
}

func (q *queue) length() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.waiting)
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
