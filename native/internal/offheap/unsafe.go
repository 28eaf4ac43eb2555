package offheap

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"lakeio/native/internal/errs"
)

const hugePage = 2 << 20

type mapping struct {
	bytes []byte
	whole []byte
}

// newMapping maps size bytes, on huge pages if they fill one. It panics with an error that
// errs.Recover keeps, since callers are typed loops with no error result.
func newMapping(size int) mapping {
	padding := 0
	if size >= hugePage {
		padding = hugePage
	}
	whole, err := unix.Mmap(-1, 0, size+padding, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		panic(errs.New(errs.Storage, "cannot map %d bytes of memory: %w; lower memory-limit or read in batches", size, err))
	}
	if padding == 0 {
		return mapping{bytes: whole, whole: whole}
	}
	skip := int(-uintptr(unsafe.Pointer(&whole[0])) % hugePage)
	aligned := whole[skip : skip+size : skip+size]
	adviseHugePages(aligned)
	return mapping{bytes: aligned, whole: whole}
}

func (m mapping) unmap() {
	_ = unix.Munmap(m.whole) // fails only for a range that was never mapped
}

// Cast views a slice as one of another element type. Neither type may hold pointers. Length and
// capacity round down.
func Cast[To, From any](s []From) []To {
	var to To
	var from From
	fromSize, toSize := int(unsafe.Sizeof(from)), int(unsafe.Sizeof(to))
	if cap(s)*fromSize < toSize {
		return nil
	}
	all := unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), cap(s)*fromSize/toSize)
	return all[:len(s)*fromSize/toSize]
}

// Make allocates n values, which are not zeroed, from the arena. T must hold no pointers.
func Make[T any](a *Arena, n int) []T {
	var value T
	return Cast[T](a.Bytes(n * int(unsafe.Sizeof(value))))
}
