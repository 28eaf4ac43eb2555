package parquetio

import (
	"errors"
	"math/bits"

	"github.com/parquet-go/parquet-go/format"

	"lakeio/native/internal/errs"
	"lakeio/native/internal/offheap"
)

// usualHeaderBytes holds a page header that has no long statistics.
const usualHeaderBytes = 128

// pageReader walks the pages of a column chunk. It holds one decompressed page and the dictionary.
type pageReader struct {
	file   *File
	leaf   *node
	chunk  *chunk
	source source

	position   int64 // of the next page
	ordinal    int   // of the next page in the chunk
	unloaded   int64 // values in the pages from position on; too many once pages have been skipped
	dictionary dictionary

	// On a disk a page is read with what follows it, which spares the next header a system call.
	following      span
	followingBytes [usualHeaderBytes]byte

	// The current data page:
	page       buffer
	left       int // entries
	reps, defs hybridDecoder
	decoder    valueDecoder
}

func (r *pageReader) close() {
	r.dropPage()
	r.dictionary.release()
	r.source.close()
}

func (r *pageReader) dropPage() {
	r.page.release()
	r.left = 0
}

// loadPage reads the next page, which need not be a data page.
func (r *pageReader) loadPage() error {
	r.dropPage()
	h, stored, err := r.readStored()
	if err != nil {
		return err
	}
	defer stored.release()
	if h.kind == format.IndexPage {
		return nil
	}
	body, err := r.expand(&h, &stored)
	switch {
	case err != nil:
		return err
	case h.kind == format.DictionaryPage:
		defer r.dropPage()
		return r.loadDictionary(&h)
	case int64(h.count) > r.unloaded:
		return corrupt("its pages have more values than the footer gives")
	case h.kind == format.DataPageV2:
		r.reps = hybridDecoder{src: r.page.bytes[:h.repBytes], width: bits.Len8(r.leaf.lists)}
		r.defs = hybridDecoder{src: r.page.bytes[h.repBytes:][:h.defBytes], width: bits.Len8(r.leaf.present)}
	default:
		if r.reps, body, err = r.cutLevels(body, h.repEncoding, r.leaf.lists, h.count); err != nil {
			return err
		}
		if r.defs, body, err = r.cutLevels(body, h.defEncoding, r.leaf.present, h.count); err != nil {
			return err
		}
	}
	r.left = h.count
	r.unloaded -= int64(h.count)
	r.decoder = valueDecoder{
		physical:   r.leaf.physical,
		encoding:   h.encoding,
		page:       &r.page,
		src:        body,
		dictionary: &r.dictionary,
	}
	return r.decoder.start(r.leaf.size, h.count)
}

// readStored returns the next page as it is stored, verified.
func (r *pageReader) readStored() (pageHeader, buffer, error) {
	h, err := r.readHeader()
	if err != nil {
		return h, buffer{}, err
	}
	// Early parquet-mr left the dictionary's header out of a chunk's size, so a page may end after it.
	at := span{r.position, r.position + int64(h.stored)}
	if !r.file.body.contains(at) {
		return h, buffer{}, corrupt("a page lies outside the file")
	}
	following := span{at.to, at.to}
	if !r.file.remote() {
		following.to = max(at.to, min(at.to+usualHeaderBytes, r.chunk.bytes.to, r.file.body.to))
	}
	stored, err := r.source.read(span{at.from, following.to})
	if err != nil {
		return h, buffer{}, err
	}
	copy(r.followingBytes[:], stored.bytes[h.stored:])
	r.following, stored.bytes = following, stored.bytes[:h.stored]
	r.position = at.to
	r.ordinal++
	r.source.passed(r.position)
	if (h.hasCRC || r.file.ours) && !r.file.ignoreChecksums && updateCRC(0, stored.bytes) != h.crc {
		stored.release()
		return h, buffer{}, corrupt("the page at byte %d does not match its checksum", at.from)
	}
	return h, stored, nil
}

