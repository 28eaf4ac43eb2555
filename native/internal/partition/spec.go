// Package partition derives partition values from rows, with Iceberg's transforms.
//
// A partition value is keys.EncodeNullable of the transformed columns. It is stored in the catalog
// and never in a path, so any value is safe.
package partition

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"lakeio/native/internal/errs"
	"lakeio/native/internal/schema"
	"lakeio/native/internal/suggest"
)

// Transform is a function from a column to a part of the partition value.
type Transform string

// The transforms. Those of time count whole units from 1970, in UTC for instants.
const (
	Identity Transform = "identity"
	Year     Transform = "year"
	Month    Transform = "month"
	Day      Transform = "day"
	Hour     Transform = "hour"
	Bucket   Transform = "bucket"
	Truncate Transform = "truncate"
)

// Field is one part of a partition value.
type Field struct {
	Source    schema.FieldID `json:"source"`
	Transform Transform      `json:"transform"`
	Parameter int            `json:"parameter,omitempty"` // Bucket: how many; Truncate: the width
}

// Spec is a table's partitioning. It is empty if there is none.
type Spec []Field

var (
	call       = regexp.MustCompile(`(?s)^\s*(\w+)\s*\(\s*(?:(-?\d+)\s*,\s*)?(.*?)\s*\)\s*$`)
	transforms = []string{string(Year), string(Month), string(Day), string(Hour), string(Bucket), string(Truncate)}
)

// Parse reads terms such as "region", "day(ts)" and "bucket(16, id)".
func Parse(terms []string, fields []schema.Field) (Spec, error) {
	spec := Spec{}
	for _, term := range terms {
		f, err := parseTerm(term, fields)
		if err != nil {
			return nil, errs.New(errs.InvalidInput, "cannot partition by %q: %w", term, err)
		}
		if slices.Contains(spec, f) {
			return nil, errs.New(errs.InvalidInput, "the partitioning has %q twice; drop one", term)
		}
		spec = append(spec, f)
	}
	return spec, nil
}

func parseTerm(term string, fields []schema.Field) (Field, error) {
	f, column := Field{Transform: Identity}, term
	if parts := call.FindStringSubmatch(term); parts != nil && schema.Index(fields, term) < 0 {
		f.Transform, column = Transform(strings.ToLower(parts[1])), parts[3]
		if !slices.Contains(transforms, string(f.Transform)) {
			return f, fmt.Errorf("there is no such transform; the nearest is %s", suggest.Nearest(parts[1], transforms))
		}
		f.Parameter, _ = strconv.Atoi(parts[2])
		switch numbered := f.Transform == Bucket || f.Transform == Truncate; {
		case numbered && (f.Parameter < 1 || f.Parameter > math.MaxInt32):
			return f, fmt.Errorf("write %s(n, column), with n from 1 to %d", f.Transform, math.MaxInt32)
		case !numbered && parts[2] != "":
			return f, fmt.Errorf("write %s(column), with no number", f.Transform)
		}
	}
	at, err := schema.Find(fields, column)
	if err != nil {
		return f, err
	}
	if f.Source = fields[at].ID; !f.accepts(fields[at].Type) {
		return f, fmt.Errorf("%s does not apply to %s; choose another column or transform", f.Transform, fields[at].Type)
	}
	return f, nil
}

func (f Field) accepts(t *schema.Type) bool {
	switch f.Transform {
	case Identity:
		return !t.IsNested()
	case Bucket:
		return !t.IsNested() && !t.IsFloat() && t.Kind != schema.Bool
	case Truncate:
		return t.IsSigned() || t.IsBytes() || t.Kind == schema.Decimal
	case Hour:
		return t.Kind == schema.Timestamp
	default:
		return t.Kind == schema.Timestamp || t.Kind == schema.Date
	}
}

// Terms is the inverse of Parse.
func (s Spec) Terms(fields []schema.Field) []string {
	terms := make([]string, len(s))
	for i, f := range s {
		terms[i] = fields[schema.Position(fields, f.Source)].Name
		switch {
		case f.Parameter > 0:
			terms[i] = fmt.Sprintf("%s(%d, %s)", f.Transform, f.Parameter, terms[i])
		case f.Transform != Identity:
			terms[i] = fmt.Sprintf("%s(%s)", f.Transform, terms[i])
		}
	}
	return terms
}

// Sources lists the column of each field.
func (s Spec) Sources() []schema.FieldID {
	ids := make([]schema.FieldID, len(s))
	for i, f := range s {
		ids[i] = f.Source
	}
	return ids
}
