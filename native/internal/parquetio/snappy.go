package parquetio

import (
	"encoding/binary"
	"errors"
	"unsafe"

	"lakeio/native/internal/offheap"
)

// Columns of short strings compress to literals and copies of a few bytes, in no order that a
// processor can predict. s2.Decode branches on the kind of each, and spends most of its time on
// wrong guesses. This decoder treats both kinds as one move of 16 or 64 bytes.

// snappyTag is what the first byte of an element says.
type snappyTag struct {
	mask    uint32 // of the offset's bytes, which follow
	offset  uint16 // added to them
	length  uint8
	literal int8 // -1 for a literal, else 0
}

var snappyTags, snappySizes = func() (tags [256]snappyTag, sizes [256]uint8) {
	for b := range tags {
		length := uint8(b>>2 + 1)
		switch b & 3 {
		case 0:
			// Its offset is only there to pass the test for a copy that does not overlap itself.
			tags[b], sizes[b] = snappyTag{offset: uint16(length), length: length, literal: -1}, 1+length
			if length > 60 {
				tags[b].offset = 0
			}
		case 1:
			tags[b], sizes[b] = snappyTag{mask: 0xff, offset: uint16(b >> 5 << 8), length: uint8(b>>2&7 + 4)}, 2
		case 2:
			tags[b], sizes[b] = snappyTag{mask: 0xffff, length: length}, 3
		case 3:
			tags[b], sizes[b] = snappyTag{mask: 0xffffffff, length: length}, 5
		}
	}
	return tags, sizes
}()

var errBadSnappy = errors.New("an element lies outside its input or its output")

// decompressSnappy fills dst exactly. Both must be off-heap, with offheap.Slack bytes to spare.
func decompressSnappy(dst, src []byte) error {
	size, in := binary.Uvarint(src)
	if in <= 0 || size != uint64(len(dst)) {
		return errWrongSize
	}
	_, _ = dst[:len(dst)+offheap.Slack], src[:len(src)+offheap.Slack]
	for out := 0; ; {
		if in, out = moveSnappy(dst, src, in, out); in >= len(src) || out >= len(dst) {
			if in != len(src) || out != len(dst) {
				return errBadSnappy
			}
			return nil
		}
		tag, next := &snappyTags[src[in]], binary.LittleEndian.Uint32(src[in+1:in+5])
		length := int(tag.length)
		if tag.literal != 0 {
			if extra := length - 60; extra > 0 {
				in, length = in+extra, int(next&(1<<(8*extra)-1))+1
			}
			if in++; length > len(src)-in || length > len(dst)-out {
				return errBadSnappy
			}
			copy(dst[out:], src[in:in+length])
			in, out = in+length, out+length
			continue
		}
		from, end := out-int(tag.offset)-int(next&tag.mask), out+length
		if from < 0 || from == out || end > len(dst) {
			return errBadSnappy
		}
		for in += int(snappySizes[src[in]]); out < end; { // it repeats what it writes
			out += copy(dst[out:end], dst[from:out])
		}
	}
}

// moveSnappyPortable decodes elements until it meets a long literal, a copy that overlaps itself or
// starts before dst, or the end of either side. The last may pass those ends, inside the slack.
func moveSnappyPortable(dst, src []byte, in, out int) (int, int) {
	to, from := base(dst), base(src)
	distance := int(uintptr(from)-uintptr(to)) + 1
	for in < len(src)-1 && out < len(dst) {
		b := *(*byte)(unsafe.Add(from, in))
		tag := &snappyTags[b]
		length := int(tag.length)
		offset := int(tag.offset) + int(binary.LittleEndian.Uint32((*[4]byte)(unsafe.Add(from, in+1))[:])&tag.mask)
		start := out - offset
		if (offset-length)|start < 0 {
			break
		}
		start ^= (start ^ (distance + in)) & int(tag.literal)
		*(*[16]byte)(unsafe.Add(to, out)) = *(*[16]byte)(unsafe.Add(to, start))
		if length > 16 {
			*(*[16]byte)(unsafe.Add(to, out+16)) = *(*[16]byte)(unsafe.Add(to, start+16))
			move32(unsafe.Add(to, out+32), unsafe.Add(to, start+32))
		}
		in, out = in+int(snappySizes[b]), out+length
	}
	return in, out
}
