package offheap

import (
	"sync"
	"sync/atomic"
)

// Slack is the spare capacity after every allocation. Loops use it to move short values with
// fixed-size loads and stores.
const Slack = 64

// Budget counts the memory of one lake against its limit. It never blocks or refuses, which could
// deadlock: writers spill and readers prefetch less when they find it short.
type Budget struct {
	limit   int64
	used    atomic.Int64
	planned atomic.Int64
	cache   cache
}

// NewBudget returns a budget of limit bytes.
func NewBudget(limit int64) *Budget { return &Budget{limit: limit} }

// Limit returns the size of the budget.
func (b *Budget) Limit() int64 { return b.limit }

// Free returns the bytes left. It is negative when the budget is overdrawn.
func (b *Budget) Free() int64 { return b.limit - b.used.Load() }

// Charge counts memory that no arena holds. A negative n gives it back.
func (b *Budget) Charge(n int64) {
	if used := b.used.Add(n); n > 0 {
		b.cache.giveWay(b.limit - used)
	}
}

// Plan grants as much as is wanted of the part of the budget that is for reading, which is capacity
// bytes, until release is called. What others have been granted leaves less, down to a sixteenth of
// the limit: a reader cannot wait for them, since their host may be waiting for it.
func (b *Budget) Plan(want, capacity int64) (granted int64, release func()) {
	for {
		planned := b.planned.Load()
		if granted = min(want, max(capacity-planned, b.limit/16)); b.planned.CompareAndSwap(planned, planned+granted) {
			return granted, func() { b.planned.Add(-granted) }
		}
	}
}

// NewArena returns an empty arena with one reference.
func (b *Budget) NewArena() *Arena {
	a := &Arena{budget: b}
	a.refs.Store(1)
	return a
}

// Arena owns allocations that are freed together, when its last reference is released. It is safe
// for concurrent use.
type Arena struct {
	refs atomic.Int32

	mu     sync.Mutex
	budget *Budget // nil once detached
	blocks []block
	held   []*Arena
	size   int64
}

// Bytes allocates n bytes, 64-byte aligned and not zeroed, with Slack bytes of spare capacity.
func (a *Arena) Bytes(n int) []byte {
	if n < 0 {
		panic("offheap: negative size")
	}
	b := global.allocate(n + Slack)
	size := int64(b.end - b.start)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.blocks = append(a.blocks, b)
	a.size += size
	if a.budget != nil {
		a.budget.Charge(size)
	}
	return b.region.bytes[b.start : b.start+n : b.end]
}

// Zeroed is Bytes with the n bytes cleared.
func (a *Arena) Zeroed(n int) []byte {
	b := a.Bytes(n)
	clear(b)
	return b
}

// Size returns the bytes that the arena itself has allocated.
func (a *Arena) Size() int64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.size
}

// Hold keeps other alive for as long as a is.
func (a *Arena) Hold(other *Arena) {
	other.Retain()
	a.mu.Lock()
	defer a.mu.Unlock()
	a.held = append(a.held, other)
}

// Take moves the allocations of a sibling, which nothing else is using, to a.
func (a *Arena) Take(sibling *Arena) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.blocks, a.size = append(a.blocks, sibling.blocks...), a.size+sibling.size
	sibling.blocks, sibling.size = nil, 0
}

// Detach takes the arena, and those it holds, off the budget. What the host keeps is the host's.
// It returns the bytes that it took off.
func (a *Arena) Detach() int64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.budget == nil {
		return 0
	}
	a.budget.Charge(-a.size)
	a.budget = nil
	size := a.size
	for _, other := range a.held {
		size += other.Detach()
	}
	return size
}

// Retain adds a reference.
func (a *Arena) Retain() { a.refs.Add(1) }

// Release drops a reference.
func (a *Arena) Release() {
	switch refs := a.refs.Add(-1); {
	case refs > 0:
		return
	case refs < 0:
		panic("offheap: arena released twice")
	}
	if a.budget != nil {
		a.budget.Charge(-a.size)
	}
	global.release(a.blocks)
	for _, other := range a.held {
		other.Release()
	}
	a.blocks, a.held = nil, nil
}

// Sibling returns a new arena on the same budget. The arena must not be detached.
func (a *Arena) Sibling() *Arena { return a.budget.NewArena() }
