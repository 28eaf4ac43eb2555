package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	lakeio "lakeio/native"
)

func (a *app) rescaleCommand() *cobra.Command {
	return a.addFormat(&cobra.Command{
		Use:   "rescale TABLE BUCKETS",
		Short: "Change a table's number of buckets",
		Long: `Change the number of buckets in each partition, and rewrite the table to match. Writers may
run meanwhile. Ctrl-C puts the old number back.`,
		Example: "  lakeio rescale shop.orders 16",
		Args:    arguments("TABLE", "BUCKETS"),
		RunE: a.onTable(func(ctx context.Context, table *lakeio.Table, args []string) error {
			buckets, err := strconv.Atoi(args[0])
			if err != nil {
				return invalid("%q is not a number of buckets", args[0])
			}
			before, err := table.Describe(ctx)
			if err != nil {
				return err
			}
			snapshot, err := table.Rescale(a.withProgress(ctx, "Rescaling "+before.Name), buckets)
			if errors.Is(err, lakeio.ErrCancelled) {
				a.undoRescale(ctx, table, before.Buckets)
			}
			if err != nil {
				return err
			}
			return a.report(fmt.Sprintf("%s has %s, at snapshot %d.", before.Name, counted(buckets, "bucket"), snapshot.ID),
				"buckets", buckets, "snapshot", snapshot.ID)
		}),
	})
}

// undoRescale is quick, since only what writers have added meanwhile has the new number.
func (a *app) undoRescale(ctx context.Context, table *lakeio.Table, buckets int) {
	ctx, cancel := lingering(ctx)
	defer cancel()
	if _, err := table.Rescale(ctx, buckets); err != nil {
		a.warn("the table is whole, but may have files for both numbers of buckets; run rescale again: %v", err)
	}
}
