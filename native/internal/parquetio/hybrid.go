package parquetio

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/parquet-go/encoding/rle"

	"lakeio/native/internal/offheap"
)

// The library's decoders take a page whole, and allocate whatever count it claims. These yield as
// many values as they are asked for, and hand the bit-unpacking kernels only ranges that they have
// checked. Their input must have offheap.Slack bytes of spare capacity.

var errShortPage = corrupt("a page has fewer values than it claims")

// hybridDecoder reads the mix of repeats and bit-packed runs that holds levels, dictionary
// indexes and booleans. A copy of it reads on independently.
type hybridDecoder struct {
	src   []byte
	width int

	// The current run is packed, or else repeats value.
	left   int
	packed []byte
	at     int
	value  uint32
}

func (d *hybridDecoder) nextRun() error {
	for d.left == 0 {
		header, n := binary.Uvarint(d.src)
		if n <= 0 || header>>1 > math.MaxInt32 {
			return errShortPage
		}
		count, rest := int(header>>1), d.src[n:]
		d.packed, d.at, d.value = nil, 0, 0
		switch size := (d.width + 7) / 8; {
		case header&1 == 1 && d.width == 0:
			d.left, d.src = 8*count, rest
		case header&1 == 1:
			d.left, size = 8*count, count*d.width
			if size > len(rest) { // some writers do not pad the last run
				d.left, size = 8*len(rest)/d.width, len(rest)
			}
			d.packed, d.src = rest[:size], rest[size:]
		case size > len(rest):
			return errShortPage
		default:
			d.value = binary.LittleEndian.Uint32(rest[:4]) & (1<<(8*size) - 1)
			d.left, d.src = count, rest[size:]
		}
	}
	return nil
}

// skipRepeated moves past the next n values, if one run repeats the given value for all of them.
func (d *hybridDecoder) skipRepeated(value byte, n int) bool {
	if d.nextRun() != nil || d.packed != nil || d.value != uint32(value) || d.left < n {
		return false
	}
	d.left -= n
	return true
}

// readBytes decodes values of up to 8 bits, and refuses any above limit. It writes up to 7 bytes
// past the end of dst.
func (d *hybridDecoder) readBytes(dst []byte, limit byte) error {
	highest := uint32(0)
	for len(dst) > 0 {
		if err := d.nextRun(); err != nil {
			return err
		}
		n := min(d.left, len(dst))
		if d.packed == nil {
			highest = max(highest, d.value)
			for i, word := 0, uint64(d.value)*everyByte; i < n; i += 8 {
				binary.LittleEndian.PutUint64(dst[i:i+8], word)
			}
		} else {
			unpackBytes(dst[:n], d.packed, d.width, d.at)
			if int(limit) < 1<<d.width-1 {
				for _, v := range dst[:n] {
					highest = max(highest, uint32(v))
				}
			}
		}
		d.left, d.at, dst = d.left-n, d.at+n, dst[n:]
	}
	if highest > uint32(limit) {
		return corrupt("a page has the level %d, above its column's %d", highest, limit)
	}
	return nil
}

// readInts decodes values of up to 32 bits.
func (d *hybridDecoder) readInts(dst []int32) error {
	for len(dst) > 0 {
		if err := d.nextRun(); err != nil {
			return err
		}
		n := min(d.left, len(dst))
		if d.packed == nil {
			for i := range dst[:n] {
				dst[i] = int32(d.value)
			}
		} else {
			unpackInts(dst[:n], d.packed, d.width, d.at)
		}
		d.left, d.at, dst = d.left-n, d.at+n, dst[n:]
	}
	return nil
}

const everyByte = 0x0101010101010101

// unpackBytes decodes packed values from number at on, eight at a time and so past the end of dst.
func unpackBytes(dst, src []byte, width, at int) {
	from, shift := at*width/8, uint(at*width%8)
	mask := uint64(1)<<width - 1
	for i := 0; i < len(dst); i, from = i+8, from+width {
		word := binary.LittleEndian.Uint64(src[from:from+8]) >> shift
		if width == 1 {
			// Byte k keeps bit k of its copy, and the sum carries that bit to the byte's top.
			word = (word&0xff*everyByte&0x8040201008040201 + 0x7f*everyByte) >> 7 & everyByte
		} else {
			// Halve the fields three times: into 32-bit lanes, then 16, then 8.
			four, two := uint64(1)<<(4*width&63)-1, (uint64(1)<<(2*width&63)-1)*0x0000000100000001
			word = word&four | word>>(4*width&63)&four<<32
			word = word&two | word>>(2*width&63)&two<<16
			word = word&(mask*0x0001000100010001) | word>>(width&63)&(mask*0x0001000100010001)<<8
		}
		binary.LittleEndian.PutUint64(dst[i:i+8], word)
	}
}

// unpackInts decodes packed values from number at on. The caller has checked that src holds them,
// and that width is from 1 to the bits of T.
func unpackInts[T int32 | int64](dst []T, src []byte, width, at int) {
	src = src[at/8*width:]
	if skip := at % 8; skip > 0 { // the kernels start only on a byte
		var group [8]T
		end := min(8, skip+len(dst))
		bitpack.Unpack(group[:end], src, uint(width))
		if dst = dst[copy(dst, group[skip:end]):]; len(dst) == 0 {
			return
		}
		src = src[width:]
	}
	bitpack.Unpack(dst, src, uint(width))
}

// legacyLevels rewrites n levels of the deprecated BIT_PACKED encoding, whose bits start at the top
// of each byte, as one packed run.
func legacyLevels(arena *offheap.Arena, src []byte, width, n int) hybridDecoder {
	packed := arena.Zeroed(len(src))
	for bit := range n * width {
		to := bit - bit%width + width - 1 - bit%width
		packed[to/8] |= src[bit/8] >> (7 - bit%8) & 1 << (to % 8)
	}
	return hybridDecoder{width: width, left: n, packed: packed}
}

// encodeLevels encodes n levels of at most limit. If levels is nil, they all are limit.
func encodeLevels(arena *offheap.Arena, levels []byte, n int, limit byte) ([]byte, error) {
	if limit == 0 {
		return nil, nil
	}
	dst := arena.Bytes(2*len(levels) + 32)[:0]
	if levels == nil {
		return append(binary.AppendUvarint(dst, uint64(n)<<1), limit), nil
	}
	width, groups := bits.Len8(limit), (n+7)/8
	runs, err := (&rle.Encoding{BitWidth: width}).EncodeLevels(dst, levels)
	if err != nil || width > 1 || len(runs) < groups/2 {
		return runs, err
	}
	// Scattered NULLs make many short runs, which are no smaller than bits and far slower to read.
	dst = binary.AppendUvarint(dst, uint64(groups)<<1|1)
	packBooleans(dst[len(dst):len(dst)+groups], levels)
	return dst[:len(dst)+groups], nil
}

// packBooleans packs bytes of 0 or 1 into bits. It reads nothing past the end of src.
func packBooleans(dst, src []byte) {
	whole := len(src) / 8
	for i := range whole {
		dst[i] = byte(binary.LittleEndian.Uint64(src[8*i:]) * 0x0102040810204080 >> 56)
	}
	if rest := src[8*whole:]; len(rest) > 0 {
		dst[whole] = 0
		for i, b := range rest {
			dst[whole] |= b << i
		}
	}
}
