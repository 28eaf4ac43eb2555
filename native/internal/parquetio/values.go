package parquetio

import (
	"encoding/binary"

	"github.com/parquet-go/parquet-go/format"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/offheap"
)

var (
	errBadLength = corrupt("a value is longer than its page")
	errHugeRow   = errs.New(errs.InvalidInput, "a row has over %d MiB, or over %d entries in a list; leave the column out",
		MaxRowBytes>>20, MaxRowValues)
)

// values collects the decoded values of a leaf in their physical form, without its NULLs.
type values struct {
	size    int // of each value, or 0 for byte arrays
	count   int
	data    buffer
	offsets buffer // of byte arrays: count+1 int32s, from 0

	// growth is how many times the values being added are expected to be added in all, from now on.
	growth float64
}

func newValues(budget *offheap.Budget, size, expected int) values {
	v := values{size: size, data: buffer{budget: budget}, offsets: buffer{budget: budget}, growth: 1}
	if size == 0 {
		v.offsets.reserve(4 * (expected + 1))
		clear(v.offsets.extend(4))
	}
	return v
}

func (v *values) release() {
	v.data.release()
	v.offsets.release()
}

// reserve makes room for n bytes of data, and for those that are expected to follow.
func (v *values) reserve(n int) error {
	if len(v.data.bytes)+n > MaxRowBytes+2*maxPieceBytes {
		return errHugeRow
	}
	if v.data.arena == nil || v.data.room() < n {
		if v.growth > 1 {
			n = max(n, min(batchBytes, int(float64(n)*v.growth*1.05)))
		}
		v.data.reserve(max(n, len(v.data.bytes)/4))
	}
	return nil
}

// extend adds n bytes of data, to be filled in.
func (v *values) extend(n int) ([]byte, error) {
	if err := v.reserve(n); err != nil {
		return nil, err
	}
	return v.data.extend(n), nil
}

// extendOffsets adds n offsets, to be filled in, and returns them after the last old one.
func (v *values) extendOffsets(n int) []int32 {
	v.offsets.extend(4 * n)
	return offheap.Cast[int32](v.offsets.bytes)[v.count:]
}

// adopt adds data that lies in a page. If no other is expected, the page's memory becomes the column's.
func (v *values) adopt(page *buffer, data []byte) error {
	if len(v.data.bytes) == 0 && v.growth <= 1 && (v.size == 0 || isAligned(data)) {
		v.data.release()
		v.data = page.view(data)
		return nil
	}
	dst, err := v.extend(len(data))
	copy(dst, data)
	return err
}

// readPlain adds n PLAIN values from d.src.
func (d *valueDecoder) readPlain(out *values, n int) error {
	switch {
	case d.physical == format.Boolean:
		if d.bit+n > 8*len(d.src) {
			return errShortPage
		}
		dst, err := out.extend(n)
		unpackBytes(dst, d.src, 1, d.bit)
		d.bit += n
		return err
	case n*max(out.size, d.prefixSize()) > len(d.src):
		return errShortPage
	case out.size > 0:
		data := d.src[:n*out.size]
		d.src = d.src[len(data):]
		return out.adopt(d.page, data)
	}
	ends := out.extendOffsets(n)[1:]
	// The page's average gives a first size. All that is left of the page is always enough.
	want := min(len(d.src)-4*n, int(float64(n)*d.average*1.05)+256)
	for {
		if err := out.reserve(want); err != nil {
			return err
		}
		data := out.data.bytes
		moved, taken := movePlain(data, len(data)+out.data.room(), ends, d.src)
		out.data.extend(taken - 4*moved)
		if d.src, ends = d.src[taken:], ends[moved:]; len(ends) == 0 {
			return nil
		}
		if len(d.src) < 4 || int(binary.LittleEndian.Uint32(d.src)) > len(d.src)-4 {
			return errBadLength
		}
		want = max(int(binary.LittleEndian.Uint32(d.src)), min(len(d.src), len(out.data.bytes)/4))
	}
}

// prefixSize is the bytes of the length that comes before a PLAIN value.
func (d *valueDecoder) prefixSize() int {
	if d.physical == format.ByteArray {
		return 4
	}
	return 0
}

// readLengths adds n values of DELTA_LENGTH_BYTE_ARRAY, whose bytes are already end to end.
func (d *valueDecoder) readLengths(out *values, n int) error {
	offsets := out.extendOffsets(n)
	var size int
	if d.even && n <= d.lengths.left {
		stride := int(uint32(d.lengths.last))
		columnar.Steps(offsets, stride)
		size, d.lengths.left = n*stride, d.lengths.left-n
	} else {
		if err := readDeltas(&d.lengths, offsets[1:]); err != nil {
			return err
		}
		size = sumLengths(offsets[1:], int(offsets[0])) - int(offsets[0])
	}
	if size > len(d.src) {
		return errBadLength
	}
	data := d.src[:size]
	d.src = d.src[len(data):]
	return out.adopt(d.page, data)
}

