package plain

import (
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
)

// setting is a column's value in all rows of a file, from a folder named as Hive does: name=value.
type setting struct {
	Name  string  `json:"name"`
	Value *string `json:"value"` // nil for NULL
}

const hiveNull = "__HIVE_DEFAULT_PARTITION__"

var (
	escapePattern = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)
	numberPattern = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?$`)
)

// unescape leaves a stray percent sign as it is, unlike net/url.
func unescape(text string) string {
	return escapePattern.ReplaceAllStringFunc(text, func(escape string) string {
		code, _ := strconv.ParseUint(escape[1:], 16, 8)
		return string([]byte{byte(code)})
	})
}

func parseFolders(folders []string, file string) (settings []setting, err error) {
	for _, folder := range folders {
		name, value, ok := strings.Cut(folder, "=")
		next := setting{Name: unescape(name), Value: new(unescape(value))}
		switch {
		case !ok || name == "" || !utf8.ValidString(next.Name) || !utf8.ValidString(*next.Value):
			return nil, errs.New(errs.InvalidInput, "%s is in the subfolder %q, which is not a partition (name=value); "+
				"move it away, or read all subfolders (recursiveFileLookup in Spark)", file, folder)
		case slices.Contains(settingNames(settings), next.Name):
			return nil, errs.New(errs.InvalidInput, "the folders of %s set column %q twice; rename one", file, next.Name)
		case value == hiveNull:
			next.Value = nil
		}
		settings = append(settings, next)
	}
	return settings, nil
}

func settingNames(settings []setting) []string {
	names := make([]string, len(settings))
	for i, s := range settings {
		names[i] = s.Name
	}
	return names
}

func checkPartitions(files []listed) error {
	for _, f := range files {
		if first, this := settingNames(files[0].Partition), settingNames(f.Partition); !slices.Equal(first, this) {
			return errs.New(errs.InvalidInput, "the folders of %s set the columns %q, but those of %s set %q; read them apart",
				files[0].URI, first, f.URI, this)
		}
	}
	return nil
}

// guessedTypes are tried in order. A decimal keeps whole numbers exact that a double would round.
var guessedTypes = []*schema.Type{
	{Kind: schema.Int32}, {Kind: schema.Int64}, {Kind: schema.Decimal, Precision: schema.MaxPrecision},
	{Kind: schema.Float64}, {Kind: schema.Date},
}

// partitionFields gives each column that folders set the first type that spells all of its values.
func partitionFields(files []listed) (fields []schema.Field) {
	for i, first := range files[0].Partition {
		values := map[string]bool{}
		for _, f := range files {
			if value := f.Partition[i].Value; value != nil {
				values[*value] = true
			}
		}
		field := schema.Field{Name: first.Name, Type: &schema.Type{Kind: schema.String}, Nullable: true}
		if at := slices.IndexFunc(guessedTypes, func(t *schema.Type) bool {
			for value := range values {
				if t.Kind == schema.Decimal && strings.ContainsAny(value, ".eE") || parseValue(value, t) == nil {
					return false
				}
			}
			return len(values) > 0
		}); at >= 0 {
			field.Type = guessedTypes[at]
		}
		fields = append(fields, field)
	}
	return fields
}

// parseValue returns text in the form of Column.Value, or nil if it is no value of the type.
func parseValue(text string, t *schema.Type) []byte {
	switch {
	case t.IsBytes():
		return append([]byte{}, text...)
	case t.IsSigned():
		if n, err := strconv.ParseInt(text, 10, 8*t.Width()); err == nil {
			return bytesOf(n)[:t.Width()]
		}
	case t.IsFloat() && (numberPattern.MatchString(text) || slices.Contains([]string{"NaN", "Infinity", "-Infinity"}, text)):
		if x, err := strconv.ParseFloat(text, 8*t.Width()); err == nil && t.Kind == schema.Float32 {
			return bytesOf(float32(x))
		} else if err == nil {
			return bytesOf(x)
		}
	case t.Kind == schema.Decimal && numberPattern.MatchString(text):
		return parseDecimal(text, t)
	case t.Kind == schema.Bool && (strings.EqualFold(text, "true") || strings.EqualFold(text, "false")):
		return bytesOf(strings.EqualFold(text, "true"))
	case t.Kind == schema.Date:
		if day, err := time.Parse(time.DateOnly, text); err == nil {
			return bytesOf(int32(day.Unix() / secondsPerDay))
		}
	case t.Kind == schema.Timestamp && t.Zone == "" && t.Unit == schema.Micros:
		if moment, err := time.Parse(time.DateTime, text); err == nil {
			return bytesOf(moment.UnixMicro())
		}
	}
	return nil
}

func parseDecimal(text string, t *schema.Type) []byte {
	number, ok := new(big.Rat).SetString(text)
	if !ok {
		return nil
	}
	number.Mul(number, new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(t.Scale)), nil)))
	if !number.IsInt() || len(new(big.Int).Abs(number.Num()).String()) > t.Precision {
		return nil
	}
	digits := decimal128.FromBigInt(number.Num())
	return bytesOf(columnar.Int128{Lo: digits.LowBits(), Hi: digits.HighBits()})
}

func bytesOf[T any](value T) []byte { return offheap.Cast[byte]([]T{value}) }

// constants returns, for each field, the statistics of one row if the file's folders set it.
func (f listed) constants(fields []schema.Field, match matcher) ([]*columnar.Stats, error) {
	constants, names := make([]*columnar.Stats, len(fields)), settingNames(f.Partition)
	for i, field := range fields {
		at := match.find(names, field.Name)
		if at < 0 {
			continue
		}
		constants[i] = &columnar.Stats{Rows: 1, Nulls: 1}
		if text := f.Partition[at].Value; text != nil {
			value := parseValue(*text, field.Type)
			if value == nil {
				return nil, errs.New(errs.InvalidInput, "a folder of %s sets column %q to %q, which cannot be read as %s; "+
					"read the column as a string", f.URI, field.Name, *text, field.Type)
			}
			constants[i] = &columnar.Stats{Rows: 1, Min: value, Max: value}
		}
	}
	return constants, nil
}
