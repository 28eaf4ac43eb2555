package main

import (
	"context"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	lakeio "lakeio/native"
	"lakeio/native/cmd/lakeio/internal/progress"
	"lakeio/native/cmd/lakeio/internal/render"
)

// addFormat gives a command the flag that printRows and report obey.
func (a *app) addFormat(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().VarP(&a.format, "format", "f", "print as table, csv, json or jsonl")
	return cmd
}

// printRows prints a list of facts, with no cell cut. A value is nil, a bool, a string, an integer,
// a float64, a time.Time or a render.Bytes, and a column's values are all of one type.
func (a *app) printRows(columns []string, rows [][]any) error {
	a.endProgress()
	return render.Rows(a.stdout, a.format, columns, rows)
}

// report prints a command's result: the sentence for people, and for scripts the facts, which are
// names and values by turns. In JSON they are one object.
func (a *app) report(sentence string, facts ...any) error {
	a.endProgress()
	if a.format == render.Table {
		return a.println(sentence)
	}
	var names []string
	var values []any
	for i := 0; i < len(facts); i += 2 {
		names, values = append(names, facts[i].(string)), append(values, facts[i+1])
	}
	format := a.format
	if format == render.JSON {
		format = render.JSONLines
	}
	return render.Rows(a.stdout, format, names, [][]any{values})
}

// println prints a line for people, with its control characters escaped.
func (a *app) println(line string) error {
	a.endProgress()
	return render.Send(a.stdout, []byte(render.Printable(line)+"\n"))
}

// printJSON prints one JSON document, as encoding/json spells the value.
func (a *app) printJSON(value any) error {
	a.endProgress()
	return render.Document(a.stdout, value, a.format != render.JSONLines)
}

// progress starts a bar on stderr, which shows only on a terminal and only if the work lasts. It
// goes when it is closed, when anything is printed, or when the command ends.
func (a *app) progress(label string, unit progress.Unit) *progress.Bar {
	a.endProgress()
	width := a.stderrWidth
	if a.getenv("TERM") == "dumb" {
		width = 0
	}
	bar := progress.Start(a.stderr, width, render.Printable(label), unit)
	a.bars = append(a.bars, bar)
	return bar
}

// withProgress starts a bar that follows the scans and compactions under the returned context.
func (a *app) withProgress(ctx context.Context, label string) context.Context {
	return lakeio.WithProgress(ctx, a.progress(label, progress.Rows).Set)
}

func (a *app) endProgress() {
	for _, bar := range a.bars {
		bar.Close()
	}
}

// counted spells "1 row" and "1,000 rows".
func counted[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}
