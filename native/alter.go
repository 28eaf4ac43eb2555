package lakeio

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"lakeio/native/internal/definition"
	"lakeio/native/internal/schema"
)

// Alteration is one change to a table's definition.
//
// A column is named by its name, and a part of one by a dotted path such as "address.zip". The parts
// of lists and maps are "element", "key" and "value".
type Alteration struct{ edit definition.Edit }

// AddColumn appends a column, or a member of a struct. The field's name is its path, and it must be
// nullable. Options for how it merges go in the same call of Alter.
func AddColumn(field arrow.Field) Alteration {
	return withField(field, func(f schema.Field) definition.Edit { return definition.AddColumn(field.Name, f) })
}

// RenameColumn gives a column or a member a new name. Its values and options follow it.
func RenameColumn(path, name string) Alteration {
	return Alteration{definition.RenameColumn(path, name)}
}

// DropColumn removes a column or a member. Adding its name again does not bring its values back.
func DropColumn(path string) Alteration { return Alteration{definition.DropColumn(path)} }

// WidenColumn changes a number to a type that holds all its values.
func WidenColumn(path string, to arrow.DataType) Alteration {
	return withField(arrow.Field{Name: path, Type: to}, func(f schema.Field) definition.Edit {
		return definition.AlterColumn(path, f.Type, false)
	})
}

// AllowNull lets a NOT NULL column hold NULL.
func AllowNull(path string) Alteration { return Alteration{definition.AlterColumn(path, nil, true)} }

// MoveColumn puts a column or a member after the sibling of that name, or first if it is "".
func MoveColumn(path, after string) Alteration { return Alteration{definition.MoveColumn(path, after)} }

// SetMetadata replaces the metadata of a column or a part of one.
func SetMetadata(path string, metadata arrow.Metadata) Alteration {
	return withField(arrow.Field{Name: path, Type: arrow.Null, Metadata: metadata}, func(f schema.Field) definition.Edit {
		return definition.SetMetadata(path, f.Metadata)
	})
}

// SetProperties sets some of TableSpec.Properties.
func SetProperties(properties map[string]string) Alteration {
	return Alteration{definition.SetProperties(properties)}
}

// ResetProperties removes those of the properties that are set.
func ResetProperties(names ...string) Alteration {
	return Alteration{definition.ResetProperties(names)}
}

// SetOptions sets table options. Those that decide how an existing column merges cannot change.
func SetOptions(options map[string]string) Alteration {
	return Alteration{definition.SetOptions(options)}
}

// ResetOptions gives table options their defaults.
func ResetOptions(names ...string) Alteration { return Alteration{definition.ResetOptions(names)} }

// PartitionBy changes how a keyless table partitions new rows. Old files keep their partitioning.
func PartitionBy(terms ...string) Alteration { return Alteration{definition.PartitionBy(terms)} }

// SetComment replaces the table's comment.
func SetComment(comment string) Alteration { return Alteration{definition.SetComment(comment)} }

func withField(field arrow.Field, edit func(schema.Field) definition.Edit) Alteration {
	return Alteration{func(d *definition.Document) error {
		fields, err := schema.FromArrow(arrow.NewSchema([]arrow.Field{field}, nil))
		if err != nil {
			return err
		}
		return edit(fields[0])(d)
	}}
}

// Alter makes all the changes, in order, or none. It rewrites no file and takes no snapshot.
// Writers and compactions may run meanwhile.
func (t *Table) Alter(ctx context.Context, alterations ...Alteration) error {
	edits := make([]definition.Edit, len(alterations))
	for i, a := range alterations {
		edits[i] = a.edit
	}
	return t.lake.do(ctx, func(ctx context.Context) error {
		return t.redefine(ctx, func(def *definition.Table) (*definition.Table, error) { return def.Alter(edits...) })
	})
}

// redefine applies a change to the latest definition. It loses only to another that succeeds, so
// it needs no bound on its tries.
func (t *Table) redefine(ctx context.Context, change func(*definition.Table) (*definition.Table, error)) error {
	for {
		s, err := t.load(ctx)
		if err != nil {
			return err
		}
		next, err := change(s.def.Table)
		if err != nil {
			return err
		}
		document, err := next.JSON()
		if err != nil || string(document) == string(s.record.Definition.Document) {
			return err
		}
		if _, err = t.lake.catalog.Redefine(ctx, t.id(), s.def.version, document, next.Buckets); !overtaken(err) {
			return err
		}
	}
}

// RenameTable gives a table a new name, in any database. Open tables and writers carry on.
func (l *Lake) RenameTable(ctx context.Context, from, to string) error {
	return l.do(ctx, func(ctx context.Context) error {
		old, err := parseName(from)
		if err != nil {
			return err
		}
		name, err := parseName(to)
		if err != nil {
			return err
		}
		return l.catalog.RenameTable(ctx, old, name)
	})
}

// Replace gives the table a name, and in the same step drops the table that has it, if there is one.
// So a table can be filled under another name, and then take the place of an old one at once.
func (t *Table) Replace(ctx context.Context, name string) error {
	return t.lake.do(ctx, func(ctx context.Context) error {
		parsed, err := parseName(name)
		if err != nil {
			return err
		}
		if _, err := t.load(ctx); err != nil {
			return err
		}
		dropped, err := t.lake.catalog.ReplaceTable(ctx, t.id(), parsed, t.lake.warehouseID)
		if err != nil || dropped == "" {
			return err
		}
		return t.lake.deleteFolder(ctx, dropped, name)
	})
}
