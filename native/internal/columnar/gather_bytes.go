package columnar

import (
	"math"

	"lakeio/native/internal/offheap"
	"lakeio/native/internal/simd"
)

// A guess at a gather's size is risked up to these. Longer values make a pass for their sizes cheap.
const (
	maxGuessedAverage = 256
	maxGuessedBytes   = 32 << 20
)

// gatherBytes gathers strings or binaries in one pass, into as much memory as they are likely to need.
// Only if they need more does it take a pass to measure those that are left.
func gatherBytes(arena *offheap.Arena, out *Column, sources []*Column, picks []Pick) error {
	out.Offsets = offheap.Make[int32](arena, len(picks)+1)
	out.Offsets[0], out.Stride = 0, commonStride(sources)
	slack, done := haveSlack(sources), 0
	if slack && out.Stride > 0 {
		return gatherEven(arena, out, sources, picks)
	}
	var guessed []byte
	if size, sound := guessSize(sources, picks); sound && slack && simd.Enabled {
		first := arena.Sibling()
		defer first.Release()
		guessed = first.Bytes(size)
		// Memory that is mostly unused is not worth keeping.
		if done = gatherLeading(guessed, out.Offsets, sources, picks); done == len(picks) && int(out.Offsets[done]) >= size-size/8-guessMargin {
			arena.Take(first)
			out.Data = guessed[:out.Offsets[done]]
			return nil
		}
	}
	scratch := arena.Sibling()
	defer scratch.Release()
	offsets, picks := out.Offsets[done:], picks[done:]
	starts := offheap.Make[int32](scratch, len(picks))
	total, longest := locate(offsets, starts, sources, picks)
	if total > maxOffset {
		return ErrTooLarge
	}
	out.Data = arena.Bytes(total)
	copy(out.Data, guessed[:offsets[0]])
	switch {
	case !slack:
		copyValues(out.Data, offsets, starts, sources, picks)
	case gatherLeading(out.Data, offsets, sources, picks) == 0:
		moveValues(out.Data, offsets, starts, longest, sources, picks)
	}
	return nil
}

// gatherEven is gatherBytes for sources of one stride, which have slack.
func gatherEven(arena *offheap.Arena, out *Column, sources []*Column, picks []Pick) error {
	if len(picks)*out.Stride > maxOffset {
		return ErrTooLarge
	}
	out.Data = arena.Bytes(len(picks) * out.Stride)
	Steps(out.Offsets, out.Stride)
	for i := gatherEvenLeading(out.Data, sources, picks); i < len(picks); i++ {
		copy(out.Data[i*out.Stride:], sources[picks[i].Source].Value(int(picks[i].Row)))
	}
	return nil
}

// commonStride returns 0 unless the columns have the same stride.
func commonStride(columns []*Column) int {
	for _, c := range columns {
		if c.Stride != columns[0].Stride {
			return 0
		}
	}
	return columns[0].Stride
}

// guessMargin is what a guess adds for a few values, whose lengths do not average out.
const guessMargin = 256

// guessSize returns the bytes that the picks take if they are average values of their sources, and
// a margin. An even sample of the picks says which sources count for how much.
func guessSize(sources []*Column, picks []Pick) (size int, sound bool) {
	const samples = 64
	var average, sampled float64
	for i := 0; i < len(picks); i += 1 + len(picks)/samples {
		s := sources[picks[i].Source]
		average, sampled = average+float64(s.Offsets[s.Len]-s.Offsets[0])/float64(max(1, s.Len)), sampled+1
	}
	n := float64(len(picks))
	average /= max(1, sampled)
	// Three standard deviations of a sum, if that of a length is up to two thirds of the average.
	size = int(average*(n+2*math.Sqrt(n))) + guessMargin
	return size, average <= maxGuessedAverage && size <= maxGuessedBytes
}

// locate fills in the offsets after the first, and where each picked value starts in its source.
func locate(offsets, starts []int32, sources []*Column, picks []Pick) (total int, longest int32) {
	tables := make([][]int32, len(sources))
	for i, s := range sources {
		tables[i] = s.Offsets
	}
	total = int(offsets[0])
	ends := offsets[1:][:len(picks)]
	starts = starts[:len(picks)]
	for i, p := range picks {
		table := tables[p.Source]
		end := table[int(p.Row)+1]
		start := table[p.Row]
		total += int(end - start)
		longest = max(longest, end-start)
		starts[i], ends[i] = start, int32(total)
	}
	return total, longest
}

func haveSlack(sources []*Column) bool {
	for _, s := range sources {
		if cap(s.Data)-int(s.Offsets[s.Len]) < offheap.Slack {
			return false
		}
	}
	return true
}

// copyValues is the plain twin of moveValues.
func copyValues(data []byte, offsets, starts []int32, sources []*Column, picks []Pick) {
	for i, p := range picks {
		copy(data[offsets[i]:offsets[i+1]], sources[p.Source].Data[starts[i]:])
	}
}
