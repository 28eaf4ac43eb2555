package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	lakeio "lakeio/native"
	"lakeio/native/cmd/lakeio/internal/progress"
	"lakeio/native/cmd/lakeio/internal/render"
)

func (a *app) checkCommand() *cobra.Command {
	cmd := a.addFormat(&cobra.Command{
		Use:   "check [TABLE]",
		Short: "Verify a table, or all, against the store",
		Long: `Verify every file of every kept snapshot: that it is there, its size, checksums and row count,
the order of its keys, its bucket and partition, and the statistics that reads trust. Each
damaged file is named with the cause, the snapshots that it affects, and the remedy.

It changes nothing, and writers may run meanwhile. It exits with 1 if it found damage, and
with 9 if it found none but the store or the catalog could not be read.`,
		Example: `  lakeio check
  lakeio check shop.orders --quick
  lakeio check --format json`,
		Args: arguments("[TABLE]"),
	})
	quick := cmd.Flags().Bool("quick", false, "read only the footer of each file")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		ctx, all := cmd.Context(), len(names) == 0
		lake, err := a.connect(ctx)
		if err == nil && all {
			names, err = lake.Tables(ctx, "")
		}
		if err != nil {
			return err
		}
		reports, failure := []lakeio.CheckReport{}, error(nil)
		for _, name := range names {
			report, err := a.checkTable(ctx, lake, name, *quick)
			if all && errors.Is(err, lakeio.ErrNotFound) {
				continue // it was dropped or renamed meanwhile
			}
			if err == nil || len(report.Damage) > 0 {
				reports = append(reports, report)
				err = errors.Join(err, a.tellCheck(report))
			}
			if failure = errors.Join(failure, err); ctx.Err() != nil {
				return failure
			}
		}
		return a.concludeCheck(reports, failure)
	}
	return cmd
}

func (a *app) checkTable(ctx context.Context, lake *lakeio.Lake, name string, quick bool) (lakeio.CheckReport, error) {
	var report lakeio.CheckReport
	table, err := lake.Table(ctx, name)
	if err == nil {
		bar := a.progress("Checking "+name, progress.Bytes)
		report, err = table.Check(ctx, lakeio.CheckOptions{Quick: quick, Progress: bar.Set})
	}
	if err != nil && lakeio.ClassOf(err) == lakeio.ErrCorrupt {
		report.Table = name
		report.Damage = append(report.Damage, lakeio.Damage{
			Kind: "catalog", Cause: err.Error(), Snapshots: lakeio.SnapshotRanges{}, Remedy: "see `lakeio catalog restore`",
		})
		return report, nil
	}
	return report, err
}

// tellCheck prints a table's result as soon as it is known, in the format for people.
func (a *app) tellCheck(r lakeio.CheckReport) error {
	if a.format != render.Table {
		return nil
	}
	verdict := "sound"
	if len(r.Damage) > 0 {
		verdict = "DAMAGED"
	}
	lines := []string{fmt.Sprintf("%s: %s (%s, %s, %s)",
		r.Table, verdict, counted(r.Snapshots, "snapshot"), counted(r.Files, "file"), render.Bytes(r.Bytes))}
	if r.Unclaimed > 0 {
		lines = append(lines, fmt.Sprintf("  a restore left %s; see `lakeio catalog unclaimed`", counted(r.Unclaimed, "unclaimed file")))
	}
	for _, d := range r.Damage {
		place := d.Path
		if place == "" {
			place = "in the catalog"
		}
		lines = append(lines, "  "+place, fmt.Sprintf("    %s: %s", d.Kind, d.Cause))
		if len(d.Snapshots) > 0 {
			lines = append(lines, "    snapshots: "+d.Snapshots.String())
		}
		lines = append(lines, "    remedy: "+d.Remedy)
	}
	return a.printLines(lines)
}

// concludeCheck prints the formats for scripts. Damage decides the exit code before any failure.
func (a *app) concludeCheck(reports []lakeio.CheckReport, failure error) error {
	var rows [][]any
	for _, r := range reports {
		for _, d := range r.Damage {
			rows = append(rows, []any{r.Table, d.Path, d.Kind, d.Cause, d.Snapshots.String(), d.Remedy})
		}
	}
	var err error
	switch a.format {
	case render.Table:
		if len(reports) == 0 && failure == nil {
			err = a.println("The lake has no tables.")
		}
	case render.JSON:
		err = a.printJSON(reports)
	default:
		err = a.printRows([]string{"table", "path", "kind", "cause", "snapshots", "remedy"}, rows)
	}
	if len(rows) > 0 {
		return errors.Join(fmt.Errorf("%w in %s", errDamage, counted(len(rows), "place")), failure)
	}
	return errors.Join(failure, err)
}

func (a *app) printLines(lines []string) error {
	for _, line := range lines {
		if err := a.println(line); err != nil {
			return err
		}
	}
	return nil
}
