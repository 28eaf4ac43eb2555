package parquetio

import (
	"encoding/binary"
	"unsafe"
)

// The loops here move short strings in fixed blocks of 16 bytes, which costs less than a call or a
// branch on each length. They read and write up to offheap.Slack bytes past a value, so both sides
// must have that much spare capacity.

func move32(to, from unsafe.Pointer) {
	*(*[16]byte)(to) = *(*[16]byte)(from)
	*(*[16]byte)(unsafe.Add(to, 16)) = *(*[16]byte)(unsafe.Add(from, 16))
}

func base(b []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(b)) }

func isAligned(b []byte) bool { return uintptr(base(b))%8 == 0 }

// movePlain appends length-prefixed values of src to dst, within limit bytes, and notes where each
// ends. It stops before one that is cut short or does not fit, and returns how many it moved and
// the bytes of src that they took.
func movePlain(dst []byte, limit int, ends []int32, src []byte) (moved, taken int) {
	to, from, end := base(dst), base(src), len(dst)
	for i := range ends {
		size := int(binary.LittleEndian.Uint32((*[4]byte)(unsafe.Add(from, taken))[:]))
		start := taken + 4
		if start+size > len(src) || end+size > limit {
			return i, taken
		}
		move32(unsafe.Add(to, end), unsafe.Add(from, start))
		if size > 64 {
			copy(dst[end:end+size], src[start:])
		} else if size > 32 {
			move32(unsafe.Add(to, end+32), unsafe.Add(from, start+32))
		}
		taken, end = start+size, end+size
		ends[i] = int32(end)
	}
	return len(ends), taken
}

// moveEntries copies a value from src[starts[i]:] to dst[offsets[i]:offsets[i+1]] for each i. The
// caller has checked those ranges, and that none is longer than longest.
func moveEntries(dst []byte, offsets []int32, src []byte, starts []int32, longest int) {
	to, from := base(dst), base(src)
	offsets = offsets[:len(starts)+1]
	switch {
	case longest <= 16:
		for i, start := range starts {
			*(*[16]byte)(unsafe.Add(to, offsets[i])) = *(*[16]byte)(unsafe.Add(from, start))
		}
	case longest <= 32:
		for i, start := range starts {
			move32(unsafe.Add(to, offsets[i]), unsafe.Add(from, start))
		}
	default:
		for i, start := range starts {
			move32(unsafe.Add(to, offsets[i]), unsafe.Add(from, start))
			move32(unsafe.Add(to, offsets[i]+32), unsafe.Add(from, start+32))
			if offsets[i+1]-offsets[i] > 64 {
				copy(dst[offsets[i]:offsets[i+1]], src[start:])
			}
		}
	}
}
