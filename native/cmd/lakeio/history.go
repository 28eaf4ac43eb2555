package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	lakeio "lakeio/native"
	"lakeio/native/cmd/lakeio/internal/render"
)

// onTable makes the RunE of a command whose first argument names a table. It passes on the others.
func (a *app) onTable(run func(ctx context.Context, table *lakeio.Table, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		table, err := a.table(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		return run(cmd.Context(), table, args[1:])
	}
}

// printEach prints a row for each item, or returns the error that came with them.
func printEach[T any](a *app, items []T, err error, columns []string, row func(T) []any) error {
	if err != nil {
		return err
	}
	rows := make([][]any, len(items))
	for i, item := range items {
		rows[i] = row(item)
	}
	return a.printRows(columns, rows)
}

func (a *app) historyCommand() *cobra.Command {
	cmd := a.addFormat(&cobra.Command{
		Use:   "history TABLE",
		Short: "List a table's snapshots, oldest first",
		Example: `  lakeio history shop.orders
  lakeio history shop.orders --last 1 --format json`,
		Args: arguments("TABLE"),
	})
	last := cmd.Flags().UintP("last", "n", 0, "only this many of the newest `snapshots`")
	cmd.RunE = a.onTable(func(ctx context.Context, table *lakeio.Table, _ []string) error {
		snapshots, err := table.Snapshots(ctx)
		if cmd.Flags().Changed("last") && *last < uint(len(snapshots)) {
			snapshots = snapshots[uint(len(snapshots))-*last:]
		}
		columns := []string{"id", "time", "operation", "added_files", "removed_files", "added_rows"}
		return printEach(a, snapshots, err, columns, func(s lakeio.Snapshot) []any {
			return []any{s.ID, s.Time, s.Operation, s.AddedFiles, s.RemovedFiles, s.AddedRows}
		})
	})
	return cmd
}

func (a *app) filesCommand() *cobra.Command {
	cmd := a.addFormat(&cobra.Command{
		Use:   "files TABLE",
		Short: "List the data files of a snapshot",
		Long: `List the data files of a snapshot. Rows are counted as they are stored, before the merge,
and the runs of a bucket count from 0, oldest first.`,
		Example: `  lakeio files shop.orders
  lakeio files shop.orders --tag eod --format csv`,
		Args: arguments("TABLE"),
	})
	version := addVersion(cmd, "list")
	cmd.RunE = a.onTable(func(ctx context.Context, table *lakeio.Table, _ []string) error {
		snapshot, err := version.resolve(ctx, table)
		if err != nil {
			return err
		}
		files, err := table.Files(ctx, snapshot)
		columns := []string{"partition", "bucket", "run", "snapshot", "rows", "bytes", "path"}
		return printEach(a, files, err, columns, func(f lakeio.File) []any {
			return []any{f.Partition, f.Bucket, f.Run, f.Snapshot, f.Rows, render.Bytes(f.Bytes), f.Path}
		})
	})
	return cmd
}

func (a *app) rollbackCommand() *cobra.Command {
	cmd := a.addFormat(&cobra.Command{
		Use:   "rollback TABLE",
		Short: "Bring back the rows of an earlier snapshot",
		Long: `Commit a new snapshot with the rows of an earlier one. The history in between stays, so a
rollback can itself be rolled back. The columns stay as they are.`,
		Example: `  lakeio rollback shop.orders --snapshot 1
  lakeio rollback shop.orders --tag eod`,
		Args: arguments("TABLE"),
	})
	version := addVersion(cmd, "go back to")
	cmd.MarkFlagsOneRequired("snapshot", "tag", "as-of")
	cmd.RunE = a.onTable(func(ctx context.Context, table *lakeio.Table, _ []string) error {
		to, err := version.resolve(ctx, table)
		if err != nil {
			return err
		}
		snapshot, err := table.Rollback(ctx, lakeio.AtSnapshot(*to))
		if err != nil {
			return err
		}
		return a.report(fmt.Sprintf("Snapshot %d has the rows of snapshot %d.", snapshot.ID, *to), "snapshot", snapshot.ID)
	})
	return cmd
}
