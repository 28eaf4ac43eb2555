// Package offheap manages the memory that holds rows. It lies outside Go's heap, so that C may
// keep pointers to it, the collector neither scans nor doubles it, and pages are reused while
// they are still mapped: faulting fresh pages in costs more than decoding into them.
package offheap

import (
	"slices"
	"sort"
	"sync"
	"time"
)

const (
	alignment = 64

	// Small blocks have regions of their own, so that they do not splinter the large regions.
	smallBlock  = 8 << 10
	smallRegion = 1 << 20
	largeRegion = 16 << 20

	// Empty regions stay mapped up to this size, until they have not been needed for this long.
	maxIdleBytes = 512 << 20
	maxIdleTime  = 2 * time.Second
)

type span struct{ start, end int }

// A region is one mapping. Its free spans are sorted and never adjacent.
type region struct {
	mapping
	free []span

	class *class
	index int // in the class
}

// A class is the regions for small blocks, or those for large ones, oldest first.
type class struct {
	regions []*region
	largest []int // the largest free span of each; side by side, so that a search for room need not visit the full ones
}

type block struct {
	region *region
	span
}

// heap hands out blocks first-fit from its oldest regions, which keeps the touched pages few and
// lets the newest regions drain. Blocks hold whole columns, so one lock is enough.
type heap struct {
	mu           sync.Mutex
	small, large class
	inUse, idle  int
	trimmer      *time.Timer
	unneeded     int // the least that idle has been since the trimmer was set
}

var global heap

// InUse returns the bytes that all arenas of the process hold.
func InUse() int64 {
	global.mu.Lock()
	defer global.mu.Unlock()
	return int64(global.inUse)
}

func (h *heap) allocate(size int) block {
	size = roundUp(size, alignment)
	h.mu.Lock()
	defer h.mu.Unlock()
	c, regionSize := &h.large, max(largeRegion, roundUp(size, hugePage))
	if size <= smallBlock {
		c, regionSize = &h.small, smallRegion
	}
	at := slices.IndexFunc(c.largest, func(largest int) bool { return largest >= size })
	if at < 0 {
		if regionSize > largeRegion {
			// The idle regions are too small to serve, and would only add to the resident size.
			h.unmapIdle(max(0, h.idle-regionSize))
		}
		at, c.largest = len(c.regions), append(c.largest, regionSize)
		c.regions = append(c.regions, &region{
			mapping: newMapping(regionSize),
			free:    []span{{0, regionSize}},
			class:   c,
			index:   at,
		})
		h.idle += regionSize
	}
	r := c.regions[at]
	if r.empty() {
		h.idle -= len(r.bytes)
		h.unneeded = min(h.unneeded, h.idle)
	}
	h.inUse += size
	return block{r, r.take(size)}
}

func (h *heap) release(blocks []block) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, b := range blocks {
		h.inUse -= b.end - b.start
		b.region.give(b.span)
		if b.region.empty() {
			h.idle += len(b.region.bytes)
		}
	}
	h.unmapIdle(maxIdleBytes)
	h.scheduleTrim()
}

func (h *heap) scheduleTrim() {
	if h.idle > 0 && h.trimmer == nil {
		h.trimmer, h.unneeded = time.AfterFunc(maxIdleTime, h.trim), h.idle
	}
}

func (h *heap) trim() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.trimmer = nil
	h.unmapIdle(max(0, h.idle-h.unneeded))
	h.scheduleTrim()
}

// unmapIdle unmaps empty regions, newest first, until at most keep bytes are idle.
func (h *heap) unmapIdle(keep int) {
	for _, c := range [...]*class{&h.large, &h.small} {
		for i := len(c.regions) - 1; i >= 0 && h.idle > keep; i-- {
			if r := c.regions[i]; r.empty() {
				h.idle -= len(r.bytes)
				r.unmap()
				c.regions, c.largest = slices.Delete(c.regions, i, i+1), slices.Delete(c.largest, i, i+1)
				for _, later := range c.regions[i:] {
					later.index--
				}
			}
		}
	}
}

func (r *region) largest() *int { return &r.class.largest[r.index] }

func (r *region) empty() bool { return *r.largest() == len(r.bytes) }

func (r *region) take(size int) span {
	at := slices.IndexFunc(r.free, func(s span) bool { return s.end-s.start >= size })
	from := r.free[at]
	if r.free[at].start += size; r.free[at].start == from.end {
		r.free = slices.Delete(r.free, at, at+1)
	}
	if largest := r.largest(); from.end-from.start == *largest {
		*largest = 0
		for _, s := range r.free {
			*largest = max(*largest, s.end-s.start)
		}
	}
	return span{from.start, from.start + size}
}

func (r *region) give(s span) {
	first := sort.Search(len(r.free), func(i int) bool { return r.free[i].start > s.start })
	last := first
	if last < len(r.free) && r.free[last].start == s.end {
		s.end = r.free[last].end
		last++
	}
	if first > 0 && r.free[first-1].end == s.start {
		first--
		s.start = r.free[first].start
	}
	r.free = slices.Replace(r.free, first, last, s)
	*r.largest() = max(*r.largest(), s.end-s.start)
}

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }
