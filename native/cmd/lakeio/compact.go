package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	lakeio "lakeio/native"
)

func (a *app) compactCommand() *cobra.Command {
	var options lakeio.CompactOptions
	var order lakeio.RowOrder
	cmd := a.addFormat(&cobra.Command{
		Use:   "compact TABLE",
		Short: "Merge a table's files into fewer",
		Long: `Merge the runs of each bucket into fewer files, except old runs that dwarf the rest.
This never changes the table's rows, and writers may run meanwhile.

With --sort-by or --zorder-by, rewrite each partition of a keyless table in the order of some
columns, so that filters on them skip most of its files. A sort suits filters on the first column,
and a Z-order suits filters on any of them.`,
		Example: `  lakeio compact shop.orders
  lakeio compact shop.orders --full
  lakeio compact shop.events --sort-by user_id,at
  lakeio compact shop.events --zorder-by user_id,kind
  lakeio compact shop.events --filter "at >= TIMESTAMP '2025-06-30 00:00:00'"`,
		Args: arguments("TABLE"),
	})
	cmd.Flags().BoolVar(&options.Full, "full", false, "leave one run in each bucket")
	cmd.Flags().BoolVar(&options.Purge, "purge", false, "as --full, and forget the retractions that a sequence field keeps")
	cmd.Flags().String("filter", "", "only the partitions that may hold rows that match this SQL `condition`")
	cmd.Flags().StringSliceVar(&order.SortBy, "sort-by", nil, "sort a keyless table by these `columns`, with commas between")
	cmd.Flags().StringSliceVar(&order.ZOrderBy, "zorder-by", nil, "Z-order a keyless table by these `columns`, with commas between")
	cmd.RunE = a.onTable(func(ctx context.Context, table *lakeio.Table, _ []string) (err error) {
		if cmd.Flags().Changed("sort-by") || cmd.Flags().Changed("zorder-by") {
			options.Order = &order
		}
		if options.Filter, err = filterFlag(cmd); err != nil {
			return err
		}
		return a.rewrite(ctx, table, "Compacting", func(ctx context.Context) (lakeio.Snapshot, error) {
			return table.Compact(ctx, options)
		})
	})
	return cmd
}

// rewrite runs work that replaces a table's files, and reports it.
func (a *app) rewrite(ctx context.Context, table *lakeio.Table, label string, work func(context.Context) (lakeio.Snapshot, error)) error {
	before, err := table.Describe(ctx)
	if err != nil {
		return err
	}
	snapshot, err := work(a.withProgress(ctx, label+" "+before.Name))
	if err != nil {
		return err
	}
	sentence := fmt.Sprintf("Rewrote %s as snapshot %d.", before.Name, snapshot.ID)
	if snapshot.ID == before.Snapshot {
		sentence = "There was nothing to rewrite."
	}
	return a.report(sentence, "snapshot", snapshot.ID)
}
