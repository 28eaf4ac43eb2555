package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	lakeio "lakeio/native"
	"lakeio/native/cmd/lakeio/internal/render"
)

func (a *app) expireCommand() *cobra.Command {
	cmd := a.addFormat(&cobra.Command{
		Use:   "expire TABLE",
		Short: "Forget old snapshots, and delete the files that only they used",
		Long: `Forget old snapshots, and delete the files that only they used. A snapshot goes if it is both
older than --older-than and not among the last --retain-last. The latest, the tagged ones and
those that consumers need are always kept.`,
		Example: `  lakeio expire shop.orders
  lakeio expire shop.orders --retain-last 1 --older-than 0`,
		Args: arguments("TABLE"),
	})
	retain := cmd.Flags().Int("retain-last", 0, "keep this many `snapshots` (default: the table's snapshot.num-retained.min)")
	age := addDuration(cmd, "older-than", "keep those younger than this, such as 12h (default: its snapshot.time-retained)")
	cmd.RunE = a.onTable(func(ctx context.Context, table *lakeio.Table, _ []string) error {
		options := lakeio.ExpireOptions{OlderThan: age.value}
		if cmd.Flags().Changed("retain-last") {
			options.RetainLast = retain
		}
		expired, err := table.ExpireSnapshots(ctx, options)
		if err != nil {
			return err
		}
		sentence := "Expired " + counted(expired, "snapshot") + "."
		if expired == 0 && options.RetainLast != nil && options.OlderThan == nil {
			sentence += " Recent ones are kept too, unless --older-than says otherwise."
		}
		return a.report(sentence, "expired", expired)
	})
	return cmd
}

func (a *app) vacuumCommand() *cobra.Command {
	var options lakeio.VacuumOptions
	cmd := a.addFormat(&cobra.Command{
		Use:   "vacuum [TABLE]",
		Short: "Delete what failed and abandoned writes have left",
		Long: `Delete the files and uploads that failed and abandoned writes have left, and list them. Without
a table, do so for all tables, and for those that were dropped.

An unfinished write that is older than --older-than is given up, and its commit then fails. So
keep that above the longest time for which a job may be stopped.`,
		Example: `  lakeio vacuum --dry-run
  lakeio vacuum shop.orders --older-than 2d`,
		Args: arguments("[TABLE]"),
	})
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "only list what would be deleted")
	age := addDuration(cmd, "older-than", "give up unfinished writes of this age (default: the table's staged.time-retained)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options.OlderThan = age.value
		lake, err := a.connect(cmd.Context())
		if err != nil {
			return err
		}
		paths, err := vacuumTables(cmd.Context(), lake, args, options)
		if err != nil && len(paths) == 0 {
			return err
		}
		printed := a.printVacuumed(paths, options.DryRun)
		if err != nil {
			return err
		}
		return printed
	}
	return cmd
}

// vacuumTables takes all tables if none is named. One that fails does not stop the others.
func vacuumTables(ctx context.Context, lake *lakeio.Lake, names []string, options lakeio.VacuumOptions) (paths []string, err error) {
	one := func(name string) ([]string, error) {
		table, err := lake.Table(ctx, name)
		if err != nil {
			return nil, err
		}
		return table.Vacuum(ctx, options)
	}
	if len(names) == 1 {
		return one(names[0])
	}
	if names, err = lake.Tables(ctx, ""); err != nil {
		return nil, err
	}
	var failures []error
	for _, name := range names {
		more, err := one(name)
		if paths = append(paths, more...); ctx.Err() != nil {
			return paths, ctx.Err()
		}
		// A table that is not found was dropped meanwhile, and is dealt with below.
		if err != nil && !errors.Is(err, lakeio.ErrNotFound) {
			failures = append(failures, fmt.Errorf("%s: %w", name, err))
		}
	}
	more, err := lake.VacuumDropped(ctx, options)
	return append(paths, more...), errors.Join(append(failures, err)...)
}

func (a *app) printVacuumed(paths []string, dryRun bool) error {
	if a.format != render.Table {
		return printEach(a, paths, nil, []string{"path"}, func(path string) []any { return []any{path} })
	}
	for _, path := range paths {
		if err := a.println(path); err != nil {
			return err
		}
	}
	if dryRun {
		return a.println("Would delete " + counted(len(paths), "file") + ".")
	}
	return a.println("Deleted " + counted(len(paths), "file") + ".")
}
