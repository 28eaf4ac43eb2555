package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	lakeio "lakeio/native"
	"lakeio/native/cmd/lakeio/internal/progress"
	"lakeio/native/cmd/lakeio/internal/render"
)

func (a *app) catalogCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "catalog",
		Short: "Back up, restore or move the catalog",
		Long: `The catalog says which files make up each table. The files alone cannot tell, so back it up.
"lakeio serve" does that on a timer.`,
		Example: `  lakeio catalog backup`,
	}
	cmd.AddCommand(a.backupCommand(), a.restoreCommand(), a.moveCommand(), a.unclaimedCommand())
	return cmd
}

func (a *app) backupCommand() *cobra.Command {
	var options lakeio.BackupOptions
	cmd := a.addFormat(&cobra.Command{
		Use:   "backup [FILE-OR-FOLDER]",
		Short: "Write the catalog to a file",
		Long: `Write all that the catalog knows, as of one instant, to one checksummed file on any store.
By default it goes into the warehouse's folder catalog-backups. Writers may run meanwhile.
It copies no data file.`,
		Example: `  lakeio catalog backup
  lakeio catalog backup --keep 24 --hold
  lakeio catalog backup s3://vault/lake/`,
		Args: arguments("[FILE-OR-FOLDER]"),
	})
	cmd.Flags().IntVar(&options.Keep, "keep", 0, "then delete all but this many of the folder's newest `backups`")
	cmd.Flags().BoolVar(&options.Hold, "hold", false, "tag each table's latest snapshot until the next such backup, so that it cannot expire")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		lake, err := a.connect(cmd.Context())
		if err != nil {
			return err
		}
		options.To = strings.Join(args, "")
		bar := a.progress("Backing up", progress.Rows)
		options.Progress = bar.Set
		b, err := lake.BackupCatalog(cmd.Context(), options)
		if err != nil {
			return err
		}
		if len(b.AtRisk) > 0 {
			a.warn("warning: expiry may soon delete files that this backup needs, since little history is kept of %s; --hold prevents that",
				strings.Join(b.AtRisk, ", "))
		}
		return a.report(fmt.Sprintf("Backed up %s to %s (%s).", counted(b.Tables, "table"), b.Location, render.Bytes(b.Bytes)),
			"location", b.Location, "time", b.Time, "tables", b.Tables, "rows", b.Rows, "bytes", b.Bytes)
	}
	return cmd
}

func (a *app) restoreCommand() *cobra.Command {
	var options lakeio.RestoreOptions
	cmd := a.addFormat(&cobra.Command{
		Use:   "restore [FILE-OR-FOLDER]",
		Short: "Load a backup into an empty catalog",
		Long: `Load a backup, by default the newest in the warehouse, into the empty catalog that --catalog
names, and make that the warehouse's catalog. It does all of this or nothing, and deletes no file.
The old catalog, if it still exists, is retired, so that nothing can go on using it.

Commits made after the backup are not brought back, but their files are kept from vacuum. It
says what each table has and lacks, and exits with 1 if the latest snapshot of one lacks files.`,
		Example: `  lakeio --catalog postgresql://lakeio@db/lake catalog restore --dry-run
  lakeio --catalog postgresql://lakeio@db/lake catalog restore s3://vault/lake/`,
		Args: arguments("[FILE-OR-FOLDER]"),
	})
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "only say what would be restored")
	cmd.Flags().StringVar(&options.Replaces, "replaces", "", "the `URI` of the lake's present catalog, to retire it")
	cmd.Flags().BoolVar(&options.Force, "force", false, "go on though that catalog cannot be reached, or is newer than the backup")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		config, err := a.config()
		if err != nil {
			return err
		}
		options.From, options.Progress = strings.Join(args, ""), a.progress("Restoring", progress.Rows).Set
		report, err := lakeio.RestoreCatalog(cmd.Context(), config, options)
		if err != nil {
			return err
		}
		return a.printRestore(report)
	}
	return cmd
}

func (a *app) moveCommand() *cobra.Command {
	cmd := a.addFormat(&cobra.Command{
		Use:   "move URI",
		Short: "Move the lake to another catalog, losing no commit",
		Long: `Retire the lake's catalog, back it up into the warehouse, and restore that into the empty
SQLite or PostgreSQL catalog at URI. Writers that are running fail from then on, until they
connect to the new catalog. If the move fails, the old catalog stays in use.`,
		Example: `  lakeio catalog move postgresql://lakeio@db/lake`,
		Args:    arguments("URI"),
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		config, err := a.config()
		if err != nil {
			return err
		}
		report, err := lakeio.MoveCatalog(cmd.Context(), config, args[0], lakeio.MoveOptions{Progress: a.progress("Moving", progress.Rows).Set})
		if err != nil {
			return err
		}
		return a.printRestore(report)
	}
	return cmd
}

func (a *app) unclaimedCommand() *cobra.Command {
	cmd := a.addFormat(&cobra.Command{
		Use:   "unclaimed TABLE",
		Short: "List or release the files that a restore kept from vacuum",
		Long: `List a table's files that the restored backup did not have as committed. They may hold the only
copy of later commits, and are plain Parquet. Vacuum leaves them until they are released.`,
		Example: `  lakeio catalog unclaimed shop.orders
  lakeio catalog unclaimed shop.orders --release`,
		Args: arguments("TABLE"),
	})
	release := cmd.Flags().Bool("release", false, "let the next vacuum delete them")
	cmd.RunE = a.onTable(func(ctx context.Context, table *lakeio.Table, _ []string) error {
		files, err := table.Unclaimed(ctx)
		if !*release || err != nil {
			return printEach(a, files, err, []string{"write", "bytes", "path"}, func(f lakeio.UnclaimedFile) []any {
				return []any{f.Write, render.Bytes(f.Bytes), f.Path}
			})
		}
		if err := table.ReleaseUnclaimed(ctx); err != nil {
			return err
		}
		return a.report(fmt.Sprintf("Released %s to vacuum.", counted(len(files), "file")), "files", len(files))
	})
	return cmd
}
