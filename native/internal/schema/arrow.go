package schema

import (
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"lakeio/native/internal/errs"
)

const fieldIDKey = "PARQUET:field_id"

var plainTypes = map[Kind]arrow.DataType{
	Null:    arrow.Null,
	Bool:    arrow.FixedWidthTypes.Boolean,
	Int8:    arrow.PrimitiveTypes.Int8,
	Int16:   arrow.PrimitiveTypes.Int16,
	Int32:   arrow.PrimitiveTypes.Int32,
	Int64:   arrow.PrimitiveTypes.Int64,
	Uint8:   arrow.PrimitiveTypes.Uint8,
	Uint16:  arrow.PrimitiveTypes.Uint16,
	Uint32:  arrow.PrimitiveTypes.Uint32,
	Uint64:  arrow.PrimitiveTypes.Uint64,
	Float16: arrow.FixedWidthTypes.Float16,
	Float32: arrow.PrimitiveTypes.Float32,
	Float64: arrow.PrimitiveTypes.Float64,
	String:  arrow.BinaryTypes.String,
	Binary:  arrow.BinaryTypes.Binary,
	Date:    arrow.FixedWidthTypes.Date32,
}

var plainKinds = func() map[arrow.Type]Kind {
	kinds := map[arrow.Type]Kind{
		arrow.LARGE_STRING: String,
		arrow.STRING_VIEW:  String,
		arrow.LARGE_BINARY: Binary,
		arrow.BINARY_VIEW:  Binary,
		arrow.DATE64:       Date,
	}
	for kind, t := range plainTypes {
		kinds[t.ID()] = kind
	}
	return kinds
}()

// FromArrow converts and validates a schema. Each of Arrow's spellings of a type (large, view,
// dictionary, run-end, extension) becomes the plain one, and seconds become milliseconds.
func FromArrow(s *arrow.Schema) ([]Field, error) {
	fields, err := FromArrowInput(s)
	if err != nil {
		return nil, err
	}
	return fields, Validate(fields)
}

// FromArrowInput is FromArrow for rows that will be cast, whose own types need not be storable.
func FromArrowInput(s *arrow.Schema) ([]Field, error) {
	return fieldsFromArrow(s.Fields(), "", 1)
}

func fieldsFromArrow(from []arrow.Field, parent string, depth int) ([]Field, error) {
	if depth > MaxDepth {
		return nil, errTooDeep(parent)
	}
	fields := make([]Field, len(from))
	for i, f := range from {
		t, err := typeFromArrow(f.Type, Path(parent, f.Name), depth)
		if err != nil {
			return nil, err
		}
		fields[i] = Field{Name: f.Name, Type: t, Nullable: f.Nullable || t.Kind == Null}
		for j, key := range f.Metadata.Keys() {
			fields[i].keep(key, f.Metadata.Values()[j])
		}
	}
	return fields, nil
}

// keep records one entry of Arrow metadata, unless it describes a spelling that is not kept.
func (f *Field) keep(key, value string) {
	switch {
	case key == fieldIDKey:
		if id, err := strconv.ParseInt(value, 10, 32); err == nil && id > 0 {
			f.ID = FieldID(id)
		}
	case strings.HasPrefix(key, "ARROW:extension:"), strings.HasPrefix(key, "_PL_"):
	case f.Metadata == nil:
		f.Metadata = map[string]string{key: value}
	default:
		f.Metadata[key] = value
	}
}

func typeFromArrow(from arrow.DataType, path string, depth int) (*Type, error) {
	if kind, ok := plainKinds[from.ID()]; ok {
		return &Type{Kind: kind}, nil
	}
	nested := func(kind Kind, children ...arrow.Field) (*Type, error) {
		fields, err := fieldsFromArrow(children, path, depth+1)
		return &Type{Kind: kind, Fields: fields}, err
	}
	switch t := from.(type) {
	case arrow.ExtensionType:
		return typeFromArrow(t.StorageType(), path, depth)
	case *arrow.DictionaryType:
		return typeFromArrow(t.ValueType, path, depth)
	case *arrow.RunEndEncodedType:
		return typeFromArrow(t.Encoded(), path, depth)
	case arrow.DecimalType:
		return &Type{Kind: Decimal, Precision: int(t.GetPrecision()), Scale: int(t.GetScale())}, nil
	case *arrow.FixedSizeBinaryType:
		return &Type{Kind: FixedBinary, Length: t.ByteWidth}, nil
	case *arrow.Time32Type:
		return &Type{Kind: Time, Unit: Millis}, nil
	case *arrow.Time64Type:
		return &Type{Kind: Time, Unit: unitFromArrow(t.Unit)}, nil
	case *arrow.TimestampType:
		return &Type{Kind: Timestamp, Unit: unitFromArrow(t.Unit), Zone: t.TimeZone}, nil
	case *arrow.MapType:
		key := t.KeyField()
		key.Nullable = false
		return nested(Map, key, t.ItemField())
	case arrow.ListLikeType:
		return nested(List, t.ElemField())
	case *arrow.StructType:
		return nested(Struct, t.Fields()...)
	default:
		return nil, errs.New(errs.InvalidInput,
			"column %q has the type %s, which cannot be stored; cast it to a number, a string or a struct", path, from)
	}
}

func unitFromArrow(unit arrow.TimeUnit) Unit {
	switch unit {
	case arrow.Nanosecond:
		return Nanos
	case arrow.Microsecond:
		return Micros
	default:
		return Millis
	}
}

// ToArrow returns the Arrow schema of the batches that hold these fields.
func ToArrow(fields []Field) *arrow.Schema {
	return arrow.NewSchema(fieldsToArrow(fields), nil)
}

func fieldsToArrow(fields []Field) []arrow.Field {
	out := make([]arrow.Field, len(fields))
	for i, f := range fields {
		out[i] = arrow.Field{Name: f.Name, Type: f.Type.toArrow(), Nullable: f.Nullable}
		if len(f.Metadata) > 0 {
			out[i].Metadata = arrow.MetadataFrom(f.Metadata)
		}
	}
	return out
}

func (t *Type) toArrow() arrow.DataType {
	unit := map[Unit]arrow.TimeUnit{Millis: arrow.Millisecond, Micros: arrow.Microsecond, Nanos: arrow.Nanosecond}[t.Unit]
	children := fieldsToArrow(t.Fields)
	switch t.Kind {
	case Decimal:
		return &arrow.Decimal128Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}
	case FixedBinary:
		return &arrow.FixedSizeBinaryType{ByteWidth: t.Length}
	case Time:
		if t.Unit == Millis {
			return &arrow.Time32Type{Unit: unit}
		}
		return &arrow.Time64Type{Unit: unit}
	case Timestamp:
		return &arrow.TimestampType{Unit: unit, TimeZone: t.Zone}
	case List:
		return arrow.ListOfField(children[0])
	case Map:
		children[0].Nullable = false
		return arrow.MapOfFields(children[0], children[1])
	case Struct:
		return arrow.StructOf(children...)
	default:
		return plainTypes[t.Kind]
	}
}