func (r *pageReader) readHeader() (pageHeader, error) {
	if r.position >= r.chunk.bytes.to {
		return pageHeader{}, corrupt("its pages end before its rows do")
	}
	if r.following.from == r.position {
		if h, err := r.takeHeader(r.followingBytes[:r.following.size()]); err == nil {
			return h, nil
		}
	}
	limit := min(r.file.body.to-r.position, maxHeaderBytes)
	for size := min(limit, r.source.nearby(r.position, usualHeaderBytes)); ; size = min(limit, 8*size) {
		src, err := r.source.read(span{r.position, r.position + size})
		if err != nil {
			return pageHeader{}, err
		}
		h, err := r.takeHeader(src.bytes)
		src.release()
		switch {
		case err == nil:
			return h, nil
		case !errors.Is(err, errShortMetadata) || size == limit:
			return h, corrupt("the page header at byte %d is malformed, or does not match its checksum", r.position)
		}
	}
}

var errHeaderSum = errors.New("wrong checksum")

// takeHeader moves past the header that src starts with, if that is whole and intact.
func (r *pageReader) takeHeader(src []byte) (pageHeader, error) {
	h, length, err := parseHeader(src)
	switch {
	case err != nil:
		return h, err
	case !r.file.ignoreChecksums && !r.chunk.sums.match(firstHeaderSum+r.ordinal, src[:length]):
		return h, errHeaderSum
	}
	r.position += int64(length)
	return h, nil
}

// expand decompresses a page into r.page, and returns what follows the levels of version 2.
func (r *pageReader) expand(h *pageHeader, stored *buffer) ([]byte, error) {
	codec, levels := r.chunk.codec, h.repBytes+h.defBytes
	if h.uncompressed {
		codec = format.Uncompressed
	}
	if err := checkExpansion(codec, h.stored-levels, h.size-levels); err != nil {
		return nil, err
	}
	if max(h.size, h.stored) > MaxPageBytes {
		return nil, errs.New(errs.InvalidInput, "a page is over %d MiB; rewrite the file with smaller pages", MaxPageBytes>>20)
	}
	// A view of a large fetch is copied, or a batch would keep all of the fetch alive.
	if codec == format.Uncompressed && !stored.shared {
		r.page = stored.take()
		return r.page.bytes[levels:], nil
	}
	start := (levels + 63) &^ 63 // values that become a column's stay aligned
	r.page = newBuffer(r.file.budget, start+h.size-levels)
	copy(r.page.bytes, stored.bytes[:levels])
	body := r.page.bytes[start:]
	return body, decompress(codec, body[:len(body):len(body)+offheap.Slack], stored.bytes[levels:])
}

func (r *pageReader) loadDictionary(h *pageHeader) error {
	if h.encoding != format.Plain && h.encoding != plainDictionary {
		return corrupt("a dictionary cannot have the encoding number %d", h.encoding)
	}
	if err := r.dictionary.load(r.leaf, &r.page, h.count); err != nil || r.file.ours {
		return err
	}
	return r.dictionary.checkText(r.leaf)
}

// cutLevels splits count levels of at most limit off a page of version 1.
func (r *pageReader) cutLevels(src []byte, e format.Encoding, limit byte, count int) (hybridDecoder, []byte, error) {
	width := bits.Len8(limit)
	switch size := (count*width + 7) / 8; {
	case limit == 0:
		return hybridDecoder{}, src, nil
	case e == format.RLE:
		levels, rest, err := cutPrefixed(src)
		return hybridDecoder{src: levels, width: width}, rest, err
	case e != format.BitPacked:
		return hybridDecoder{}, nil, corrupt("levels cannot have the encoding number %d", e)
	case size > len(src):
		return hybridDecoder{}, nil, errShortPage
	default:
		return legacyLevels(r.page.arena, src[:size], width, count), src[size:], nil
	}
}
