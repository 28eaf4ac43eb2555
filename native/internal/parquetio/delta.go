package parquetio

import (
	"bytes"
	"encoding/binary"
	"math"
)

const (
	// maxDeltaBlock bounds the values that a block of a few bytes can stand for. Writers use 128 to 2048.
	maxDeltaBlock = 1 << 16

	// Most writers, and this one, give 32-bit integers blocks of this shape.
	usualBlock, usualMiniblocks = 128, 4
)

var errBadDeltas = corrupt("a page's delta encoding is malformed")

// deltaDecoder reads DELTA_BINARY_PACKED integers. A copy of it reads on independently.
type deltaDecoder struct {
	src        []byte
	miniblocks int // in a block
	perMini    int // values in a miniblock
	left       int
	started    bool
	last       int64 // the value before the next one, or the first if not yet started

	minDelta int64
	widths   []byte // of the block's miniblocks that are still to come

	// The current run of miniblocks of one width, of which at values have been read:
	packed    []byte
	width     int
	at, count int
}

func newDeltaDecoder(src []byte) (deltaDecoder, error) {
	c := cursor{src: src}
	block, miniblocks, count, first := c.uvarint(), c.uvarint(), c.uvarint(), c.varint()
	if c.err != nil || count > math.MaxInt32 || block > maxDeltaBlock ||
		miniblocks == 0 || miniblocks > block || block%(8*miniblocks) != 0 {
		return deltaDecoder{}, errBadDeltas
	}
	return deltaDecoder{
		src:        src[c.at:],
		miniblocks: int(miniblocks),
		perMini:    int(block / miniblocks),
		left:       int(count),
		last:       first,
	}, nil
}

// nextRun takes a block's next miniblocks of one width, and checks that their values are there.
func (d *deltaDecoder) nextRun() error {
	if len(d.widths) == 0 {
		minDelta, n := binary.Varint(d.src)
		if n <= 0 || n+d.miniblocks > len(d.src) {
			return errBadDeltas
		}
		d.minDelta, d.widths, d.src = minDelta, d.src[n:n+d.miniblocks], d.src[n+d.miniblocks:]
	}
	n := 1
	for n < len(d.widths) && d.widths[n] == d.widths[0] && n*d.perMini < d.left {
		n++
	}
	d.width, d.widths, d.at, d.count = int(d.widths[0]), d.widths[n:], 0, n*d.perMini
	size := min(d.count*d.width/8, len(d.src)) // some writers do not pad the last one
	if d.width > 64 || min(d.left, d.count)*d.width > 8*size {
		return errBadDeltas
	}
	d.packed, d.src = d.src[:size], d.src[size:]
	return nil
}

// appendRepeated encodes n copies of an integer. Their blocks are all zeros.
func appendRepeated(dst []byte, value, n int) []byte {
	for _, number := range [...]int{usualBlock, usualMiniblocks, n} {
		dst = binary.AppendUvarint(dst, uint64(number))
	}
	blocks := (n - 1 + usualBlock - 1) / usualBlock
	return append(binary.AppendVarint(dst, int64(value)), make([]byte, blocks*(1+usualMiniblocks))...)
}

// skipRepeats returns the bytes after the integers of a decoder that has not been read from, if its
// blocks are all zeros. Then every integer is d.last.
func (d deltaDecoder) skipRepeats() (rest []byte, repeats bool) {
	block := d.miniblocks * d.perMini
	size := (d.left - 1 + block - 1) / block * (1 + d.miniblocks)
	if size > len(d.src) || bytes.Count(d.src[:size], []byte{0}) != size {
		return nil, false
	}
	return d.src[size:], true
}

// rest returns the bytes after the integers of a decoder that has not been read from.
func (d deltaDecoder) rest() ([]byte, error) {
	// Whole blocks need no runs, whose lengths are hard to predict.
	for d.left--; d.left >= d.miniblocks*d.perMini; d.left -= d.miniblocks * d.perMini {
		_, size := binary.Uvarint(d.src)
		if size <= 0 || size+d.miniblocks > len(d.src) {
			return nil, errBadDeltas
		}
		var widest byte
		for _, width := range d.src[size:][:d.miniblocks] {
			size, widest = size+1+int(width)*(d.perMini/8), max(widest, width)
		}
		if size > len(d.src) || widest > 64 {
			return nil, errBadDeltas
		}
		d.src = d.src[size:]
	}
	for ; d.left > 0; d.left -= d.count {
		if err := d.nextRun(); err != nil {
			return nil, err
		}
	}
	return d.src, nil
}

// readDeltas fills dst. Sums wrap around, as the format says.
func readDeltas[T int32 | int64](d *deltaDecoder, dst []T) error {
	if len(dst) > d.left {
		return errShortPage
	}
	last := T(d.last)
	if !d.started && len(dst) > 0 {
		dst[0], dst = last, dst[1:]
		d.started = true
		d.left--
	}
	usual := d.miniblocks == usualMiniblocks && d.perMini == usualBlock/usualMiniblocks
	for len(dst) > 0 {
		if d.at == d.count {
			if narrow, is32 := any(&dst).(*[]int32); is32 && usual && len(d.widths) == 0 {
				if n, taken := readNarrowBlocks(*narrow, d.src, int32(last)); n > 0 {
					last, d.left, d.src, dst = dst[n-1], d.left-n, d.src[taken:], dst[n:]
					continue
				}
			}
			if err := d.nextRun(); err != nil {
				return err
			}
		}
		n := min(d.count-d.at, len(dst))
		part, minDelta := dst[:n], T(d.minDelta)
		switch {
		case d.width == 0:
			clear(part)
		case d.width > 32: // DuckDB takes 33 bits for the difference of two 32-bit integers
			var wide [32]int64
			n = min(n, len(wide))
			unpackInts(wide[:n], d.packed, d.width, d.at)
			for i, delta := range wide[:n] {
				part[i] = T(delta)
			}
		default:
			unpackInts(part, d.packed, d.width, d.at)
		}
		last = accumulate(part[:n], last, minDelta)
		d.left, d.at, dst = d.left-n, d.at+n, dst[n:]
	}
	d.last = int64(last)
	return nil
}
