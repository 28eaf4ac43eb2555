package columnar

import (
	"unsafe"

	"lakeio/native/internal/simd"
)

// bytesSource is a column of strings in the form that the kernels read.
type bytesSource struct {
	offsets *int32
	data    *byte
	rows    int
}

// shortAverage is the average length up to which values of over 32 bytes are taken to be rare.
const shortAverage = 22

// gatherLeading gathers values to data, after the one that ends at offsets[0], until one does not
// fit or a pick is out of range. It returns how many it did. data and the sources have offheap.Slack.
func gatherLeading(data []byte, offsets []int32, sources []*Column, picks []Pick) int {
	if !simd.Enabled || len(picks) == 0 {
		return 0
	}
	table := make([]bytesSource, len(sources))
	for i, s := range sources {
		table[i] = bytesSource{unsafe.SliceData(s.Offsets), unsafe.SliceData(s.Data), len(s.Offsets) - 1}
	}
	short := len(data)-int(offsets[0]) <= shortAverage*len(picks)
	return len(picks) - gatherAVX2(data, offsets[:len(picks)+1], table, picks, short)
}

// gatherEvenLeading is gatherLeading for sources of one stride, and data with room for all the picks.
func gatherEvenLeading(data []byte, sources []*Column, picks []Pick) int {
	if !simd.Enabled || len(picks) == 0 {
		return 0
	}
	table := make([]bytesSource, len(sources))
	for i, s := range sources {
		table[i] = bytesSource{data: unsafe.SliceData(s.Data[s.Offsets[0]:]), rows: s.Len}
	}
	stride := sources[0].Stride
	return len(picks) - gatherEvenAVX2(data[:len(picks)*stride], stride, table, picks)
}

// The kernels read and write up to 32 bytes past a value.
//
//go:noescape
func gatherAVX2(out []byte, offsets []int32, sources []bytesSource, picks []Pick, short bool) (left int)

//go:noescape
func gatherEvenAVX2(out []byte, stride int, sources []bytesSource, picks []Pick) (left int)
