package store

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"sync"

	"lakeio/native/internal/offheap"
)

const (
	// Parts double in size after every partsPerSize, so that maxParts hold 7.8 TiB and the largest
	// is under S3's 5 GiB.
	firstPartSize = 8 << 20
	partsPerSize  = 1000
	maxParts      = 10_000

	minChunk = 32 << 10
	maxChunk = 1 << 20
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// partSize returns the size of the part that follows n others.
func partSize(n int) int64 { return firstPartSize << (n / partsPerSize) }

// part is the body of one PUT. It grows by chunks from the off-heap pool, so it holds little more
// than was written to it and never moves a byte twice.
type part struct {
	arena  *offheap.Arena
	chunks [][]byte
	size   int64
	crc    uint32
}

func newPart(budget *offheap.Budget) *part { return &part{arena: budget.NewArena()} }

func (p *part) append(data []byte) {
	for len(data) > 0 {
		last := len(p.chunks) - 1
		if last < 0 || len(p.chunks[last]) == cap(p.chunks[last]) {
			size := int(min(max(p.size, minChunk), maxChunk))
			p.chunks = append(p.chunks, p.arena.Bytes(size)[:0:size])
			last++
		}
		n := min(len(data), cap(p.chunks[last])-len(p.chunks[last]))
		p.chunks[last] = append(p.chunks[last], data[:n]...)
		p.crc = crc32.Update(p.crc, castagnoli, data[:n])
		p.size += int64(n)
		data = data[n:]
	}
}

func (p *part) release() { p.arena.Release() }

// checksum returns the CRC32C as S3 spells it.
func (p *part) checksum() string {
	return base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint32(nil, p.crc))
}

var errRequestEnded = errors.New("the request has ended")

// partReader is a part as the body of one attempt. net/http may go on reading a body after the
// request has returned, when the chunks may be unmapped: detach cuts it off first.
type partReader struct {
	mu       sync.Mutex
	part     *part // nil once detached
	position int64

	chunk      int   // a chunk that starts at or before position
	chunkStart int64 // and where it starts
}

func (r *partReader) detach() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.part = nil
}

func (r *partReader) Read(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.part == nil {
		return 0, errRequestEnded
	}
	for ; r.chunk < len(r.part.chunks); r.chunk++ {
		chunk := r.part.chunks[r.chunk]
		if at := r.position - r.chunkStart; at < int64(len(chunk)) {
			n := copy(p, chunk[at:])
			r.position += int64(n)
			return n, nil
		}
		r.chunkStart += int64(len(chunk))
	}
	return 0, io.EOF
}

func (r *partReader) Seek(offset int64, whence int) (int64, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.part == nil:
		return 0, errRequestEnded
	case whence == io.SeekCurrent:
		offset += r.position
	case whence == io.SeekEnd:
		offset += r.part.size
	}
	if offset < 0 {
		return 0, errors.New("seek before the start of a part")
	}
	r.position, r.chunk, r.chunkStart = offset, 0, 0
	return offset, nil
}
