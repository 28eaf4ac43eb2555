package main

import (
	"context"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/cobra"

	lakeio "lakeio/native"
	"lakeio/native/cmd/lakeio/internal/progress"
	"lakeio/native/cmd/lakeio/internal/render"
)

// scanFlags choose the rows and columns of a read.
type scanFlags struct {
	*versionFlags
	columns []string
	limit   int64
}

func addScanFlags(cmd *cobra.Command, verb string) *scanFlags {
	s := &scanFlags{versionFlags: addVersion(cmd, verb)}
	cmd.Flags().StringSliceVarP(&s.columns, "columns", "c", nil, "only these `columns`, in this order")
	cmd.Flags().String("filter", "", "only the rows that match this SQL `condition`")
	cmd.Flags().Int64VarP(&s.limit, "limit", "n", 0, "at most this many `rows`")
	return s
}

func (s *scanFlags) options() (options lakeio.ScanOptions, err error) {
	if s.cmd.Flags().Changed("columns") && len(s.columns) == 0 {
		return options, invalid("--columns is empty; name at least one")
	}
	options.Columns = s.columns
	if s.cmd.Flags().Changed("limit") {
		options.Limit = &s.limit
	}
	if options.Filter, err = filterFlag(s.cmd); err != nil {
		return options, err
	}
	options.Version, err = s.version()
	return options, err
}

// plan plans the read of a table that the flags describe.
func (a *app) plan(ctx context.Context, name string, flags *scanFlags) (*lakeio.Scan, error) {
	options, err := flags.options()
	if err != nil {
		return nil, err
	}
	table, err := a.table(ctx, name)
	if err != nil {
		return nil, err
	}
	return table.Scan(ctx, options)
}

// addRowOutput gives a command the flags that rowWriter obeys.
func (a *app) addRowOutput(cmd *cobra.Command) {
	a.addFormat(cmd)
	cmd.Flags().BoolVar(&a.wide, "wide", false, "show every column and whole cells, however narrow the terminal")
}

func (a *app) scanCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "scan TABLE",
		Short: "Print a table's rows",
		Long:  "Print the merged rows of one snapshot. Those of a keyed table come in no fixed order.",
		Example: `  lakeio scan shop.orders --limit 10
  lakeio scan shop.orders --columns id,total --filter "status = 'open' AND total > 20"
  lakeio scan shop.orders --tag eod --format csv
  lakeio scan shop.orders --snapshot 1 --format json
  lakeio scan shop.orders --count`,
		Args: arguments("TABLE"),
	}
	flags := addScanFlags(cmd, "read")
	count := cmd.Flags().Bool("count", false, "print only the number of rows")
	a.addRowOutput(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		scan, err := a.plan(ctx, args[0], flags)
		if err != nil {
			return err
		}
		if !*count {
			return a.printScan(ctx, scan)
		}
		rows, err := scan.Count(ctx)
		if err != nil {
			return err
		}
		return a.report(fmt.Sprint(rows), "count", rows)
	}
	return cmd
}

func (a *app) rowWriter(scan *lakeio.Scan) *render.Writer {
	width := a.stdoutWidth
	if a.wide {
		width = 0
	}
	return render.NewWriter(a.stdout, a.format, scan.Schema(), width)
}

func (a *app) printScan(ctx context.Context, scan *lakeio.Scan) error {
	// Rows on the terminal are progress enough, and a bar would get among them.
	bar := progress.Start(io.Discard, 0, "", progress.Rows)
	if a.stdoutWidth == 0 {
		bar = a.progress("Reading", progress.Rows)
	}
	out := a.rowWriter(scan)
	if err := copyRows(ctx, out.Write, scan, bar); err != nil {
		return err
	}
	return out.Close()
}

// copyRows passes each record of a scan to write, and counts its rows on the bar.
func copyRows(ctx context.Context, write func(arrow.RecordBatch) error, scan *lakeio.Scan, bar *progress.Bar) error {
	rows, err := scan.Read(ctx)
	if err != nil {
		return err
	}
	defer rows.Release()
	for rows.Next() {
		if err := write(rows.RecordBatch()); err != nil {
			return err
		}
		bar.Add(rows.RecordBatch().NumRows())
	}
	return rows.Err()
}
