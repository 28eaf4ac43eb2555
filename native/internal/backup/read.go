package backup

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/klauspost/compress/gzip"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/store"
)

// maxLineBytes holds the largest definition, even if JSON must escape all of it.
const maxLineBytes = 8 * catalog.MaxDefinitionBytes

// Read visits the rows of a backup. They are known to be right only when it has returned no error.
func Read(ctx context.Context, s store.Store, path string, visit catalog.RowVisitor) (Header, Trailer, error) {
	file, err := s.Open(ctx, path, -1)
	if err != nil {
		return Header{}, Trailer{}, err
	}
	defer func() { _ = file.Close() }() // it was only read
	r := &reader{source: &sequential{ctx: ctx, file: file}, visit: visit, tally: newTally()}
	if err = r.run(); err == nil {
		return r.header, r.tally.trailer(), nil
	}
	if failure := cmp.Or(r.source.failure, r.failure); failure != nil {
		return Header{}, Trailer{}, failure
	}
	return Header{}, Trailer{}, errs.New(errs.Corrupt,
		"%s is damaged, or is not a backup of a catalog: %s; restore another", s.Location(path), err.Error())
}

// sequential reads a file from its start, and keeps the store's failure apart from bad content.
type sequential struct {
	ctx     context.Context //nolint:containedctx // io.Reader's Read has no argument
	file    store.File
	offset  int64
	failure error
}

func (s *sequential) Read(p []byte) (int, error) {
	if s.offset == s.file.Size() {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), s.file.Size()-s.offset)]
	if s.failure = s.file.ReadAt(s.ctx, p, s.offset); s.failure != nil {
		return 0, s.failure
	}
	s.offset += int64(len(p))
	return len(p), nil
}

type reader struct {
	source *sequential
	visit  catalog.RowVisitor
	// failure is an error that does not mean damage.
	failure error

	header Header
	tally  *tally
	table  *catalog.Layout
	ended  bool
}

func (r *reader) run() error {
	text, err := gzip.NewReader(bufio.NewReaderSize(r.source, bufferBytes))
	if err != nil {
		return err
	}
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, maxLineBytes)
	for number := 1; lines.Scan(); number++ {
		if err := r.take(number, lines.Bytes()); err != nil {
			return cmp.Or(lines.Err(), fmt.Errorf("line %d: %w", number, err))
		}
	}
	if lines.Err() == nil && !r.ended {
		return errors.New("it is cut off")
	}
	return lines.Err()
}

func (r *reader) take(number int, line []byte) error {
	switch {
	case number == 1:
		return r.takeHeader(line)
	case r.ended:
		return errors.New("it goes on after its end")
	case len(line) > 0 && line[0] == '[':
		r.digest(line)
		return r.takeRow(line)
	}
	var object struct {
		section
		Trailer
	}
	if err := json.Unmarshal(line, &object); err != nil {
		return err
	}
	if r.ended = object.Table == ""; r.ended {
		if object.Trailer != r.tally.trailer() {
			return errors.New("the rows do not match their checksum")
		}
		return nil
	}
	r.digest(line)
	at := slices.IndexFunc(catalog.Dumped, func(l *catalog.Layout) bool {
		return l.Name == object.Table && slices.Equal(l.Columns, object.Columns)
	})
	if at < 0 {
		return fmt.Errorf("no catalog has a table %.80q with those columns", object.Table)
	}
	r.table = catalog.Dumped[at]
	return nil
}

func (r *reader) digest(line []byte) {
	r.tally.digest.Write(line)
	r.tally.digest.Write([]byte{'\n'})
}

func (r *reader) takeHeader(line []byte) error {
	h := &r.header
	if json.Unmarshal(line, h) != nil || h.Signature != signature {
		return errors.New("it has no header")
	}
	if h.Version > version || h.CatalogFormat > catalog.FormatVersion {
		r.failure = errs.New(errs.InvalidInput,
			"the backup has version %d and a catalog of format %d, and this release of lakeio reads up to %d and %d; upgrade to %.20q",
			h.Version, h.CatalogFormat, version, catalog.FormatVersion, h.Release)
	}
	return r.failure
}

func (r *reader) takeRow(line []byte) (err error) {
	var values []json.RawMessage
	if err := json.Unmarshal(line, &values); err != nil {
		return err
	}
	if r.table == nil || len(values) != len(r.table.Columns) {
		return errors.New("the row does not fit its table")
	}
	row := make([]any, len(values))
	for i, value := range values {
		if row[i], err = parseValue(value, r.table.Types[i]); err != nil {
			return err
		}
	}
	r.tally.countRow(r.table)
	r.failure = r.visit(r.table, row)
	return r.failure
}

func parseValue(value json.RawMessage, kind catalog.ColumnType) (any, error) {
	switch {
	case string(value) == "null":
		return nil, nil
	case kind == catalog.Integer:
		return strconv.ParseInt(string(value), 10, 64)
	case kind == catalog.Text:
		var text string
		err := json.Unmarshal(value, &text)
		return text, err
	default:
		bytes := []byte{}
		err := json.Unmarshal(value, &bytes)
		return bytes, err
	}
}
