package parquetio

import (
	"encoding/binary"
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

	// One that outgrows the cache is slow to make and to read. Before a codec that about halves
	// text in any case, it must leave this share.
	largeDictionaryShare = 0.5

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
	leaf    *node
	budget  *offheap.Budget
	cheap   bool // take the encodings that cost least time
	plain   bool // take no delta encoding
	indexed bool // take a dictionary whether or not it pays
	coded   bool // the codec gives frequent bytes fewer bits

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
	case e.cheap || e.closed || e.pause > 0 && !e.indexed || e.leaf.physical == format.Boolean:
		return e.encodeDirect(arena, c)
	case e.dictionary != nil:
		return e.encodeIndexes(arena, c, e.number(arena, c))
	}
	direct, err := e.encodeDirect(arena, c)
	if err != nil {
		return direct, err
	}
	certain := e.indexed || e.lastEntries > 0
	promising := func(entries, bytes int) bool { return e.promising(c, entries, bytes, direct.size(), pagesLeft) }
	if certain || promising(leastDistinct(arena, c.Data, e.offsets(arena, c))) {
		e.dictionary = newInterner(e.budget, c.Offsets != nil, e.lastEntries)
		e.directRatio = float64(direct.size()) / float64(plainSize(c))
		if indexes := e.number(arena, c); certain || promising(e.dictionary.count, e.dictionary.valueBytes()) {
			return e.encodeIndexes(arena, c, indexes)
		}
	}
	e.release()
	e.closed = true
	if c.Len >= PageRows/8 {
		e.pause = dictionaryPause
	}
	return direct, nil
}

func (e *valueEncoder) dictionaryPage() []byte {
	if e.dictionary == nil {
		return nil
	}
	return e.dictionary.page.bytes
}

func plainSize(c *columnar.Column) int {
	if c.Offsets == nil {
		return len(c.Data)
	}
	return 4*c.Len + int(c.Offsets[c.Len]-c.Offsets[0])
}

func appendWithLength(dst, value []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(value))), value...)
}

// promising projects a first page's distinct values and their bytes over the chunk, as if its values
// were drawn evenly from a set of some size.
func (e *valueEncoder) promising(page *columnar.Column, values, valueBytes, directBytes int, pages float64) bool {
	if page.Offsets != nil {
		valueBytes += 4 * values
	}
	distinct := func(set, draws float64) float64 { return -set * math.Expm1(-draws/set) }
	n, seen := page.Len, float64(values)
	set := seen
	for set < 1e9 && distinct(set, float64(n)) < seen-0.5 {
		set *= 1.1
	}
	entries := max(seen, distinct(set, float64(n)*pages))
	pageBytes := entries * float64(valueBytes) / seen
	indexBytes := float64(n) * pages * float64(bits.Len(uint(entries-1))) / 8
	return pageBytes <= maxDictionaryBytes && entries <= maxDictionaryEntries &&
		pageBytes+indexBytes <= e.share(int(entries))*float64(directBytes)*pages
}

// share is the most that a dictionary of so many entries may leave of the bytes.
func (e *valueEncoder) share(entries int) float64 {
	if e.coded && entries > cachedEntries {
		return largeDictionaryShare
	}
	return dictionaryShare
}

// offsets says where physical values start, also those of a fixed size.
func (e *valueEncoder) offsets(arena *offheap.Arena, c *columnar.Column) []int32 {
	if c.Offsets != nil {
		return c.Offsets[:c.Len+1]
	}
	offsets := offheap.Make[int32](arena, c.Len+1)
	for i := range offsets {
		offsets[i] = int32(i * e.leaf.size)
	}
	return offsets
}

func (e *valueEncoder) number(arena *offheap.Arena, c *columnar.Column) []int32 {
	indexes := offheap.Make[int32](arena, c.Len)
	e.dictionary.number(indexes, c.Data, e.offsets(arena, c))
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
	case physical == format.ByteArray && e.plain:
		out.body = arena.Bytes(plainSize(c))[:0]
		for i := range c.Len {
			out.body = appendWithLength(out.body, c.Data[c.Offsets[i]:c.Offsets[i+1]])
		}
	case physical == format.ByteArray && c.Stride > 0:
		out = encoded{format.DeltaLengthByteArray, appendRepeated(room(c.Len)[:0], c.Stride, c.Len), c.Data[c.Offsets[0]:c.Offsets[c.Len]]}
	case physical == format.ByteArray:
		lengths := offheap.Make[int32](arena, c.Len)
		columnar.Lengths(lengths, c.Offsets)
		out = encoded{encoding: format.DeltaLengthByteArray, body: c.Data[c.Offsets[0]:c.Offsets[c.Len]]}
		out.head, err = deltas.EncodeInt32(room(4*c.Len), lengths)
	case e.cheap || e.plain:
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
		if e.closed || float64(len(d.page.bytes)+e.indexBytes) > e.share(d.count)*e.directBytes {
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
