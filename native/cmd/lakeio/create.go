package main

import (
	"errors"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/cobra"

	lakeio "lakeio/native"
	"lakeio/native/cmd/lakeio/internal/columntext"
)

// tableSpecFlags describe a new table, besides its columns.
type tableSpecFlags struct {
	key, partitions, options []string
	comment                  string
}

func addTableSpec(cmd *cobra.Command) *tableSpecFlags {
	f := &tableSpecFlags{}
	cmd.Flags().StringSliceVar(&f.key, "primary-key", nil, "merge the rows that agree in these `columns`")
	cmd.Flags().StringArrayVar(&f.partitions, "partition-by", nil, "partition by these `terms`: columns, or transforms such as day(at)")
	cmd.Flags().StringArrayVar(&f.options, "table-option", nil, "a table option as `name=value`, such as bucket=16; repeatable")
	cmd.Flags().StringVar(&f.comment, "comment", "", "the table's comment")
	return f
}

func (f *tableSpecFlags) spec() (spec lakeio.TableSpec, err error) {
	for _, column := range f.key {
		spec.PrimaryKey = append(spec.PrimaryKey, strings.TrimSpace(column))
	}
	for _, terms := range f.partitions {
		spec.PartitionBy = append(spec.PartitionBy, columntext.Split(terms)...)
	}
	spec.Comment = f.comment
	spec.Options, err = pairs("--table-option", f.options)
	return spec, err
}

func (a *app) createCommand() *cobra.Command {
	cmd := a.addFormat(&cobra.Command{
		Use:   "create TABLE COLUMNS",
		Short: "Create a table, and the lake if it is new",
		Long: `Create a table, and the lake if it is new. Each column is

  name type [not null] [comment 'text']

The types are boolean, tinyint, smallint, int, bigint, float, double, decimal(digits, scale),
string, binary, fixed(bytes), date, time, timestamp, timestamptz, list<type>, map<type, type>
and struct<columns>. Times are in microseconds, unless they say (ms) or (ns).

With a primary key, rows that share it merge. Without one, rows are appended.`,
		Example: `  lakeio create shop.items "id bigint not null, name string, tags list<string>" --primary-key id
  lakeio create web.clicks "at timestamptz, url string" --partition-by "day(at)"
  lakeio create web.totals "url string, hits bigint" --primary-key url \
      --table-option merge-engine=aggregation --table-option fields.hits.aggregate-function=sum`,
		Args: arguments("TABLE", "COLUMNS..."),
	})
	flags := addTableSpec(cmd)
	ifNotExists := cmd.Flags().Bool("if-not-exists", false, "succeed, and change nothing, if the name is taken")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name := args[0]
		fields, err := columntext.Parse(strings.Join(args[1:], " "))
		if err != nil {
			return err
		}
		spec, err := flags.spec()
		if err != nil {
			return err
		}
		lake, err := a.connectOrCreate(cmd.Context())
		if err != nil {
			return err
		}
		switch _, err := lake.CreateTable(cmd.Context(), name, arrow.NewSchema(fields, nil), spec); {
		case *ifNotExists && errors.Is(err, lakeio.ErrAlreadyExists):
			return a.report(name+" exists already.", "table", name, "created", false)
		case err != nil:
			return err
		}
		return a.report("Created "+name+".", "table", name, "created", true)
	}
	return cmd
}
