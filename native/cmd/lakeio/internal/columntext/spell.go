package columntext

import (
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// Type spells a table's type so that ParseType reads it back.
func Type(t arrow.DataType) string {
	switch t := t.(type) {
	case *arrow.Decimal128Type:
		return fmt.Sprintf("decimal(%d, %d)", t.Precision, t.Scale)
	case *arrow.FixedSizeBinaryType:
		return fmt.Sprintf("fixed(%d)", t.ByteWidth)
	case *arrow.Time32Type:
		return fmt.Sprintf("time(%s)", t.Unit)
	case *arrow.Time64Type:
		return fmt.Sprintf("time(%s)", t.Unit)
	case *arrow.TimestampType:
		if t.TimeZone == "" {
			return fmt.Sprintf("timestamp(%s)", t.Unit)
		}
		return fmt.Sprintf("timestamp(%s, %s)", t.Unit, t.TimeZone)
	case *arrow.ListType:
		return fmt.Sprintf("list<%s>", part(t.ElemField()))
	case *arrow.MapType:
		return fmt.Sprintf("map<%s, %s>", Type(t.KeyType()), part(t.ItemField()))
	case *arrow.StructType:
		members := make([]string, t.NumFields())
		for i, f := range t.Fields() {
			members[i] = quoteName(f.Name) + " " + part(f)
		}
		return fmt.Sprintf("struct<%s>", strings.Join(members, ", "))
	}
	for plain, names := range plainTypes {
		if plain.ID() == t.ID() {
			return names[0]
		}
	}
	return t.String()
}

func part(f arrow.Field) string {
	if f.Nullable {
		return Type(f.Type)
	}
	return Type(f.Type) + " not null"
}

func quoteName(name string) string {
	if name != "" && strings.TrimLeftFunc(name, isWordPart) == "" {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}
