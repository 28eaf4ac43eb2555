package ingest

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"lakeio/native/cmd/lakeio/internal/ingest/records"
	"lakeio/native/internal/parallel"
	"lakeio/native/internal/store"
)

const (
	remoteReadSize = 8 << 20
	maxZstdWindow  = 128 << 20
)

// storedBytes reads a file from start to end.
type storedBytes struct {
	ctx    context.Context //nolint:containedctx // io.Reader has no argument for it
	file   store.File
	offset int64
	count  func(int64)
}

func (s *storedBytes) Read(p []byte) (int, error) {
	if s.offset == s.file.Size() {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), s.file.Size()-s.offset)]
	if err := s.file.ReadAt(s.ctx, p, s.offset); err != nil {
		return 0, err
	}
	s.offset += int64(len(p))
	s.count(int64(len(p)))
	return len(p), nil
}

// otherFormats are known by their first bytes, so that the message can name them.
var otherFormats = map[string]string{
	"PK\x03\x04":       "a ZIP archive or an Excel workbook; unpack it, or save the sheet as CSV",
	"\xd0\xcf\x11\xe0": "an Excel workbook; save the sheet as CSV",
	"BZh91AY":          "compressed with bzip2; pipe bzcat into lakeio import -",
	"\xfd7zXZ":         "compressed with xz; pipe xzcat into lakeio import -",
	"Obj\x01":          "Avro; convert it to Parquet",
	"PAR1\x15":         "Parquet; decompress it if it is compressed, and use --input-format parquet",
	"\xff\xfe\x00\x00": "UTF-32; convert it to UTF-8",
}

// withText opens a file of text, and settles its format.
func (j *job) withText(ctx context.Context, f *source, use func(*records.Input) error) error {
	file, err := j.session.OpenBytes(ctx, f.Entry)
	if err != nil {
		return err
	}
	defer file.Close()
	size := int64(64 << 10)
	if file.Remote() {
		size = remoteReadSize
	}
	text := bufio.NewReaderSize(&storedBytes{ctx: ctx, file: file, count: j.count}, int(min(size, f.Bytes)))
	magic, err := peek(text)
	var packed io.ReadCloser
	switch {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		packed, err = gzip.NewReader(text)
	case bytes.HasPrefix(magic, []byte("\x28\xb5\x2f\xfd")):
		var decoder *zstd.Decoder
		if decoder, err = zstd.NewReader(text, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow)); err == nil {
			packed = decoder.IOReadCloser()
		}
	}
	if err == nil && packed != nil {
		defer packed.Close()
		text = bufio.NewReader(packed)
		magic, err = peek(text)
	}
	if err != nil {
		return records.ReadError(f.name, err)
	}
	for start, what := range otherFormats {
		if bytes.HasPrefix(magic, []byte(start)) {
			return invalid("%s is %s", f.name, what)
		}
	}
	in, err := j.decode(f, text, magic)
	if err != nil {
		return err
	}
	if f.format == "" {
		f.format = csvFormat
		if head := bytes.TrimLeft(in.Head(), " \t\r\n["); len(head) > 0 && (head[0] == '{' || head[0] == ']') {
			f.format = jsonFormat
		}
	}
	return use(in)
}

func peek(text *bufio.Reader) ([]byte, error) {
	magic, err := text.Peek(8)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return magic, err
}

// decode lets a byte-order mark win over --encoding.
func (j *job) decode(f *source, text io.Reader, magic []byte) (*records.Input, error) {
	from := j.encoding
	if bytes.HasPrefix(magic, []byte("\xff\xfe")) || bytes.HasPrefix(magic, []byte("\xfe\xff")) {
		from = unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM)
	}
	if from == nil || bytes.HasPrefix(magic, []byte("\ufeff")) {
		return records.NewInput(f.name, text, false)
	}
	return records.NewInput(f.name, transform.NewReader(text, from.NewDecoder()), true)
}

// eachBlock reads a file beside the work on it, with blocks that it takes in turn.
func eachBlock[B any](ctx context.Context, blocks *[3]B, next func(*B) (more bool, err error), use func(*B) error) error {
	// One block is being filled, one waits, and one is in use.
	filled, stop := make(chan *B, len(blocks)-2), make(chan struct{})
	reading := parallel.Go(func() (err error) {
		defer close(filled)
		for i, more := 0, true; more; i++ {
			b := &blocks[i%len(blocks)]
			if more, err = next(b); err != nil {
				return err
			}
			select {
			case filled <- b:
			case <-stop:
				return nil
			}
		}
		return nil
	})
	defer func() {
		close(stop)
		<-reading.Done()
	}()
	for b := range filled {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := use(b); err != nil {
			return err
		}
	}
	return reading.Wait()
}