// readPrefixed adds n values of DELTA_BYTE_ARRAY, each of which starts like the one before.
func (d *valueDecoder) readPrefixed(out *values, n int) error {
	scratch := newBuffer(out.data.budget, 8*n)
	defer scratch.release()
	prefixes, suffixes := offheap.Cast[int32](scratch.bytes)[:n], offheap.Cast[int32](scratch.bytes)[n:]
	if err := readDeltas(&d.prefixes, prefixes); err != nil {
		return err
	}
	if err := readDeltas(&d.lengths, suffixes); err != nil {
		return err
	}
	total, stored, last := 0, 0, len(d.previous)
	for i := range n {
		prefix, suffix := int(uint32(prefixes[i])), int(uint32(suffixes[i]))
		if stored += suffix; prefix > last || stored > len(d.src) || out.size > 0 && prefix+suffix != out.size {
			return errBadLength
		}
		last = prefix + suffix
		total += last
	}
	dst, err := out.extend(total)
	if err != nil {
		return err
	}
	previous := d.previous
	for i, prefix := range prefixes {
		value := dst[:prefix+suffixes[i]]
		copy(value, previous[:prefix])
		d.src = d.src[copy(value[prefix:], d.src):]
		previous, dst = value, dst[len(value):]
	}
	d.previous = append(d.previous[:0], previous...)
	if out.size == 0 {
		offsets := out.extendOffsets(n)
		for i := range n {
			offsets[i+1] = offsets[i] + prefixes[i] + suffixes[i]
		}
	}
	return nil
}

// longestPrefixed returns the length of the longest value of a DELTA_BYTE_ARRAY page.
func (d *valueDecoder) longestPrefixed() (int, error) {
	var prefixes, suffixes [256]int32
	longest := 0
	for p, s := d.prefixes, d.lengths; p.left > 0; {
		n := min(p.left, len(prefixes))
		if err := readDeltas(&p, prefixes[:n]); err != nil {
			return 0, err
		}
		if err := readDeltas(&s, suffixes[:n]); err != nil {
			return 0, err
		}
		for i := range n {
			longest = max(longest, int(prefixes[i])+int(suffixes[i]))
		}
	}
	return longest, nil
}

var errBadIndex = corrupt("a page refers to an entry that its dictionary lacks")

// readIndexed adds n values of the dictionary.
func (d *valueDecoder) readIndexed(out *values, n int) error {
	scratch := newBuffer(out.data.budget, 4*n)
	defer scratch.release()
	indexes := offheap.Cast[int32](scratch.bytes)
	if err := d.runs.readInts(indexes); err != nil {
		return err
	}
	entries := d.dictionary.data.bytes
	if out.size == 0 {
		offsets := out.extendOffsets(n)
		total, ok := locateEntries(offsets, indexes, offheap.Cast[int32](d.dictionary.offsets.bytes))
		if !ok {
			return errBadIndex
		}
		if _, err := out.extend(total); err != nil {
			return err
		}
		moveEntries(out.data.bytes, offsets, entries, indexes, d.dictionary.longest)
		return nil
	}
	dst, err := out.extend(n * out.size)
	if err != nil {
		return err
	}
	switch out.size {
	case 4:
		return lookUp[uint32](dst, entries, indexes)
	case 8:
		return lookUp[uint64](dst, entries, indexes)
	}
	for i, index := range indexes {
		if uint(index) >= uint(d.dictionary.count) {
			return errBadIndex
		}
		copy(dst[i*out.size:][:out.size], entries[int(index)*out.size:])
	}
	return nil
}

// locateEntries fills in offsets after the first, and replaces each index by its entry's start.
func locateEntries(offsets, indexes, entryOffsets []int32) (total int, ok bool) {
	starts, ends := entryOffsets[:len(entryOffsets)-1], entryOffsets[1:]
	ends = ends[:len(starts)]
	first, out := int(offsets[0]), offsets[1:][:len(indexes)]
	end := first
	for i, index := range indexes {
		if uint(index) >= uint(len(starts)) {
			return 0, false
		}
		start := starts[index]
		end += int(ends[index] - start)
		indexes[i], out[i] = start, int32(end)
	}
	return end - first, true
}

func lookUp[T uint32 | uint64](dst, dictionary []byte, indexes []int32) error {
	out, entries := offheap.Cast[T](dst)[:len(indexes)], offheap.Cast[T](dictionary)
	for i, index := range indexes {
		if uint(index) >= uint(len(entries)) {
			return errBadIndex
		}
		out[i] = entries[index]
	}
	return nil
}
