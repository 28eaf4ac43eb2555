// Package columntext reads and writes columns as people do: "id bigint not null, tags list<string>".
package columntext

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a zone's name is checked even where the system has no zones

	"github.com/apache/arrow-go/v18/arrow"

	"lakeio/native/internal/schema"
	"lakeio/native/internal/suggest"
)

// CommentKey is the key of a field's metadata under which every engine keeps its comment.
const CommentKey = "comment"

// plainTypes have no parameters. The first name of each is the one that is written.
var plainTypes = map[arrow.DataType][]string{
	arrow.FixedWidthTypes.Boolean: {"boolean", "bool"},
	arrow.PrimitiveTypes.Int8:     {"tinyint", "int8"},
	arrow.PrimitiveTypes.Int16:    {"smallint", "int16"},
	arrow.PrimitiveTypes.Int32:    {"int", "integer", "int32"},
	arrow.PrimitiveTypes.Int64:    {"bigint", "long", "int64"},
	arrow.PrimitiveTypes.Float32:  {"float", "real", "float32"},
	arrow.PrimitiveTypes.Float64:  {"double", "float64"},
	arrow.BinaryTypes.String:      {"string", "text", "varchar"},
	arrow.BinaryTypes.Binary:      {"binary", "bytes", "varbinary"},
	arrow.FixedWidthTypes.Date32:  {"date"},
}

var otherTypes = []string{"decimal", "fixed", "time", "timestamp", "timestamptz", "list", "map", "struct"}

// Parse reads columns that are separated by commas.
func Parse(text string) ([]arrow.Field, error) {
	s := &scanner{rest: text}
	fields := s.fields(1)
	return fields, s.end()
}

// ParseType reads one type.
func ParseType(text string) (arrow.DataType, error) {
	s := &scanner{rest: text}
	t := s.dataType(1)
	return t, s.end()
}

func (s *scanner) end() error {
	if s.keywords("primary key") {
		s.fail("the key is not written among the columns; name it with --primary-key")
	}
	if s.skipSpace(); s.rest != "" {
		s.expected("a comma")
	}
	return s.err
}

func (s *scanner) fields(depth int) []arrow.Field {
	var fields []arrow.Field
	seen := map[string]bool{}
	for more := true; more; more = s.take(",") {
		name := s.name()
		if seen[name] {
			s.fail("column %q appears twice; rename one", name)
		}
		seen[name] = true
		s.take(":")
		fields = append(fields, s.field(name, depth))
	}
	return fields
}

func (s *scanner) name() string {
	for _, quote := range []string{`"`, "`"} {
		if name, found := s.quoted(quote); found {
			return name
		}
	}
	name := s.word()
	if name == "" {
		s.expected("a name")
	}
	return name
}

// field reads what follows a name.
func (s *scanner) field(name string, depth int) arrow.Field {
	f := arrow.Field{Name: name, Type: s.dataType(depth), Nullable: true}
	if !s.keywords("null") && s.keywords("not null") {
		f.Nullable = false
	}
	if s.keywords("comment") {
		comment, found := s.quoted("'")
		if !found {
			s.expected("a comment in single quotes")
		}
		f.Metadata = arrow.NewMetadata([]string{CommentKey}, []string{comment})
	}
	return f
}

// dataType returns some type even after an error.
func (s *scanner) dataType(depth int) arrow.DataType {
	if depth > schema.MaxDepth {
		s.fail("a column is nested over %d levels deep; flatten it", schema.MaxDepth)
	}
	switch name := strings.ToLower(s.word()); name {
	case "":
		s.expected("a type")
		return arrow.Null
	case "list", "array", "map", "struct", "row":
		s.need("<")
		defer s.need(">")
		return s.nested(name, depth+1)
	case "decimal", "numeric":
		numbers := append(s.numbers("decimal(digits, scale)", 2), 0)
		return &arrow.Decimal128Type{Precision: int32(numbers[0]), Scale: int32(numbers[1])}
	case "fixed":
		return &arrow.FixedSizeBinaryType{ByteWidth: s.numbers("fixed(bytes)", 1)[0]}
	case "time", "timestamp", "timestamptz", "timestamp_ltz", "timestamp_ntz":
		return s.temporal(name)
	default:
		return s.plain(name)
	}
}

