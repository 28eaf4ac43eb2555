// Package records cuts CSV and JSON text into blocks of whole records. It knows no column types.
package records

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"lakeio/native/internal/errs"
)

// The limits of a file.
const (
	MaxRecordBytes = 64 << 20
	MaxColumns     = 16_384 // as many as a spreadsheet has
	MaxDepth       = 64     // of JSON, with the record itself
	MaxValues      = 4 << 20
)

// blockBytes is how much text is handled at once, and how much of it shows the layout of a file.
const blockBytes = 1 << 20

// errMore says that a record goes on past the text at hand.
var errMore = errors.New("the record is incomplete")

// Input is the text of one file, in UTF-8 unless it is damaged.
type Input struct {
	name    string
	reader  io.Reader
	decoded bool

	rest []byte // read, and in no block yet
	eof  bool
	line int64 // that rest starts on
}

// NewInput reads the start of a text. If it is decoded from another encoding, U+FFFD in it stands
// for bytes that the decoder could not read.
func NewInput(name string, reader io.Reader, decoded bool) (*Input, error) {
	in := &Input{name: name, reader: reader, decoded: decoded, line: 1}
	var err error
	in.rest, err = in.read(nil, blockBytes)
	in.rest = bytes.TrimPrefix(in.rest, []byte("\ufeff"))
	return in, err
}

// Head returns the start of the text, until a reader takes it.
func (in *Input) Head() []byte { return in.rest }

// IsBlank reports, as early as Head does, whether the text is only white space.
func (in *Input) IsBlank() bool { return in.eof && len(bytes.TrimSpace(in.rest)) == 0 }

// read appends n bytes, or all that are left.
func (in *Input) read(text []byte, n int) ([]byte, error) {
	for end := len(text) + n; len(text) < end && !in.eof; {
		if len(text) == cap(text) {
			text = slices.Grow(text, min(end-len(text), max(16<<10, 3*len(text))))
		}
		got, err := in.reader.Read(text[len(text):min(end, cap(text))])
		text = text[:len(text)+got]
		if in.eof = err == io.EOF; err != nil && !in.eof { // only io.EOF itself is a clean end
			return nil, ReadError(in.name, err)
		}
	}
	return text, nil
}

// ReadError explains why a file could not be read. An error with no class is a decompressor's.
func ReadError(name string, err error) error {
	if errs.ClassOf(err) == errs.Internal {
		return errs.New(errs.InvalidInput, "%s is damaged or cut short (%w); fetch or compress it again", name, err)
	}
	return fmt.Errorf("cannot read %s: %w", name, err)
}

// next appends the text that is in no block yet, and more of it. What the caller does not use goes
// to putBack.
func (in *Input) next(text []byte) ([]byte, error) {
	if len(in.rest) > MaxRecordBytes {
		return nil, in.refuse(in.line, "the record has over %d MiB, which is the limit; look for a quote or a bracket that is not closed",
			MaxRecordBytes>>20)
	}
	more := blockBytes
	if len(in.rest) >= blockBytes/2 {
		more = min(len(in.rest), MaxRecordBytes+1-len(in.rest))
	}
	return in.read(append(text, in.rest...), more)
}

func (in *Input) putBack(text []byte) { in.rest = append(in.rest[:0], text...) }

func (in *Input) refuse(line int64, format string, args ...any) error {
	return errs.New(errs.InvalidInput, "%s, line %d: %s", in.name, line, fmt.Sprintf(format, args...))
}

// checkText refuses a record, on the present line, that is not text in the file's encoding.
func (in *Input) checkText(record []byte) error {
	if utf8.Valid(record) && (!in.decoded || !bytes.Contains(record, []byte("\ufffd"))) {
		return nil
	}
	at := 0
	for {
		letter, size := utf8.DecodeRune(record[at:])
		if letter == utf8.RuneError && (size <= 1 || in.decoded) {
			break
		}
		at += size
	}
	line, near := in.line+countLines(record[:at]), Show(record[max(0, at-16):min(len(record), at+16)])
	if in.decoded {
		return in.refuse(line, "%s has bytes that its encoding lacks; give the right one with --encoding, or convert the file to UTF-8", near)
	}
	return in.refuse(line, "%s is not UTF-8; name the file's encoding, such as --encoding windows-1252", near)
}

// countLines counts LF, CRLF and CR.
func countLines(text []byte) int64 {
	n := bytes.Count(text, []byte{'\n'})
	if bytes.IndexByte(text, '\r') >= 0 {
		n += bytes.Count(text, []byte{'\r'}) - bytes.Count(text, []byte("\r\n"))
	}
	return int64(n)
}

// Show quotes the start of a value for a message.
func Show(value []byte) string {
	const most = 60
	if utf8.RuneCount(value[:min(len(value), 4*most+4)]) > most {
		return fmt.Sprintf("%.*q...", most, value)
	}
	return fmt.Sprintf("%q", value)
}
