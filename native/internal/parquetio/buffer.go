package parquetio

import "lakeio/native/internal/offheap"

// buffer is growable off-heap memory, always with offheap.Slack bytes of capacity after its end.
// It has an arena to itself, so that growing frees the old block.
type buffer struct {
	budget *offheap.Budget
	arena  *offheap.Arena
	bytes  []byte
	shared bool // the bytes are a view that others may read: reserve copies them before a change
}

func newBuffer(budget *offheap.Budget, size int) buffer {
	b := buffer{budget: budget}
	b.extend(size)
	return b
}

// room returns the bytes that can be added in place.
func (b *buffer) room() int {
	if b.shared || b.arena == nil {
		return 0
	}
	return cap(b.bytes) - offheap.Slack - len(b.bytes)
}

// reserve makes the bytes the buffer's own, with room for n more.
func (b *buffer) reserve(n int) {
	if b.arena != nil && !b.shared && b.room() >= n {
		return
	}
	arena := b.budget.NewArena()
	bytes := arena.Bytes(len(b.bytes) + n)[:len(b.bytes)]
	copy(bytes, b.bytes)
	b.release()
	b.arena, b.bytes = arena, bytes
}

// extend adds n bytes, which are not zeroed, and returns them.
func (b *buffer) extend(n int) []byte {
	if b.arena == nil || b.room() < n {
		b.reserve(max(n, len(b.bytes)))
	}
	end := len(b.bytes)
	b.bytes = b.bytes[:end+n]
	return b.bytes[end:]
}

// view returns a shared buffer of some of b's bytes, which outlives b's release.
func (b *buffer) view(bytes []byte) buffer {
	b.arena.Retain()
	return buffer{budget: b.budget, arena: b.arena, bytes: bytes, shared: true}
}

// take moves the memory to the buffer that it returns.
func (b *buffer) take() buffer {
	taken := *b
	*b = buffer{budget: b.budget}
	return taken
}

// keepIn returns the bytes, which then live as long as the arena does.
func (b *buffer) keepIn(arena *offheap.Arena) []byte {
	b.extend(0)
	arena.Hold(b.arena)
	return b.bytes
}

// release frees the memory and leaves the buffer empty.
func (b *buffer) release() {
	if b.arena != nil {
		b.arena.Release()
	}
	*b = buffer{budget: b.budget}
}
