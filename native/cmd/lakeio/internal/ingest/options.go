package ingest

import (
	"io"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"

	lakeio "lakeio/native"
	"lakeio/native/cmd/lakeio/internal/ingest/records"
	"lakeio/native/cmd/lakeio/internal/ingest/scalar"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/options"
	"lakeio/native/internal/schema"
)

// Options are the arguments and flags of the command, which docs/import.md explains. A text that
// is empty, or a pointer that is nil, was not given.
type Options struct {
	Files     []string
	Stdin     io.Reader // is the file "-"
	Access    lakeio.Access
	Recursive bool
	Format    string

	Table string
	// Spec defines a new table. With a nil PartitionBy it follows the folders.
	Spec         lakeio.TableSpec
	Overwrite    bool
	EvolveSchema bool
	ChangeColumn string
	DryRun       bool

	// Types are by column, or by the dotted path of a member.
	Types       map[string]*schema.Type
	SkipColumns []string

	Encoding    string
	Nulls       []string
	DecimalMark string
	DateOrder   string
	FirstYear   int
	TimeZone    string
	LastKeyWins bool

	Delimiter  string
	Quoting    string
	KeepSpaces bool
	HeaderLine *int
	DataLine   int
	FooterRows *int
	PadRows    bool
	Columns    []string

	KeepEmptyRows bool

	// Progress, unless it is nil, starts a pass over so many bytes, and returns what counts them.
	Progress func(pass string, total int64) (add func(int64))

	// Tests see the rows of a dry run here.
	observe func(arrow.RecordBatch)
}

type format string

const (
	csvFormat     format = "csv"
	jsonFormat    format = "json"
	parquetFormat format = "parquet"
)

// settings are the Options that needed parsing.
type settings struct {
	format   format
	encoding encoding.Encoding // nil for UTF-8
	dialect  records.Dialect
	mark     byte
	order    scalar.Order
	zone     *time.Location
}

// maxFooterRows bounds the rows that are held back.
const maxFooterRows = 1000

func invalid(format string, args ...any) error { return errs.New(errs.InvalidInput, format, args...) }

func (o *Options) parse() (s settings, err error) {
	s.dialect = records.Dialect{
		KeepSpaces: o.KeepSpaces, HeaderLine: o.HeaderLine, DataLine: o.DataLine, FooterRows: o.FooterRows,
		PadRows: o.PadRows, Columns: o.Columns, KeepEmptyRows: o.KeepEmptyRows,
	}
	for _, flag := range []struct {
		name, text string
		parser     options.Parser
	}{
		{"--input-format", strings.TrimSuffix(o.Format, "l"), options.OneOf(&s.format, "csv", "json", "parquet")},
		{"--quoting", o.Quoting, options.OneOf(&s.dialect.Quoting, "double", "backslash", "none")},
		{"--date-order", o.DateOrder, options.OneOf(&s.order, "dmy", "mdy", "ymd")},
	} {
		if flag.text == "" {
			continue
		}
		if err := flag.parser(flag.text); err != nil {
			return s, invalid("%s %q %w", flag.name, flag.text, err)
		}
	}
	if s.mark = character(o.DecimalMark); o.DecimalMark != "" && s.mark != '.' && s.mark != ',' {
		return s, invalid("--decimal-mark is %q; give . or ,", o.DecimalMark)
	}
	if s.dialect.Delimiter = character(o.Delimiter); o.Delimiter != "" && strings.IndexByte("\x00\"\r\n", s.dialect.Delimiter) >= 0 {
		return s, invalid("--delimiter is %q; give tab, or one ASCII character that is no quote or line end", o.Delimiter)
	}
	if o.TimeZone != "" {
		if s.zone, err = time.LoadLocation(o.TimeZone); err != nil {
			return s, invalid("there is no time zone %q; give one such as UTC or Europe/Paris", o.TimeZone)
		}
	}
	if s.encoding, err = findEncoding(o.Encoding); err != nil {
		return s, err
	}
	return s, o.check()
}

func (o *Options) check() error {
	names := slices.DeleteFunc(slices.Sorted(slices.Values(o.Columns)), func(name string) bool { return name == "" })
	switch {
	case o.HeaderLine != nil && *o.HeaderLine < 0 || o.DataLine < 0:
		return invalid("lines count from 1; --header-line 0 says that there is no header")
	case o.HeaderLine != nil && o.DataLine > 0 && o.DataLine <= *o.HeaderLine:
		return invalid("--data-line must come after --header-line")
	case o.FooterRows != nil && (*o.FooterRows < 0 || *o.FooterRows > maxFooterRows):
		return invalid("--footer-rows must be from 0 to %d", maxFooterRows)
	case o.FirstYear < 0 || o.FirstYear > 9900:
		return invalid("--first-year must be a year, such as 1950")
	case o.Columns != nil && o.HeaderLine == nil:
		return invalid("--columns needs --header-line: the line whose names it replaces, or 0 if there is no header")
	case o.Columns != nil && (len(names) == 0 || len(names) != len(slices.Compact(names))):
		return invalid("--columns must give each column a name of its own")
	}
	return nil
}

// character returns 0 unless text is one ASCII character, or its name.
func character(text string) byte {
	if named, ok := map[string]byte{"tab": '\t', `\t`: '\t', "space": ' ', "comma": ',', "point": '.', "semicolon": ';'}[text]; ok {
		return named
	}
	if len(text) == 1 && text[0] < 0x80 {
		return text[0]
	}
	return 0
}

func findEncoding(name string) (encoding.Encoding, error) {
	if name == "" {
		return nil, nil
	}
	found, err := htmlindex.Get(name)
	if err != nil {
		found, _ = ianaindex.IANA.Encoding(name) // it is nil for a name that is unknown
	}
	switch found {
	case nil:
		return nil, invalid("there is no encoding %q; give one such as utf-8, utf-16le, windows-1252 or shift_jis", name)
	case unicode.UTF8:
		return nil, nil
	default:
		return found, nil
	}
}
