package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	lakeio "lakeio/native"
	"lakeio/native/cmd/lakeio/internal/render"
)

// scanFlags choose the rows and columns of a read.
type scanFlags struct {
	*versionFlags
	columns func() ([]string, error)
	limit   int64
}

// addColumns gives a command --columns. The result returns them, or nil for all.
func addColumns(cmd *cobra.Command) func() ([]string, error) {
	columns := cmd.Flags().StringSliceP("columns", "c", nil, "only these `columns`, in this order")
	return func() ([]string, error) {
		if cmd.Flags().Changed("columns") && len(*columns) == 0 {
			return nil, invalid("--columns is empty; name at least one")
		}
		return *columns, nil
	}
}

func addScanFlags(cmd *cobra.Command, verb string) *scanFlags {
	s := &scanFlags{versionFlags: addVersion(cmd, verb), columns: addColumns(cmd)}
	cmd.Flags().String("filter", "", "only the rows that match this SQL `condition`")
	cmd.Flags().Int64VarP(&s.limit, "limit", "n", 0, "at most this many `rows`")
	return s
}

func (s *scanFlags) options() (options lakeio.ScanOptions, err error) {
	if options.Columns, err = s.columns(); err != nil {
		return options, err
	}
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
			_, err := a.printScan(ctx, scan)
			return err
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

// printScan prints all the rows of a scan, and returns their number.
func (a *app) printScan(ctx context.Context, scan *lakeio.Scan) (int64, error) {
	// Rows on the terminal are progress enough, and a bar would get among them. The same goes for a
	// pipe, whose other end may be a pager.
	if a.stdoutIsFile {
		ctx = a.withProgress(ctx, "Reading")
	}
	out := a.rowWriter(scan)
	rows, err := copyRows(ctx, out, scan)
	if err != nil {
		return rows, err
	}
	return rows, out.Close()
}

// copyRows writes the rows of a scan, and returns their number.
func copyRows(ctx context.Context, out *render.Writer, scan *lakeio.Scan) (count int64, err error) {
	rows, err := scan.Read(ctx)
	if err != nil {
		return 0, err
	}
	defer rows.Release()
	for rows.Next() {
		if err := out.Write(rows.RecordBatch()); err != nil {
			return count, err
		}
		count += rows.RecordBatch().NumRows()
	}
	return count, rows.Err()
}
