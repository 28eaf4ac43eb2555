package parquetio

import (
	"math"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"lakeio/native/internal/errs"
	"lakeio/native/internal/schema"
)

// spelling is one way that Parquet says a type.
type spelling struct {
	typ       schema.Type
	physical  format.Type
	logical   format.LogicalTypeValue  // nil if the physical type says it all
	converted deprecated.ConvertedType // the older annotation, or unconverted
}

const unconverted deprecated.ConvertedType = -1

var units = map[schema.Unit]format.TimeUnit{
	schema.Millis: {Value: &format.MilliSeconds{}},
	schema.Micros: {Value: &format.MicroSeconds{}},
	schema.Nanos:  {Value: &format.NanoSeconds{}},
}

// spellings serves both directions. The first spelling of a type is the one written. Decimals and
// fixed binaries, which have parameters, are not here.
var spellings = []spelling{
	plain(schema.Bool, format.Boolean, nil, unconverted),
	plain(schema.Int32, format.Int32, nil, unconverted),
	plain(schema.Int64, format.Int64, nil, unconverted),
	plain(schema.Float32, format.Float, nil, unconverted),
	plain(schema.Float64, format.Double, nil, unconverted),
	plain(schema.Binary, format.ByteArray, nil, unconverted),
	plain(schema.String, format.ByteArray, &format.StringType{}, deprecated.UTF8),
	plain(schema.String, format.ByteArray, &format.EnumType{}, deprecated.Enum),
	plain(schema.String, format.ByteArray, &format.JsonType{}, deprecated.Json),
	plain(schema.Date, format.Int32, &format.DateType{}, deprecated.Date),
	plain(schema.Float16, format.FixedLenByteArray, &format.Float16Type{}, unconverted),
	plain(schema.Null, format.Int32, &format.NullType{}, unconverted),
	plain(schema.Int8, format.Int32, &format.IntType{BitWidth: 8, IsSigned: true}, deprecated.Int8),
	plain(schema.Int16, format.Int32, &format.IntType{BitWidth: 16, IsSigned: true}, deprecated.Int16),
	plain(schema.Uint8, format.Int32, &format.IntType{BitWidth: 8}, deprecated.Uint8),
	plain(schema.Uint16, format.Int32, &format.IntType{BitWidth: 16}, deprecated.Uint16),
	plain(schema.Uint32, format.Int32, &format.IntType{BitWidth: 32}, deprecated.Uint32),
	plain(schema.Uint64, format.Int64, &format.IntType{BitWidth: 64}, deprecated.Uint64),
	timeOfDay(schema.Millis, format.Int32, false, unconverted),
	timeOfDay(schema.Micros, format.Int64, false, unconverted),
	timeOfDay(schema.Nanos, format.Int64, false, unconverted),
	timeOfDay(schema.Millis, format.Int32, true, deprecated.TimeMillis),
	timeOfDay(schema.Micros, format.Int64, true, deprecated.TimeMicros),
	timeOfDay(schema.Nanos, format.Int64, true, unconverted),
	timestamp(schema.Millis, "", unconverted),
	timestamp(schema.Micros, "", unconverted),
	timestamp(schema.Nanos, "", unconverted),
	timestamp(schema.Millis, utc, deprecated.TimestampMillis),
	timestamp(schema.Micros, utc, deprecated.TimestampMicros),
	timestamp(schema.Nanos, utc, unconverted),
	{schema.Type{Kind: schema.Timestamp, Unit: schema.Nanos}, format.Int96, nil, unconverted},
}

func plain(kind schema.Kind, physical format.Type, logical format.LogicalTypeValue, old deprecated.ConvertedType) spelling {
	return spelling{schema.Type{Kind: kind}, physical, logical, old}
}

func timeOfDay(unit schema.Unit, physical format.Type, adjusted bool, old deprecated.ConvertedType) spelling {
	logical := &format.TimeType{IsAdjustedToUTC: adjusted, Unit: units[unit]}
	return spelling{schema.Type{Kind: schema.Time, Unit: unit}, physical, logical, old}
}

func timestamp(unit schema.Unit, zone string, old deprecated.ConvertedType) spelling {
	logical := &format.TimestampType{IsAdjustedToUTC: zone != "", Unit: units[unit]}
	return spelling{schema.Type{Kind: schema.Timestamp, Unit: unit, Zone: zone}, format.Int64, logical, old}
}

// annotates reports whether an element has the spelling's annotation.
func (s *spelling) annotates(e element) bool {
	if logical := e.LogicalType.Value; logical != nil {
		return s.logical != nil && s.logical.FieldID() == logical.FieldID() && s.logical.String() == logical.String()
	}
	return s.converted != unconverted && e.converted(s.converted)
}

var physicalSizes = [...]int{format.Boolean: 1, format.Int32: 4, format.Int64: 8, format.Int96: 12,
	format.Float: 4, format.Double: 8, format.ByteArray: 0, format.FixedLenByteArray: 0}

