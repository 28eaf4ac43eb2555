package columnar

import (
	"bytes"
	"encoding/binary"
	"unicode/utf8"

	"lakeio/native/internal/offheap"
)

// NullCount counts the column's NULLs.
func (c *Column) NullCount() int { return bytes.Count(c.Valid, []byte{0}) }

// packBits turns bytes of 0 or 1 into an Arrow bitmap.
func packBits(arena *offheap.Arena, values []byte) []byte {
	bitmap := arena.Bytes((len(values) + 7) / 8)
	var tail [8]byte
	for i := range bitmap {
		word := values[i*8:]
		if len(word) < 8 {
			copy(tail[:], word)
			word = tail[:]
		}
		// The product moves the low bit of byte k to bit 56+k.
		bitmap[i] = byte(binary.LittleEndian.Uint64(word) * 0x0102040810204080 >> 56)
	}
	return bitmap
}

// unpackBits turns n bits of an Arrow bitmap, from bit first, into bytes of 0 or 1.
func unpackBits(arena *offheap.Arena, bitmap []byte, first, n int) []byte {
	skip := first % 8
	bitmap = bitmap[first/8:][:(skip+n+7)/8]
	values := arena.Bytes(len(bitmap) * 8)
	for i, b := range bitmap {
		// Byte k keeps only bit k of its copy; adding 0x7f carries any such bit to the top.
		spread := uint64(b) * 0x0101010101010101 & 0x8040201008040201
		binary.LittleEndian.PutUint64(values[i*8:], (spread+0x7f7f7f7f7f7f7f7f)>>7&0x0101010101010101)
	}
	return values[skip : skip+n]
}

// ValidUTF8 reports whether every value of a String or Binary column is UTF-8.
func ValidUTF8(c *Column) bool {
	end := c.Offsets[c.Len]
	data := c.Data[c.Offsets[0]:end]
	if isASCII(data) {
		return true
	}
	for _, offset := range c.Offsets[:c.Len] {
		if offset < end && !utf8.RuneStart(c.Data[offset]) {
			return false
		}
	}
	return utf8.Valid(data)
}

func isASCII(data []byte) bool {
	var seen uint64
	for ; len(data) >= 32; data = data[32:] {
		seen |= binary.LittleEndian.Uint64(data) | binary.LittleEndian.Uint64(data[8:]) |
			binary.LittleEndian.Uint64(data[16:]) | binary.LittleEndian.Uint64(data[24:])
	}
	for _, b := range data {
		seen |= uint64(b)
	}
	return seen&0x8080808080808080 == 0
}
