package keys

import (
	"unsafe"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/simd"
)

// mergeWithKernel is mergeTwo in assembly, since the compiler makes no conditional move whose result
// is an address. It reports false if that cannot run.
func mergeWithKernel(out, in []Entry, middle int) bool {
	if simd.Enabled {
		mergeCMOV(out[:len(in)], in[:middle], in[middle:])
	}
	return simd.Enabled
}

//go:noescape
func mergeCMOV(out, a, b []Entry)

func (s *Sorter) compareTies(entries []Entry, ties []uint32, depth int) (settled bool) {
	if !simd.Enabled {
		return s.compareTiesPortable(entries, ties, depth)
	}
	return compareTiesAVX2(entries, ties, s.Keys, depth, unsafe.Offsetof(columnar.Column{}.Offsets), unsafe.Offsetof(columnar.Column{}.Data))
}

// compareTiesAVX2 trusts the picks, whose words have been loaded, and reads up to 32 bytes past a key.
// The assembler does not know where the fields of another package's type are, so it is told.
//
//go:noescape
func compareTiesAVX2(entries []Entry, ties []uint32, keys []*columnar.Column, depth int, offsetsAt, dataAt uintptr) (settled bool)
