package main

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/cobra"

	lakeio "lakeio/native"
	"lakeio/native/cmd/lakeio/internal/columntext"
)

func (a *app) getCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "get TABLE KEY...",
		Short: "Print the rows of some keys",
		Long: `Print the merged rows of some keys. A key is a value for each column of the primary key, in its
order or as column=value. Binary values are hexadecimal. Put -- before a negative number.

If none of the keys has a row, the exit code is 3.`,
		Example: `  lakeio get shop.orders 1 3
  lakeio get shop.orders id=2 --tag eod --format json`,
		Args: arguments("TABLE", "KEY..."),
	}
	version := addVersion(cmd, "read")
	columns := addColumns(cmd)
	a.addRowOutput(cmd)
	cmd.RunE = a.onTable(func(ctx context.Context, table *lakeio.Table, values []string) (err error) {
		var options lakeio.ScanOptions
		if options.Version, err = version.version(); err != nil {
			return err
		}
		if options.Columns, err = columns(); err != nil {
			return err
		}
		key, err := a.keyAt(ctx, table, options.Version)
		if err != nil {
			return err
		}
		// A filter on the key reads as few pages as Table.Get, and parses every type of value.
		if options.Filter, err = keyFilter(key, values); err != nil {
			return err
		}
		scan, err := table.Scan(ctx, options)
		if err != nil {
			return err
		}
		rows, err := a.printScan(ctx, scan)
		if err == nil && rows == 0 {
			return lakeio.Errorf(lakeio.ErrNotFound, "no row has such a key")
		}
		return err
	})
	return cmd
}

// keyAt returns the columns of the primary key, under the names that they had in a version.
func (a *app) keyAt(ctx context.Context, table *lakeio.Table, version lakeio.Version) ([]arrow.Field, error) {
	d, err := a.describeAt(ctx, table, version)
	if err != nil {
		return nil, err
	}
	if len(d.PrimaryKey) == 0 {
		return nil, invalid("%s has no primary key; use scan --filter", d.Name)
	}
	key := make([]arrow.Field, len(d.PrimaryKey))
	for i, name := range d.PrimaryKey {
		key[i] = d.Schema.Field(d.Schema.FieldIndices(name)[0])
	}
	return key, nil
}

// node is a part of a filter's JSON tree, in which a value needs no quoting.
type node map[string]any

// keyFilter matches the keys that the values make up, so many at a time as the key has columns.
func keyFilter(key []arrow.Field, values []string) (*lakeio.Filter, error) {
	names := make([]string, len(key))
	for i, field := range key {
		names[i] = field.Name
	}
	errShape := invalid("each key needs one value for each of %s", strings.Join(names, ", "))
	var keys []node
	for one := range slices.Chunk(values, len(key)) {
		if len(one) < len(key) {
			return nil, errShape
		}
		equalities := make([]node, len(key))
		for at, text := range one {
			if name, value, found := strings.Cut(text, "="); found && slices.Contains(names, name) {
				at, text = slices.Index(names, name), value
			}
			if equalities[at] != nil {
				return nil, errShape
			}
			value, err := keyLiteral(key[at], text)
			if err != nil {
				return nil, err
			}
			equalities[at] = node{"op": "=", "args": []node{{"column": []string{names[at]}}, value}}
		}
		keys = append(keys, node{"op": "and", "args": equalities})
	}
	return filterOf(node{"op": "or", "args": keys})
}

func filterOf(tree node) (*lakeio.Filter, error) {
	text, err := json.Marshal(tree)
	if err != nil {
		return nil, err
	}
	filter := new(lakeio.Filter)
	return filter, filter.UnmarshalJSON(text)
}

func keyLiteral(column arrow.Field, text string) (node, error) {
	literal := node{"value": text}
	switch id := column.Type.ID(); {
	case id == arrow.BOOL:
		value, err := strconv.ParseBool(text)
		if err != nil {
			return nil, invalid("the key column %q is a boolean, and %q is not true or false", column.Name, text)
		}
		return node{"value": value}, nil
	case id == arrow.BINARY, id == arrow.FIXED_SIZE_BINARY:
		literal = node{"type": "binary", "value": strings.TrimPrefix(text, "0x")}
	case arrow.IsFloating(id) && slices.Contains([]string{"NaN", "Infinity", "-Infinity"}, text):
	case arrow.IsInteger(id), arrow.IsDecimal(id), arrow.IsFloating(id):
		literal["type"] = "number"
	}
	if _, err := filterOf(node{"op": "is_null", "args": []node{literal}}); err != nil {
		return nil, invalid("%q is not a value of the key column %q, which is %s", text, column.Name, columntext.Type(column.Type))
	}
	return literal, nil
}

// describeAt describes the table with the columns that it had in a version.
func (a *app) describeAt(ctx context.Context, table *lakeio.Table, version lakeio.Version) (lakeio.Description, error) {
	d, err := table.Describe(ctx)
	if err != nil {
		return d, err
	}
	pinned, err := table.Pin(ctx, version)
	if err != nil || pinned.SchemaVersion == d.SchemaVersion {
		return d, err
	}
	lake, err := a.connect(ctx)
	if err != nil {
		return d, err
	}
	if table, err = lake.Reopen(ctx, d.ID, pinned.SchemaVersion); err != nil {
		return d, err
	}
	return table.Describe(ctx)
}
