package definition

import (
	"reflect"
	"slices"

	"lakeio/native/internal/errs"
	"lakeio/native/internal/schema"
)

// Evolve returns the definition that takes an input without refusing its types: columns and
// members that the table lacks are added, and numbers are widened where they may be. It returns t
// itself if nothing changes.
func (t *Table) Evolve(input []schema.Field) (*Table, error) {
	return t.grow(func(d *Document) error { return t.absorb(d, nil, &d.Fields, input) })
}

func (t *Table) grow(edit Edit) (*Table, error) {
	next, err := t.Alter(edit)
	if err == nil && reflect.DeepEqual(next.Fields, t.Fields) {
		return t, nil
	}
	return next, err
}

func (t *Table) absorb(d *Document, parent *schema.Type, have *[]schema.Field, input []schema.Field) error {
	for i, in := range input {
		at := i
		if parent == nil || parent.Kind == schema.Struct {
			at = schema.Index(*have, in.Name)
		}
		var err error
		switch {
		case at < 0:
			err = d.add(have, in)
		case in.Type.IsNested() && in.Type.Kind == (*have)[at].Type.Kind:
			holder := (*have)[at].Type
			err = t.absorb(d, holder, &holder.Fields, in.Type.Fields)
		default:
			// What cannot widen is left to the cast, which refuses the values that do not fit.
			t.widen(&(*have)[at], schema.TableType(in.Type))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// widen makes the field hold the other type too, and reports whether it could.
func (t *Table) widen(field *schema.Field, other *schema.Type) bool {
	both := Wider(field.Type, other)
	if both == nil || !t.mayWiden(*field, both) {
		return false
	}
	field.Type = both
	return true
}

// Adopt repeats, on the present definition, the evolution of a write that began when lastID was the
// last field id. It returns the result, and the write's stored fields with the ids that they have
// there, which differ only if another writer has added fields meanwhile.
func (t *Table) Adopt(evolved *Table, lastID schema.FieldID) (next *Table, stored []schema.Field, err error) {
	next, err = t.grow(func(d *Document) (err error) {
		stored, err = t.adopt(d, nil, &d.Fields, evolved.Stored, lastID)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	for i, f := range stored {
		if at := schema.Position(next.Fields, f.ID); at >= 0 && next.merging(next.Fields[at]) != evolved.merging(evolved.Fields[i]) {
			return nil, nil, errRival(f.Name)
		}
	}
	return next, stored, nil
}

func errRival(column string) error {
	return errs.New(errs.Conflict, "this write adds or widens column %q, and another has changed it differently meanwhile; write again", column)
}

func (t *Table) adopt(d *Document, parent *schema.Type, have *[]schema.Field, staged []schema.Field, lastID schema.FieldID) ([]schema.Field, error) {
	staged = slices.Clone(staged)
	for i := range staged {
		f := &staged[i]
		at := schema.Position(*have, f.ID)
		switch {
		case parent != nil && parent.Kind != schema.Struct:
			at = i
		case f.ID > lastID:
			if at = schema.Index(*have, f.Name); at < 0 {
				at = len(*have)
				if err := d.add(have, *f); err != nil {
					return nil, err
				}
			} else if (*have)[at].ID <= lastID {
				return nil, errRival(f.Name) // an older column has been renamed to this name
			}
		case at < 0:
			// It was dropped meanwhile, and nothing will read it.
			continue
		}
		target := &(*have)[at]
		f.ID = target.ID
		if !f.Type.IsNested() || f.Type.Kind != target.Type.Kind {
			if !t.widen(target, f.Type) {
				return nil, errRival(f.Name)
			}
			continue
		}
		members, err := t.adopt(d, target.Type, &target.Type.Fields, f.Type.Fields, lastID)
		if err != nil {
			return nil, err
		}
		f.Type = &schema.Type{Kind: f.Type.Kind, Fields: members}
		for _, member := range target.Type.Fields {
			if at := schema.Position(members, member.ID); !member.Nullable && (at < 0 || members[at].Nullable) {
				return nil, errRival(f.Name)
			}
		}
	}
	return staged, nil
}
