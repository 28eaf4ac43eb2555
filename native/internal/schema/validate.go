package schema

import (
	"strings"
	"unicode/utf8"

	"lakeio/native/internal/errs"
	"lakeio/native/internal/suggest"
)

// MaxFixedLength bounds a fixed binary, whose NULLs take as much memory as its values.
const MaxFixedLength = 64 << 10

// Path names a member of a nested column in messages.
func Path(parent, name string) string {
	if parent == "" {
		return name
	}
	return parent + "." + name
}

// Find is Index for a name that a user gave.
func Find(fields []Field, name string) (int, error) {
	if i := Index(fields, name); i >= 0 {
		return i, nil
	}
	return 0, errs.New(errs.InvalidInput, "there is no column %q; the nearest is %q",
		name, suggest.Nearest(name, Names(fields)))
}

// Validate checks that a Parquet file can hold the fields.
func Validate(fields []Field) error {
	count := 0
	return validate(fields, "", 1, &count)
}

func validate(fields []Field, parent string, depth int, count *int) error {
	*count += len(fields)
	switch {
	case len(fields) == 0 && parent == "":
		return errs.New(errs.InvalidInput, "the schema has no columns; give at least one")
	case len(fields) == 0:
		return errs.New(errs.InvalidInput, "column %q is a struct with no members; give at least one", parent)
	case depth > MaxDepth:
		return errTooDeep(parent)
	case *count > MaxFields:
		return errs.New(errs.InvalidInput, "the schema has over %d fields; split the table", MaxFields)
	}
	seen := make(map[string]bool, len(fields))
	for _, f := range fields {
		path := Path(parent, f.Name)
		if seen[f.Name] {
			return errs.New(errs.InvalidInput, "column %q appears twice; rename one", path)
		}
		seen[f.Name] = true
		if err := validateField(f, path); err != nil {
			return err
		}
		if f.Type.IsNested() {
			if err := validate(f.Type.Fields, path, depth+1, count); err != nil {
				return err
			}
		}
	}
	return nil
}

func validateField(f Field, path string) error {
	t := f.Type
	switch {
	case !utf8.ValidString(f.Name) || strings.ContainsRune(f.Name, 0):
		return errs.New(errs.InvalidInput, "the column name %q is not UTF-8 text without NUL; rename it", path)
	case t.Kind == Decimal && (t.Precision < 1 || t.Precision > MaxPrecision || t.Scale < 0 || t.Scale > t.Precision):
		return errs.New(errs.InvalidInput, "column %q is a %s; a decimal has 1 to %d digits, and a scale from 0 to its digits",
			path, t, MaxPrecision)
	case t.Kind == FixedBinary && (t.Length < 1 || t.Length > MaxFixedLength):
		return errs.New(errs.InvalidInput, "column %q is a %s; a fixed binary has 1 to %d bytes, so use binary",
			path, t, MaxFixedLength)
	}
	return nil
}

func errTooDeep(path string) error {
	column, _, _ := strings.Cut(path, ".")
	return errs.New(errs.InvalidInput, "column %q is nested over %d levels deep; flatten it", column, MaxDepth)
}

var tableTypes = map[Kind]*Type{
	Uint8:   {Kind: Int16},
	Uint16:  {Kind: Int32},
	Uint32:  {Kind: Int64},
	Uint64:  {Kind: Decimal, Precision: 20},
	Float16: {Kind: Float32},
}

// TableType returns the type as which a table holds a flat type.
func TableType(t *Type) *Type {
	if wider := tableTypes[t.Kind]; wider != nil {
		return wider
	}
	return t
}

// ForTable returns the fields as a table holds them: kinds that only files have are widened, and
// every field gets the next id after *last, each level before the one below it.
func ForTable(fields []Field, last *FieldID) ([]Field, error) {
	return forTable(fields, "", last)
}

func forTable(fields []Field, parent string, last *FieldID) ([]Field, error) {
	out := make([]Field, len(fields))
	for i, f := range fields {
		*last++
		f.ID = *last
		out[i] = f
	}
	for i, f := range out {
		path := Path(parent, f.Name)
		switch {
		case f.Type.Kind == Null:
			return nil, errs.New(errs.InvalidInput, "column %q has no type, only NULLs; give it one in the schema", path)
		case f.Type.IsNested():
			children, err := forTable(f.Type.Fields, path, last)
			if err != nil {
				return nil, err
			}
			out[i].Type = &Type{Kind: f.Type.Kind, Fields: children}
		default:
			out[i].Type = TableType(f.Type)
		}
	}
	return out, nil
}