func (s *scanner) nested(name string, depth int) arrow.DataType {
	switch name {
	case "list", "array":
		return arrow.ListOfField(s.field("element", depth))
	case "map":
		key := s.field("key", depth)
		key.Nullable = false
		s.need(",")
		return arrow.MapOfFields(key, s.field("value", depth))
	default:
		return arrow.StructOf(s.fields(depth)...)
	}
}

func (s *scanner) plain(name string) arrow.DataType {
	for t, names := range plainTypes {
		if !slices.Contains(names, name) {
			continue
		}
		if name == "double" {
			s.keywords("precision")
		}
		if s.parameters() != nil {
			s.fail("the type %s takes no length; write just %s", name, names[0])
		}
		return t
	}
	known := slices.Concat(append(slices.Collect(maps.Values(plainTypes)), otherTypes)...)
	slices.Sort(known)
	s.fail("there is no type %.40q; the nearest is %s (a name with spaces goes in double quotes)", name, suggest.Nearest(name, known))
	return arrow.Null
}

// numbers reads from one to so many parameters.
func (s *scanner) numbers(form string, most int) []int {
	parameters := s.parameters()
	numbers := make([]int, max(len(parameters), 1))
	valid := len(parameters) > 0 && len(parameters) <= most
	for i, text := range parameters {
		n, err := strconv.ParseUint(text, 10, 31)
		numbers[i], valid = int(n), valid && err == nil
	}
	if !valid {
		s.fail("write the type as %s", form)
	}
	return numbers
}

// units are named, or given as the digits of a second that they must hold.
var units = map[arrow.TimeUnit][]string{
	arrow.Millisecond: {"ms", "0", "1", "2", "3"},
	arrow.Microsecond: {"us", "4", "5", "6"},
	arrow.Nanosecond:  {"ns", "7", "8", "9"},
}

func (s *scanner) unit(text string) arrow.TimeUnit {
	for unit, names := range units {
		if slices.Contains(names, strings.ToLower(text)) {
			return unit
		}
	}
	s.fail("%.20q is not a unit of time; write ms, us or ns", text)
	return arrow.Microsecond
}

var offsetPattern = regexp.MustCompile(`^[+-]([01]\d|2[0-3]):[0-5]\d$`)

func (s *scanner) temporal(name string) arrow.DataType {
	parameters, unit := s.parameters(), arrow.Microsecond
	if len(parameters) > 0 {
		unit = s.unit(parameters[0])
	}
	if len(parameters) > 2 || len(parameters) == 2 && name != "timestamp" {
		s.fail("write the type as %s(unit), or as timestamp(unit, zone)", name)
	}
	switch {
	case name == "time" && unit == arrow.Millisecond:
		return &arrow.Time32Type{Unit: unit}
	case name == "time":
		return &arrow.Time64Type{Unit: unit}
	case len(parameters) == 2:
		zone := parameters[1]
		if _, err := time.LoadLocation(zone); (err != nil || zone == "" || zone == "Local") && !offsetPattern.MatchString(zone) {
			s.fail("there is no time zone %.40q; write one such as UTC, Europe/Oslo or +01:00", zone)
		}
		return &arrow.TimestampType{Unit: unit, TimeZone: zone}
	case name == "timestamptz", name == "timestamp_ltz", s.keywords("with time zone"), s.keywords("with local time zone"):
		return &arrow.TimestampType{Unit: unit, TimeZone: "UTC"}
	default:
		s.keywords("without time zone")
		return &arrow.TimestampType{Unit: unit}
	}
}
