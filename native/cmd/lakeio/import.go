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
	"lakeio/native/cmd/lakeio/internal/ingest"
	"lakeio/native/cmd/lakeio/internal/progress"
	"lakeio/native/internal/schema"
)

func (a *app) importCommand() *cobra.Command {
	cmd := a.addFormat(&cobra.Command{
		Use:   "import FILE... TABLE",
		Short: "Load Parquet, CSV or JSON files into a table, as one commit",
		Long: `Load files into a table as one commit, and create the table and the lake if they are new.

A FILE is Parquet, CSV or JSON Lines (also a JSON array; also compressed with gzip or zstd), a
folder of those, a pattern, or - for standard input, on any store. Folders named name=value
set a column, and partition a new table.

The types of a new table are inferred from all rows. No value is ever changed on a guess: where
a file can be read in two ways, the error names the line and the flag that chooses.`,
		Example: `  lakeio import orders.csv shop.imported --primary-key id
  lakeio import orders.csv shop.draft --dry-run
  lakeio import orders.csv shop.european --decimal-mark , --date-order dmy --type id=string
  lakeio import s3://exports/events/ shop.events --overwrite`,
		Args: arguments("FILE", "TABLE..."),
	})
	var o ingest.Options
	table := addTableSpec(cmd)
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&o.Overwrite, "overwrite", false, "replace all the table's rows")
	flags.BoolVar(&o.EvolveSchema, "evolve-schema", false, "add the columns that the table lacks, and widen its numbers")
	flags.StringVar(&o.ChangeColumn, "change-column", "", "the `column` that holds +I, -U, +U or -D, and is not stored")
	flags.BoolVar(&o.DryRun, "dry-run", false, "check every row and show the columns, but write nothing")
	flags.StringVar(&o.Format, "input-format", "", "read the files in this `format`: csv, json or parquet")
	flags.BoolVar(&o.Recursive, "recursive", false, "take the files of all subfolders, and no columns from their names")
	types := flags.StringArray("type", nil, "a column's type as `name=type`, such as zip=string; repeatable")
	flags.StringArrayVar(&o.SkipColumns, "skip-column", nil, "leave out this `column` of the files; repeatable")

	flags.StringVar(&o.Encoding, "encoding", "", "the `name` of the text's encoding, such as windows-1252 (default UTF-8)")
	flags.StringArrayVar(&o.Nulls, "null", nil, "a `text` that means NULL in every column; repeatable")
	flags.StringVar(&o.DecimalMark, "decimal-mark", "", "the `mark` before a fraction: . or ,")
	flags.StringVar(&o.DateOrder, "date-order", "", "the `order` in dates such as 01/02/2024: dmy, mdy or ymd")
	flags.IntVar(&o.FirstYear, "first-year", 0, "the earliest `year` that two digits may mean")
	flags.StringVar(&o.TimeZone, "time-zone", "", "the `zone` of timestamps that have no offset, such as Europe/Paris")
	flags.BoolVar(&o.LastKeyWins, "last-key-wins", false, "JSON: where an object repeats a key, take the last value")

	flags.StringVar(&o.Delimiter, "delimiter", "", "CSV: the `character` between cells, or tab")
	flags.StringVar(&o.Quoting, "quoting", "", "CSV: the `way` that a cell holds quotes: double (default), backslash or none")
	header := flags.Int("header-line", 0, "CSV: the `line` that names the columns, or 0 for none")
	flags.IntVar(&o.DataLine, "data-line", 0, "CSV: the first `line` of data")
	footer := flags.Int("footer-rows", 0, "CSV: leave out this `number` of rows at the end")
	flags.StringSliceVar(&o.Columns, "columns", nil, "CSV: the `names` of the columns, in place of the header's")
	flags.BoolVar(&o.PadRows, "pad-rows", false, "CSV: make the cells that a short row lacks NULL")
	flags.BoolVar(&o.KeepEmptyRows, "keep-empty-rows", false, "CSV: take a row of only delimiters as a row of NULLs")
	flags.BoolVar(&o.KeepSpaces, "keep-spaces", false, "CSV: keep the spaces around text that is not in quotes")

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		o.Files, o.Table, o.Stdin = args[:len(args)-1], args[len(args)-1], a.stdin
		if flags.Changed("header-line") {
			o.HeaderLine = header
		}
		if flags.Changed("footer-rows") {
			o.FooterRows = footer
		}
		if o.Types, err = parseColumnTypes(*types); err != nil {
			return err
		}
		if o.Spec, err = table.spec(); err != nil {
			return err
		}
		if flags.Changed("partition-by") && strings.Join(o.Spec.PartitionBy, "") == "" {
			o.Spec.PartitionBy = []string{}
		}
		return a.importFiles(cmd.Context(), o)
	}
	return cmd
}

func parseColumnTypes(given []string) (map[string]*schema.Type, error) {
	types := map[string]*schema.Type{}
	for _, pair := range given {
		// A name may hold an equals sign, but a type cannot.
		at := strings.LastIndexByte(pair, '=')
		if at < 1 {
			return nil, invalid("--type takes name=type, such as zip=string")
		}
		parsed, err := columntext.ParseType(pair[at+1:])
		if err != nil {
			return nil, fmt.Errorf("--type %s: %w", pair[:at], err)
		}
		fields, err := schema.FromArrow(arrow.NewSchema([]arrow.Field{{Name: pair[:at], Type: parsed}}, nil))
		if err != nil {
			return nil, err
		}
		types[pair[:at]] = fields[0].Type
	}
	return types, nil
}

func (a *app) importFiles(ctx context.Context, o ingest.Options) (err error) {
	if ingest.IsFileName(o.Table) {
		return invalid("the last argument, %q, looks like a file, but must be the table; add the table's name", o.Table)
	}
	if o.Access, err = a.access(); err != nil {
		return err
	}
	lake, err := a.open(ctx, o.DryRun)
	if err != nil && (!o.DryRun || !errors.Is(err, lakeio.ErrNotFound)) {
		return err
	}
	o.Progress = func(pass string, total int64) func(int64) {
		bar := a.progress(pass, progress.Bytes)
		bar.SetTotal(total)
		return bar.Add
	}
	result, err := ingest.Run(ctx, lake, o)
	if err != nil {
		return err
	}
	for _, note := range result.Notes {
		a.warn("%s", note)
	}
	what := fmt.Sprintf("%s from %s into %s", counted(result.Rows, "row"), counted(result.Files, "file"), o.Table)
	if result.Created {
		what += ", a new table"
	}
	if result.Created && len(result.PartitionBy) > 0 {
		what += " partitioned by " + strings.Join(result.PartitionBy, ", ")
	}
	if !o.DryRun {
		return a.report(fmt.Sprintf("Imported %s (snapshot %d).", what, result.Snapshot),
			"table", o.Table, "created", result.Created, "files", result.Files, "rows", result.Rows, "snapshot", result.Snapshot)
	}
	rows := make([][]any, len(result.Columns))
	for i, c := range result.Columns {
		rows[i] = []any{c.Field.Name, columntext.Type(c.Field.Type), c.Reason}
	}
	if err := a.printRows([]string{"column", "type", "reason"}, rows); err != nil {
		return err
	}
	a.warn("would import %s; nothing was written", what)
	return nil
}
