package parquetio

import (
	"encoding/binary"
	"math"
)

// maxDeltaBlock bounds the values that a block of a few bytes can stand for. Writers use 128 to 2048.
const maxDeltaBlock = 1 << 16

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

	// The current miniblock, of which at values have been read:
	packed []byte
	width  int
	at     int
}

func newDeltaDecoder(src []byte) (deltaDecoder, error) {
	c := cursor{src: src}
	block, miniblocks, count, first := c.uvarint(), c.uvarint(), c.uvarint(), c.varint()
	if c.err != nil || count > math.MaxInt32 || block > maxDeltaBlock ||
		miniblocks == 0 || miniblocks > block || block%(8*miniblocks) != 0 {
		return deltaDecoder{}, errBadDeltas
	}
	perMini := int(block / miniblocks)
	return deltaDecoder{
		src:        src[c.at:],
		miniblocks: int(miniblocks),
		perMini:    perMini,
		left:       int(count),
		last:       first,
		at:         perMini,
	}, nil
}

// nextMiniblock checks that the miniblock holds the values that are left, each of up to maxWidth bits.
func (d *deltaDecoder) nextMiniblock(maxWidth int) error {
	if len(d.widths) == 0 {
		minDelta, n := binary.Varint(d.src)
		if n <= 0 || n+d.miniblocks > len(d.src) {
			return errBadDeltas
		}
		d.minDelta, d.widths, d.src = minDelta, d.src[n:n+d.miniblocks], d.src[n+d.miniblocks:]
	}
	d.width, d.widths, d.at = int(d.widths[0]), d.widths[1:], 0
	size := min(d.perMini*d.width/8, len(d.src)) // some writers do not pad the last one
	if d.width > maxWidth || min(d.left, d.perMini)*d.width > 8*size {
		return errBadDeltas
	}
	d.packed, d.src = d.src[:size], d.src[size:]
	return nil
}

// rest returns the bytes after the 32-bit integers of a decoder that has not been read from.
func (d deltaDecoder) rest() ([]byte, error) {
	for d.left--; d.left > 0; d.left -= d.perMini {
		if err := d.nextMiniblock(32); err != nil {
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
	maxWidth := 32
	if _, wide := any(dst).([]int64); wide {
		maxWidth = 64
	}
	last := T(d.last)
	if !d.started && len(dst) > 0 {
		dst[0], dst = last, dst[1:]
		d.started = true
		d.left--
	}
	for len(dst) > 0 {
		if d.at == d.perMini {
			if err := d.nextMiniblock(maxWidth); err != nil {
				return err
			}
		}
		n := min(d.perMini-d.at, len(dst))
		part, minDelta := dst[:n], T(d.minDelta)
		if d.width == 0 {
			for i := range part {
				last += minDelta
				part[i] = last
			}
		} else {
			unpackInts(part, d.packed, d.width, d.at)
			for i, delta := range part {
				last += delta + minDelta
				part[i] = last
			}
		}
		d.left, d.at, dst = d.left-n, d.at+n, dst[n:]
	}
	d.last = int64(last)
	return nil
}
