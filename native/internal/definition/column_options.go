package definition

import (
	"maps"
	"slices"
	"strings"

	"lakeio/native/internal/errs"
	"lakeio/native/internal/merge"
	"lakeio/native/internal/options"
	"lakeio/native/internal/schema"
)

// The options of a column are named fields.COLUMN.SUFFIX.
const (
	columnPrefix      = "fields."
	aggregateFunction = "aggregate-function"
	ignoreRetract     = "ignore-retract"
	listDelimiter     = "list-agg-delimiter"
	sequenceGroup     = "sequence-group"
)

var columnSuffixes = []string{aggregateFunction, ignoreRetract, listDelimiter, sequenceGroup}

// splitColumnOption takes apart the name of a column's option.
func splitColumnOption(name string) (column, suffix string, ok bool) {
	rest, prefixed := strings.CutPrefix(name, columnPrefix)
	dot := strings.LastIndexByte(rest, '.')
	if !prefixed || dot < 0 {
		return "", "", false
	}
	return rest[:dot], rest[dot+1:], true
}

func columnOption(column, suffix string) string { return columnPrefix + column + "." + suffix }

// parseColumnOptions reads the options that are left, which must all be those of columns.
func (t *Table) parseColumnOptions(d *draft, left map[string]string) error {
	if d.rules.Engine == merge.Aggregation {
		d.rules.Aggregates = map[schema.FieldID]merge.Aggregate{}
		for _, f := range t.Fields {
			if !slices.Contains(t.Key, f.ID) {
				d.rules.Aggregates[f.ID] = merge.Aggregate{Function: merge.Lookup(d.defaultFunction), Delimiter: ","}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(left)) {
		var err error
		switch column, suffix, ok := splitColumnOption(name); {
		case !slices.Contains(columnSuffixes, suffix):
			known := slices.Sorted(maps.Keys(Defaults()))
			for _, suffix := range columnSuffixes {
				if ok {
					known = append(known, columnOption(column, suffix))
				}
			}
			err = options.Unknown(name, known)
		case suffix == sequenceGroup:
			err = t.parseSequenceGroup(d, name, column, left[name])
		default:
			err = t.parseAggregate(d, name, left[name])
		}
		if err != nil {
			return err
		}
	}
	for _, f := range t.Fields {
		if function := d.rules.Aggregates[f.ID].Function; function != nil && !function.Accepts(f.Type) {
			return errs.New(errs.InvalidInput, "column %q is %s, which %s cannot fold; set %s to another function",
				f.Name, f.Type, function.Name, columnOption(f.Name, aggregateFunction))
		}
	}
	return nil
}

func (t *Table) parseAggregate(d *draft, name, text string) error {
	if err := t.needsEngine(name, merge.Aggregation, d); err != nil {
		return err
	}
	column, suffix, _ := splitColumnOption(name)
	at, err := schema.Find(t.Fields, column)
	if err != nil {
		return errs.New(errs.InvalidInput, "option %s: %w", name, err)
	}
	aggregate, folds := d.rules.Aggregates[t.Fields[at].ID]
	switch {
	case !folds:
		return errs.New(errs.InvalidInput, "option %s names a column of the primary key, which does not fold; drop it", name)
	case suffix == ignoreRetract:
		err = options.Bool(&aggregate.IgnoreRetract).Parse(name, text)
	case suffix == listDelimiter:
		aggregate.Delimiter = text
	default:
		var function string
		err = options.OneOf(&function, merge.FunctionNames()...).Parse(name, text)
		aggregate.Function = merge.Lookup(function)
	}
	d.rules.Aggregates[t.Fields[at].ID] = aggregate
	return err
}

func (t *Table) parseSequenceGroup(d *draft, name, order, members string) (err error) {
	if err := t.needsEngine(name, merge.PartialUpdate, d); err != nil {
		return err
	}
	var group merge.SequenceGroup
	if group.Order, err = flatColumns(t.Fields, splitNames(order)); err == nil && members != "" {
		group.Columns, err = columns(t.Fields, splitNames(members))
	}
	if err != nil {
		return errs.New(errs.InvalidInput, "option %s: %w", name, err)
	}
	taken := slices.Clone(t.Key)
	for _, other := range d.rules.Groups {
		taken = slices.Concat(taken, other.Order, other.Columns)
	}
	for _, f := range t.Select(slices.Concat(group.Order, group.Columns)) {
		if slices.Contains(taken, f.ID) {
			return errs.New(errs.InvalidInput,
				"option %s: column %q is in the primary key or already in a sequence group; leave it out", name, f.Name)
		}
		taken = append(taken, f.ID)
	}
	d.rules.Groups = append(d.rules.Groups, group)
	return nil
}

// The values of these options list columns.
var columnLists = []string{"bucket-key", "sequence.field"}

// ordersOrRoutes reports whether a column decides the bucket or the winner of rows.
func (d *Document) ordersOrRoutes(column string) bool {
	for name, value := range d.Options {
		order, suffix, _ := splitColumnOption(name)
		if slices.Contains(columnLists, name) && slices.Contains(splitNames(value), column) ||
			suffix == sequenceGroup && slices.Contains(splitNames(order), column) {
			return true
		}
	}
	return false
}

// renameInOptions makes the options follow a column to its new name, or forget it if that is "".
func (d *Document) renameInOptions(from, to string) {
	inList := func(list string) string {
		names := splitNames(list)
		at := slices.Index(names, from)
		if at < 0 {
			return list
		}
		names[at] = to
		return strings.Join(slices.DeleteFunc(names, func(name string) bool { return name == "" }), ",")
	}
	renamed := make(map[string]string, len(d.Options))
	for name, value := range d.Options {
		switch column, suffix, _ := splitColumnOption(name); {
		case slices.Contains(columnLists, name):
			value = inList(value)
		case suffix == sequenceGroup:
			name, value = columnOption(inList(column), suffix), inList(value)
		case suffix != "" && column == from:
			if name = columnOption(to, suffix); to == "" {
				continue
			}
		}
		renamed[name] = value
	}
	d.Options = renamed
}
