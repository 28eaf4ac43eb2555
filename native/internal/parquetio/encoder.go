package parquetio

import (
	"math"
	"math/bits"

	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/offheap"
)

const (
	// Past these a chunk's later pages do without its dictionary, which a reader has to keep.
	maxDictionaryBytes   = 1 << 20
	maxDictionaryEntries = 1 << 16

	// A dictionary is used if it leaves at most this share of the bytes. It needs a margin because
	// the plain form compresses better.
	dictionaryShare = 0.7

	// A leaf whose dictionary did not pay goes without for this many row groups.
	dictionaryPause = 8
)

// encoded is a page's values: head and then body, which may still be the caller's memory.
type encoded struct {
	encoding   format.Encoding
	head, body []byte
}

func (e encoded) size() int { return len(e.head) + len(e.body) }

// valueEncoder picks the encodings of one leaf's pages, and remembers what paid.
type valueEncoder struct {
	leaf   *node
	budget *offheap.Budget
	cheap  bool // take the encodings that cost least time

	pause       int // row groups until a dictionary is tried again
	lastEntries int // of the last dictionary, if it paid

	// In the current chunk:
	dictionary  *interner
	closed      bool    // to further entries
	directRatio float64 // of the first page's size without a dictionary to its PLAIN size
	directBytes float64 // that the indexed values would have taken without it
	indexBytes  int
}

// encode encodes physical values. pagesLeft estimates the pages to come in the chunk, this included.
func (e *valueEncoder) encode(arena *offheap.Arena, c *columnar.Column, pagesLeft float64) (encoded, error) {
	switch {
	case c.Len == 0:
		return encoded{encoding: format.Plain}, nil
	case e.cheap || e.closed || e.pause > 0 || e.leaf.physical == format.Boolean:
		return e.encodeDirect(arena, c)
	case e.dictionary != nil:
		return e.encodeIndexes(arena, c, e.number(arena, c))
	}
	direct, err := e.encodeDirect(arena, c)
	if err != nil {
		return direct, err
	}
	e.dictionary = newInterner(e.budget, c.Offsets != nil, e.lastEntries)
	e.directRatio = float64(direct.size()) / float64(plainSize(c))
	indexes := e.number(arena, c)
	if e.lastEntries > 0 || e.promising(c.Len, direct.size(), pagesLeft) {
		return e.encodeIndexes(arena, c, indexes)
	}
	e.release()
	e.closed = true
	if c.Len >= PageRows/8 {
		e.pause = dictionaryPause
	}
	return direct, nil
}

func plainSize(c *columnar.Column) int {
	if c.Offsets == nil {
		return len(c.Data)
	}
	return 4*c.Len + int(c.Offsets[c.Len]-c.Offsets[0])
}

// promising projects the dictionary of a first page of n values over the chunk, as if its values
// were drawn evenly from a set of some size.
func (e *valueEncoder) promising(n, directBytes int, pages float64) bool {
	distinct := func(set, draws float64) float64 { return -set * math.Expm1(-draws/set) }
	seen := float64(e.dictionary.count)
	set := seen
	for set < 1e9 && distinct(set, float64(n)) < seen-0.5 {
		set *= 1.1
	}
	entries := max(seen, distinct(set, float64(n)*pages))
	pageBytes := entries * float64(len(e.dictionary.page.bytes)) / seen
	indexBytes := float64(n) * pages * float64(bits.Len(uint(entries-1))) / 8
	return pageBytes <= maxDictionaryBytes && entries <= maxDictionaryEntries &&
		pageBytes+indexBytes <= dictionaryShare*float64(directBytes)*pages
}

func (e *valueEncoder) number(arena *offheap.Arena, c *columnar.Column) []int32 {
	offsets := c.Offsets
	if offsets == nil {
		offsets = offheap.Make[int32](arena, c.Len+1)
		for i := range offsets {
			offsets[i] = int32(i * e.leaf.size)
		}
	}
	indexes := offheap.Make[int32](arena, c.Len)
	e.dictionary.number(indexes, c.Data, offsets)
	return indexes
}

func (e *valueEncoder) encodeIndexes(arena *offheap.Arena, c *columnar.Column, indexes []int32) (encoded, error) {
	width := max(1, bits.Len(uint(e.dictionary.count-1)))
	dst := arena.Bytes(5*len(indexes) + 128)
	runs, err := (&rle.Encoding{BitWidth: width}).EncodeInt32(dst[1:1], indexes)
	dst[0] = byte(width)
	e.indexBytes += len(runs)
	e.directBytes += e.directRatio * float64(plainSize(c))
	e.closed = len(e.dictionary.page.bytes) > maxDictionaryBytes || e.dictionary.count > maxDictionaryEntries
	return encoded{encoding: format.RLEDictionary, body: append(dst[:1], runs...)}, err
}

// encodeDirect encodes values without a dictionary.
func (e *valueEncoder) encodeDirect(arena *offheap.Arena, c *columnar.Column) (out encoded, err error) {
	var deltas delta.BinaryPackedEncoding
	room := func(size int) []byte { return arena.Bytes(size + size/16 + 2048) } // or the library would allocate
	out = encoded{encoding: format.Plain, body: c.Data}
	var packed []byte
	switch physical := e.leaf.physical; {
	case physical == format.Boolean:
		out.body = arena.Bytes((c.Len + 7) / 8)
		packBooleans(out.body, c.Data)
	case physical == format.ByteArray:
		lengths := offheap.Make[int32](arena, c.Len)
		for i, end := range c.Offsets[1:][:len(lengths)] {
			lengths[i] = end - c.Offsets[i]
		}
		out = encoded{encoding: format.DeltaLengthByteArray, body: c.Data[c.Offsets[0]:c.Offsets[c.Len]]}
		out.head, err = deltas.EncodeInt32(room(4*c.Len), lengths)
	case e.cheap:
	case physical == format.Int32:
		packed, err = deltas.EncodeInt32(room(len(c.Data)), columnar.Values[int32](c))
	case physical == format.Int64:
		packed, err = deltas.EncodeInt64(room(len(c.Data)), columnar.Values[int64](c))
	}
	if packed != nil && len(packed) < len(c.Data)*7/8 {
		out = encoded{encoding: format.DeltaBinaryPacked, body: packed}
	}
	return out, err
}

// endChunk notes whether the dictionary paid, and frees it.
func (e *valueEncoder) endChunk() {
	e.pause, e.lastEntries = max(0, e.pause-1), 0
	if d := e.dictionary; d != nil {
		if e.closed || float64(len(d.page.bytes)+e.indexBytes) > dictionaryShare*e.directBytes {
			e.pause = dictionaryPause
		} else {
			e.lastEntries = d.count
		}
	}
	e.release()
	e.closed, e.directBytes, e.indexBytes = false, 0, 0
}

func (e *valueEncoder) release() {
	if e.dictionary != nil {
		e.dictionary.release()
		e.dictionary = nil
	}
}
