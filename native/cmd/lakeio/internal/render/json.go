package render

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

func jsonCell(column arrow.Array) cell { return orNull(column, "null", jsonValue(column)) }

func jsonValue(column arrow.Array) cell {
	switch c := column.(type) {
	case *array.String:
		return func(dst []byte, row int) []byte { return appendJSONString(dst, c.Value(row)) }
	case *array.Map:
		key, value := jsonKey(c.Keys()), jsonCell(c.Items())
		return jsonSequence(c, '{', '}', func(dst []byte, entry int) []byte {
			return value(append(key(dst, entry), ':'), entry)
		})
	case *array.List:
		return jsonSequence(c, '[', ']', jsonCell(c.ListValues()))
	case *array.Struct:
		members := make([]arrow.Array, c.NumField())
		for i := range members {
			members[i] = c.Field(i)
		}
		return jsonObject(c.DataType().(*arrow.StructType).Fields(), members)
	}
	text := scalar(column)
	switch id := column.DataType().ID(); {
	case arrow.IsFloating(id):
		return func(dst []byte, row int) []byte {
			start := len(dst)
			if dst = text(dst, row); dst[len(dst)-1] > '9' { // JSON has no number for NaN or Infinity
				dst = enclose(dst, start)
			}
			return dst
		}
	case id == arrow.BOOL || isNumber(id):
		return text
	default:
		return func(dst []byte, row int) []byte { return append(text(append(dst, '"'), row), '"') }
	}
}

func isNumber(id arrow.Type) bool {
	return arrow.IsInteger(id) || arrow.IsFloating(id) || arrow.IsDecimal(id)
}

// jsonKey makes a string of a map's key, unless its JSON is one.
func jsonKey(keys arrow.Array) cell {
	value := jsonValue(keys)
	return func(dst []byte, entry int) []byte {
		start := len(dst)
		if dst = value(dst, entry); dst[start] == '"' {
			return dst
		}
		end := len(dst)
		dst = appendJSONString(dst, dst[start:end])
		return append(dst[:start], dst[end:]...)
	}
}

func jsonSequence(column array.ListLike, opening, closing byte, element cell) cell {
	return func(dst []byte, row int) []byte {
		dst = append(dst, opening)
		from, to := column.ValueOffsets(row)
		for i := from; i < to; i++ {
			if i > from {
				dst = append(dst, ',')
			}
			dst = element(dst, int(i))
		}
		return append(dst, closing)
	}
}

func jsonObject(fields []arrow.Field, columns []arrow.Array) cell {
	labels, values := make([][]byte, len(fields)), make([]cell, len(fields))
	for i, field := range fields {
		if i > 0 {
			labels[i] = []byte{','}
		}
		labels[i], values[i] = append(appendJSONString(labels[i], field.Name), ':'), jsonCell(columns[i])
	}
	return func(dst []byte, row int) []byte {
		dst = append(dst, '{')
		for i, value := range values {
			dst = value(append(dst, labels[i]...), row)
		}
		return append(dst, '}')
	}
}

// jsonEscapes holds the letter after the backslash for each byte that needs one.
var jsonEscapes = func() (escapes [256]byte) {
	for b := range ' ' {
		escapes[b] = 'u'
	}
	escapes['"'], escapes['\\'], escapes['\n'], escapes['\r'], escapes['\t'] = '"', '\\', 'n', 'r', 't'
	return escapes
}()

const hexDigits = "0123456789abcdef"

// appendJSONString takes valid UTF-8, which is all that a table stores.
func appendJSONString[T string | []byte](dst []byte, text T) []byte {
	dst = append(dst, '"')
	plain := 0
	for i := range len(text) {
		b := text[i]
		escape := jsonEscapes[b]
		if escape == 0 {
			continue
		}
		dst, plain = append(append(dst, text[plain:i]...), '\\', escape), i+1
		if escape == 'u' {
			dst = append(dst, '0', '0', hexDigits[b>>4], hexDigits[b&15])
		}
	}
	return append(append(dst, text[plain:]...), '"')
}
