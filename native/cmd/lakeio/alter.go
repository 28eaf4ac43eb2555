package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/cobra"

	lakeio "lakeio/native"
	"lakeio/native/cmd/lakeio/internal/columntext"
)

// alterations gathers those of the flags, in the order of the command line.
type alterations []lakeio.Alteration

func (s *alterations) add(one lakeio.Alteration) { *s = append(*s, one) }

// whole makes the parser of a flag that takes its text as it is.
func (s *alterations) whole(alter func(text string) lakeio.Alteration) func(string) error {
	return func(text string) error {
		s.add(alter(text))
		return nil
	}
}

// pair makes the parser of a flag that takes left=right.
func (s *alterations) pair(alter func(left, right string) lakeio.Alteration) func(string) error {
	return func(text string) error {
		left, right, found := strings.Cut(text, "=")
		if !found {
			return errors.New(`it has no "="`)
		}
		s.add(alter(left, right))
		return nil
	}
}

// columns makes the parser of a flag that takes names with types.
func (s *alterations) columns(alter func(arrow.Field) lakeio.Alteration) func(string) error {
	return func(text string) error {
		fields, err := columntext.Parse(text)
		for _, field := range fields {
			s.add(alter(field))
		}
		return err
	}
}

func (s *alterations) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Func("add-column", "add `columns`, written as for create", s.columns(lakeio.AddColumn))
	flags.Func("drop-column", "drop a `column`", s.whole(lakeio.DropColumn))
	flags.Func("rename-column", "rename a column, as `old=new`", s.pair(lakeio.RenameColumn))
	flags.Func("widen-column", "give number `columns` wider types, as \"qty bigint\"", s.columns(func(f arrow.Field) lakeio.Alteration {
		return lakeio.WidenColumn(f.Name, f.Type)
	}))
	flags.Func("allow-null", "let a NOT NULL `column` hold NULL", s.whole(lakeio.AllowNull))
	flags.Func("move-column", "put a column after another, as `column=other`, or first, as column=", s.pair(lakeio.MoveColumn))
	flags.Func("table-option", "set a table option, as `name=value`", s.pair(func(name, value string) lakeio.Alteration {
		return lakeio.SetOptions(map[string]string{name: value})
	}))
	flags.Func("reset-table-option", "give the table option of this `name` its default", s.whole(func(name string) lakeio.Alteration {
		return lakeio.ResetOptions(name)
	}))
	flags.Func("partition-by", "partition a keyless table's new rows by these `terms`; \"\" for none", s.whole(func(terms string) lakeio.Alteration {
		if terms == "" {
			return lakeio.PartitionBy()
		}
		return lakeio.PartitionBy(columntext.Split(terms)...)
	}))
	flags.Func("comment", "replace the table's comment with this `text`", s.whole(lakeio.SetComment))
}

func (a *app) alterCommand() *cobra.Command {
	var changes alterations
	cmd := &cobra.Command{
		Use:   "alter TABLE",
		Short: "Change a table's columns, options or partitioning",
		Long: `Make all the changes, in the order given, or none. Each flag may be repeated. No file is
rewritten, and writers may run meanwhile. A member of a struct is named as address.zip.`,
		Example: `  lakeio alter shop.orders --add-column "note string" --rename-column status=state
  lakeio alter shop.orders --widen-column "total decimal(18, 2)" --drop-column customer
  lakeio alter shop.orders --table-option snapshot.time-retained=30d
  lakeio alter shop.events --partition-by "month(at), kind"`,
		Args: arguments("TABLE"),
		RunE: a.onTable(func(ctx context.Context, table *lakeio.Table, _ []string) error {
			if len(changes) == 0 {
				return invalid("there is nothing to change; 'lakeio alter --help' lists the flags")
			}
			if err := table.Alter(ctx, changes...); err != nil {
				return err
			}
			// The change is made, so Ctrl-C must not make it look otherwise.
			d, err := table.Describe(context.WithoutCancel(ctx))
			if err != nil {
				return err
			}
			return a.report(fmt.Sprintf("%s is at schema version %d.", d.Name, d.SchemaVersion),
				"table", d.Name, "schema_version", d.SchemaVersion)
		}),
	}
	changes.addFlags(cmd)
	return a.addFormat(cmd)
}
