package parquetio

import (
	"encoding/binary"

	"github.com/parquet-go/parquet-go/encoding/bytestreamsplit"
	"github.com/parquet-go/parquet-go/format"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
)

// plainDictionary is what older writers call the encodings of a dictionary and of its indexes.
const plainDictionary format.Encoding = 2

// dictionary is a decoded dictionary page.
type dictionary struct {
	values
	longest int
	loaded  bool
}

// load decodes a page of count entries.
func (d *dictionary) load(leaf *node, page *buffer, count int) error {
	if d.loaded {
		return corrupt("it has two dictionaries")
	}
	decoder := valueDecoder{physical: leaf.physical, page: page, src: page.bytes}
	if leaf.physical == format.ByteArray {
		if 4*count > len(page.bytes) {
			return errShortPage
		}
		decoder.average = float64(len(page.bytes))
	}
	d.values, d.longest, d.loaded = newValues(page.budget, leaf.size, count), leaf.size, true
	if err := decoder.read(&d.values, count); err != nil {
		return err
	}
	offsets := offheap.Cast[int32](d.offsets.bytes)
	for i := 1; i < len(offsets); i++ {
		d.longest = max(d.longest, int(offsets[i]-offsets[i-1]))
	}
	return nil
}

var errBadText = corrupt("a string is not UTF-8")

// checkText returns an error if a leaf holds strings, and one of these is not UTF-8.
func (v *values) checkText(leaf *node) error {
	if leaf.typ.Kind != schema.String {
		return nil
	}
	c := columnar.Column{Len: v.count, Offsets: offheap.Cast[int32](v.offsets.bytes), Data: v.data.bytes}
	if !columnar.ValidUTF8(&c) {
		return errBadText
	}
	return nil
}

// valueDecoder reads the values of one page.
type valueDecoder struct {
	physical   format.Type
	encoding   format.Encoding
	page       *buffer
	src        []byte // what is left of the page
	dictionary *dictionary

	// average is the bytes that a byte array is expected to take. Where a few stored bytes can stand
	// for many, it is the most that one can take.
	average float64

	bit               int           // PLAIN booleans
	runs              hybridDecoder // dictionary indexes and RLE booleans
	lengths, prefixes deltaDecoder  // lengths also holds DELTA_BINARY_PACKED integers
	even              bool          // every length is lengths.last
	previous          []byte        // DELTA_BYTE_ARRAY
}

// start prepares to read at most count values of the given size.
func (d *valueDecoder) start(size, count int) (err error) {
	if len(d.src) == 0 { // some writers store nothing for a page of NULLs
		d.encoding = format.Plain
	}
	d.average = float64(len(d.src)) / float64(max(1, count))
	isInteger := d.physical == format.Int32 || d.physical == format.Int64
	switch e := d.encoding; {
	case e == format.Plain:
	case e == format.RLEDictionary || e == plainDictionary:
		d.encoding = format.RLEDictionary
		if !d.dictionary.loaded || d.src[0] > 32 {
			return errBadIndex
		}
		d.runs = hybridDecoder{src: d.src[1:], width: int(d.src[0])}
		d.average = float64(d.dictionary.longest)
	case e == format.RLE && d.physical == format.Boolean:
		d.runs.width = 1
		d.runs.src, _, err = cutPrefixed(d.src)
	case e == format.DeltaBinaryPacked && isInteger:
		d.lengths, err = newDeltaDecoder(d.src)
	case e == format.DeltaLengthByteArray && d.physical == format.ByteArray:
		err = d.cutLengths(&d.lengths, count)
	case e == format.DeltaByteArray && d.physical >= format.ByteArray:
		err = d.startPrefixed(count)
	case e == format.ByteStreamSplit && size > 1 || e == format.ByteStreamSplit && d.physical == format.FixedLenByteArray:
		err = d.joinStreams(size)
	default:
		err = corrupt("%s values cannot have the encoding number %d", d.physical, e)
	}
	return err
}

// cutPrefixed splits off the bytes that a 32-bit length announces.
func cutPrefixed(src []byte) (part, rest []byte, err error) {
	if len(src) < 4 || int(binary.LittleEndian.Uint32(src)) > len(src)-4 {
		return nil, nil, errShortPage
	}
	end := 4 + binary.LittleEndian.Uint32(src)
	return src[4:end], src[end:], nil
}

// cutLengths splits off up to count delta-encoded lengths.
func (d *valueDecoder) cutLengths(into *deltaDecoder, count int) (err error) {
	if *into, err = newDeltaDecoder(d.src); err != nil {
		return err
	}
	if into.left > count {
		return errBadDeltas
	}
	if d.src, d.even = into.skipRepeats(); !d.even {
		d.src, err = into.rest()
	}
	return err
}

func (d *valueDecoder) startPrefixed(count int) error {
	if err := d.cutLengths(&d.prefixes, count); err != nil {
		return err
	}
	if err := d.cutLengths(&d.lengths, count); err != nil {
		return err
	}
	longest, err := d.longestPrefixed()
	d.average = float64(longest)
	return err
}

// joinStreams rewrites a BYTE_STREAM_SPLIT page as PLAIN, in place.
func (d *valueDecoder) joinStreams(size int) error {
	if len(d.src)%size != 0 {
		return errShortPage
	}
	scratch := newBuffer(d.page.budget, len(d.src))
	defer scratch.release()
	var (
		split  bytestreamsplit.Encoding
		joined []byte
		err    error
	)
	switch size {
	case 4:
		var floats []float32
		floats, err = split.DecodeFloat(offheap.Cast[float32](scratch.bytes), d.src)
		joined = offheap.Cast[byte](floats)
	case 8:
		var floats []float64
		floats, err = split.DecodeDouble(offheap.Cast[float64](scratch.bytes), d.src)
		joined = offheap.Cast[byte](floats)
	default:
		joined, err = split.DecodeFixedLenByteArray(scratch.bytes, d.src, size)
	}
	if err != nil {
		return corrupt("a page's byte streams are malformed: %s", err.Error())
	}
	copy(d.src, joined)
	d.encoding = format.Plain
	return nil
}

// read adds n values to out.
func (d *valueDecoder) read(out *values, n int) (err error) {
	switch {
	case n == 0:
	case d.encoding == format.Plain:
		err = d.readPlain(out, n)
	case d.encoding == format.RLEDictionary:
		err = d.readIndexed(out, n)
	case d.encoding == format.DeltaLengthByteArray:
		err = d.readLengths(out, n)
	case d.encoding == format.DeltaByteArray:
		err = d.readPrefixed(out, n)
	default:
		err = d.readNumbers(out, n)
	}
	out.count += n
	return err
}

func (d *valueDecoder) readNumbers(out *values, n int) error {
	dst, err := out.extend(n * out.size)
	switch {
	case err != nil:
		return err
	case d.physical == format.Boolean:
		return d.runs.readBytes(dst, 1)
	case d.physical == format.Int32:
		return readDeltas(&d.lengths, offheap.Cast[int32](dst))
	default:
		return readDeltas(&d.lengths, offheap.Cast[int64](dst))
	}
}