// defineLeaf types a leaf. One whose annotation is unknown or misplaced reads as its physical type.
func (n *node) defineLeaf(e element) error {
	n.physical = e.Type.V
	switch {
	case !e.Type.Valid || uint32(n.physical) >= uint32(len(physicalSizes)):
		return corrupt("column %q has no type", n.path())
	case n.physical != format.FixedLenByteArray:
		n.size = physicalSizes[n.physical]
	case e.TypeLength.V > 0:
		n.size = int(e.TypeLength.V)
		*n.typ = schema.Type{Kind: schema.FixedBinary, Length: n.size}
	default:
		return corrupt("column %q has no length", n.path())
	}
	if decimal, ok := e.LogicalType.Value.(*format.DecimalType); ok {
		return n.defineDecimal(decimal.Precision, decimal.Scale)
	}
	if e.converted(deprecated.Decimal) {
		return n.defineDecimal(e.Precision.V, e.Scale.V)
	}
	if _, ok := e.LogicalType.Value.(*format.NullType); ok && n.optional() {
		*n.typ = schema.Type{Kind: schema.Null}
		return nil
	}
	for i := range spellings {
		switch s := &spellings[i]; {
		case s.physical != n.physical, s.typ.Kind == schema.Null, s.typ.Kind == schema.Float16 && n.size != 2:
		case s.logical == nil:
			*n.typ = s.typ
		case s.annotates(e):
			*n.typ = s.typ
			return nil
		}
	}
	// Intervals, geometries and types to come have no order that is known here.
	n.trust = trustNone
	if _, integer := e.LogicalType.Value.(*format.IntType); integer || e.converted(deprecated.Int32) ||
		e.converted(deprecated.Int64) || e.LogicalType.Value == nil && !e.ConvertedType.Valid {
		n.trust = trustAll
	}
	return nil
}

func (n *node) defineDecimal(precision, scale int32) error {
	*n.typ = schema.Type{Kind: schema.Decimal, Precision: int(precision), Scale: int(scale)}
	switch {
	case precision > schema.MaxPrecision:
		return errs.New(errs.InvalidInput, "column %q is a %s, and at most %d digits are supported; cast it to a string",
			n.path(), n.typ, schema.MaxPrecision)
	case n.physical != format.Int32 && n.physical != format.Int64 && n.physical < format.ByteArray:
		return corrupt("column %q is a decimal stored as %s", n.path(), n.physical)
	}
	return nil
}

// toElements spells a schema for the footer.
func toElements(fields []schema.Field) ([]format.SchemaElement, error) {
	return appendFields([]format.SchemaElement{{Name: "schema", NumChildren: thrift.New(int32(len(fields)))}}, fields)
}

// appendFields adds the elements of some fields, under the given names if there are any.
func appendFields(list []format.SchemaElement, fields []schema.Field, names ...string) ([]format.SchemaElement, error) {
	for i, f := range fields {
		e := format.SchemaElement{Name: f.Name, FieldID: int32(f.ID), RepetitionType: thrift.New(format.Required)}
		if names != nil {
			e.Name = names[i]
		}
		if (f.Nullable || f.Type.Kind == schema.Null) && (names == nil || e.Name != "key") {
			e.RepetitionType.Set(format.Optional)
		}
		var err error
		if list, err = appendType(list, e, f.Type); err != nil {
			return nil, err
		}
	}
	return list, nil
}

func appendType(list []format.SchemaElement, e format.SchemaElement, t *schema.Type) ([]format.SchemaElement, error) {
	members := thrift.New(int32(len(t.Fields)))
	entry := format.SchemaElement{RepetitionType: thrift.New(format.Repeated), NumChildren: members}
	switch t.Kind {
	case schema.Struct:
		e.NumChildren = members
		return appendFields(append(list, e), t.Fields)
	case schema.List:
		entry.Name = "list"
		e.NumChildren.Set(1)
		annotate(&e, &format.ListType{}, deprecated.List)
		return appendFields(append(list, e, entry), t.Fields, "element")
	case schema.Map:
		entry.Name = "key_value"
		e.NumChildren.Set(1)
		annotate(&e, &format.MapType{}, deprecated.Map)
		return appendFields(append(list, e, entry), t.Fields, "key", "value")
	case schema.FixedBinary:
		e.Type.Set(format.FixedLenByteArray)
		e.TypeLength.Set(int32(t.Length))
		return append(list, e), nil
	case schema.Decimal:
		spellDecimal(&e, t)
		return append(list, e), nil
	}
	for i := range spellings {
		if s := &spellings[i]; s.typ.Kind == t.Kind && s.typ.Unit == t.Unit && (s.typ.Zone == "") == (t.Zone == "") {
			e.Type.Set(s.physical)
			if s.physical == format.FixedLenByteArray {
				e.TypeLength.Set(int32(t.Width()))
			}
			annotate(&e, s.logical, s.converted)
			return append(list, e), nil
		}
	}
	return nil, errs.New(errs.InvalidInput, "column %q has the type %s, which Parquet lacks; cast it", e.Name, t)
}

func annotate(e *format.SchemaElement, logical format.LogicalTypeValue, converted deprecated.ConvertedType) {
	e.LogicalType.Value = logical
	if converted != unconverted {
		e.ConvertedType.Set(converted)
	}
}

// spellDecimal picks the narrowest physical type, as Iceberg requires of its files.
func spellDecimal(e *format.SchemaElement, t *schema.Type) {
	e.Precision.Set(int32(t.Precision))
	e.Scale.Set(int32(t.Scale))
	annotate(e, &format.DecimalType{Precision: e.Precision.V, Scale: e.Scale.V}, deprecated.Decimal)
	switch {
	case t.Precision <= 9:
		e.Type.Set(format.Int32)
	case t.Precision <= 18:
		e.Type.Set(format.Int64)
	default:
		e.Type.Set(format.FixedLenByteArray)
		e.TypeLength.Set(int32(math.Ceil((float64(t.Precision)*math.Log2(10) + 1) / 8)))
	}
}
