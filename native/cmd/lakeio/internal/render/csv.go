package render

import (
	"bytes"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// CSV follows RFC 4180, with LF between rows. As in PostgreSQL, NULL is nothing and the empty
// string is "".

func csvHeader(schema *arrow.Schema) []byte {
	var text []byte
	for i, field := range schema.Fields() {
		if i > 0 {
			text = append(text, ',')
		}
		text = appendCSVString(text, field.Name)
	}
	return append(text, '\n')
}

func csvLine(columns []arrow.Array) cell {
	cells := make([]cell, len(columns))
	for i, column := range columns {
		cells[i] = orNull(column, "", csvValue(column))
	}
	// Readers pass over empty rows. So a row that is all NULL has "" in a column where that cannot
	// be a value, if there is one.
	marked := slices.IndexFunc(columns, func(c arrow.Array) bool {
		return !arrow.IsBaseBinary(c.DataType().ID()) && c.DataType().ID() != arrow.FIXED_SIZE_BINARY
	})
	return func(dst []byte, row int) []byte {
		start := len(dst)
		for _, value := range cells {
			dst = append(value(dst, row), ',')
		}
		if len(dst)-start == len(cells) && marked >= 0 {
			dst = slices.Insert(dst, start+marked, '"', '"')
		}
		dst[len(dst)-1] = '\n'
		return dst
	}
}

func csvValue(column arrow.Array) cell {
	text := scalar(column)
	switch c := column.(type) {
	case *array.String:
		return func(dst []byte, row int) []byte { return appendCSVString(dst, c.Value(row)) }
	case binaries:
		return func(dst []byte, row int) []byte {
			if len(c.Value(row)) == 0 {
				return append(dst, `""`...)
			}
			return text(dst, row)
		}
	}
	if text != nil {
		return text
	}
	nested := jsonValue(column)
	return func(dst []byte, row int) []byte { return enclose(nested(dst, row), len(dst)) }
}

// csvSpecial also has the other separators, for readers that guess which one a file uses.
var csvSpecial = [256]bool{',': true, '"': true, '\n': true, '\r': true, '\t': true, ';': true, '|': true}

func appendCSVString(dst []byte, text string) []byte {
	start := len(dst)
	if dst = append(dst, text...); needsQuotes(text) {
		dst = enclose(dst, start)
	}
	return dst
}

// needsQuotes also picks out text that a lenient reader would trim or take for NULL.
func needsQuotes(text string) bool {
	switch text {
	case "", "NULL", "null", "NA", "N/A", `\N`:
		return true
	}
	const byteOrderMarkStart = 0xEF
	if text[0] == ' ' || text[0] == byteOrderMarkStart || text[len(text)-1] == ' ' {
		return true
	}
	for i := range len(text) {
		if csvSpecial[text[i]] {
			return true
		}
	}
	return false
}

// enclose puts dst[start:] in quotes where it lies, and doubles the quotes inside it.
func enclose(dst []byte, start int) []byte {
	const quote = '"'
	end := len(dst)
	dst = append(dst, make([]byte, 2+bytes.Count(dst[start:], []byte{quote}))...)
	to := len(dst) - 1
	dst[to] = quote
	for from := end - 1; from >= start; from-- {
		b := dst[from]
		to--
		if dst[to] = b; b == quote {
			to--
			dst[to] = quote
		}
	}
	dst[start] = quote
	return dst
}
