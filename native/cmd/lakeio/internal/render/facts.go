package render

import (
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/dustin/go-humanize"
)

// Bytes is a size. A table shows it rounded, with a unit; the other formats give the number.
type Bytes int64

// Rows prints Go values, with no cell cut. A value is nil, a bool, an integer, a float64, a
// time.Time or Bytes; anything else is text. A column's values must all be of one type.
func Rows(out io.Writer, format Format, names []string, rows [][]any) error {
	fields := make([]arrow.Field, len(names))
	for c, name := range names {
		fields[c] = arrow.Field{Name: name, Type: arrow.BinaryTypes.String, Nullable: true}
		if first := slices.IndexFunc(rows, func(row []any) bool { return row[c] != nil }); first >= 0 {
			fields[c].Type = typeOf(rows[first][c], format)
		}
	}
	builder := array.NewRecordBuilder(memory.NewGoAllocator(), arrow.NewSchema(fields, nil))
	defer builder.Release()
	for _, row := range rows {
		for c, value := range row {
			add(builder.Field(c), value)
		}
	}
	record := builder.NewRecordBatch()
	defer record.Release()

	w := NewWriter(out, format, record.Schema(), 0)
	if err := w.Write(record); err != nil {
		return err
	}
	return w.Close()
}

func typeOf(value any, format Format) arrow.DataType {
	switch value.(type) {
	case bool:
		return arrow.FixedWidthTypes.Boolean
	case float64:
		return arrow.PrimitiveTypes.Float64
	case time.Time:
		return arrow.FixedWidthTypes.Timestamp_us
	case Bytes:
		if format == Table {
			return arrow.BinaryTypes.String
		}
	}
	if reflect.ValueOf(value).CanInt() {
		return arrow.PrimitiveTypes.Int64
	}
	return arrow.BinaryTypes.String
}

func add(column array.Builder, value any) {
	if value == nil {
		column.AppendNull()
		return
	}
	switch column := column.(type) {
	case *array.BooleanBuilder:
		column.Append(value.(bool))
	case *array.Float64Builder:
		column.Append(value.(float64))
	case *array.TimestampBuilder:
		column.Append(arrow.Timestamp(value.(time.Time).UnixMicro()))
	case *array.Int64Builder:
		column.Append(reflect.ValueOf(value).Int())
	case *array.StringBuilder:
		column.Append(strings.ToValidUTF8(fmt.Sprint(value), "\uFFFD"))
	}
}

func (b Bytes) String() string { return humanize.IBytes(uint64(max(b, 0))) }
