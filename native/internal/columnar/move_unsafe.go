package columnar

import "unsafe"

// moveValues copies strings in fixed-size moves that run past each value's end, where the next
// value overwrites the excess. The output and every source must have offheap.Slack.
func moveValues(data []byte, offsets, starts []int32, longest int32, sources []*Column, picks []Pick) {
	bases := make([]unsafe.Pointer, len(sources))
	for i, s := range sources {
		bases[i] = unsafe.Pointer(unsafe.SliceData(s.Data))
	}
	base := unsafe.Pointer(unsafe.SliceData(data))
	offsets, starts = offsets[:len(picks)+1], starts[:len(picks)]
	switch {
	case longest <= 16:
		for i, p := range picks {
			move16(unsafe.Add(base, offsets[i]), unsafe.Add(bases[p.Source], starts[i]), 0)
		}
	case longest <= 32:
		for i, p := range picks {
			to, from := unsafe.Add(base, offsets[i]), unsafe.Add(bases[p.Source], starts[i])
			move16(to, from, 0)
			move16(to, from, 16)
		}
	default:
		for i, p := range picks {
			to, from := unsafe.Add(base, offsets[i]), unsafe.Add(bases[p.Source], starts[i])
			if n := offsets[i+1] - offsets[i]; n > 48 {
				copy(unsafe.Slice((*byte)(to), n), unsafe.Slice((*byte)(from), n))
				continue
			}
			move16(to, from, 0)
			move16(to, from, 16)
			move16(to, from, 32)
		}
	}
}

func move16(to, from unsafe.Pointer, at int) {
	*(*[16]byte)(unsafe.Add(to, at)) = *(*[16]byte)(unsafe.Add(from, at))
}
