package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	lakeio "lakeio/native"
	"lakeio/native/cmd/lakeio/internal/columntext"
	"lakeio/native/cmd/lakeio/internal/render"
)

// tableFacts is the JSON that describe prints.
type tableFacts struct {
	Name          string            `json:"name"`
	ID            string            `json:"id"`
	Comment       string            `json:"comment"`
	Columns       []columnFacts     `json:"columns"`
	PrimaryKey    []string          `json:"primary_key"`
	PartitionBy   []string          `json:"partition_by"`
	MergeEngine   string            `json:"merge_engine"`
	Buckets       int               `json:"buckets"`
	Options       map[string]string `json:"options"`
	Properties    map[string]string `json:"properties"`
	SchemaVersion int64             `json:"schema_version"`
	Snapshot      lakeio.SnapshotID `json:"snapshot"`
	Files         int64             `json:"files"`
	Bytes         int64             `json:"bytes"`
	StoredRows    int64             `json:"stored_rows"`
}

type columnFacts struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	Nullable bool   `json:"nullable"`
	Comment  string `json:"comment"`
}

func (a *app) describeCommand() *cobra.Command {
	return a.addFormat(&cobra.Command{
		Use:   "describe TABLE",
		Short: "Show a table's columns, key, options and size",
		Long:  "Show a table's columns, key, options and size. As CSV it gives only the columns.",
		Example: `  lakeio describe shop.orders
  lakeio describe shop.orders --format json`,
		Args: arguments("TABLE"),
		RunE: a.onTable(func(ctx context.Context, table *lakeio.Table, _ []string) error {
			facts, err := factsOf(ctx, table)
			switch {
			case err != nil:
				return err
			case a.format == render.JSON, a.format == render.JSONLines:
				return a.printJSON(facts)
			case a.format == render.Table:
				if err := render.Send(a.stdout, facts.summary()); err != nil {
					return err
				}
			}
			return printEach(a, facts.Columns, nil, []string{"column", "type", "nullable", "comment"}, func(c columnFacts) []any {
				return []any{c.Name, c.Type, c.Nullable, c.Comment}
			})
		}),
	})
}

func factsOf(ctx context.Context, table *lakeio.Table) (*tableFacts, error) {
	d, err := table.Describe(ctx)
	if err != nil {
		return nil, err
	}
	f := &tableFacts{
		Name: d.Name, ID: d.ID, Comment: d.Comment, MergeEngine: d.MergeEngine, Buckets: d.Buckets,
		PrimaryKey: append([]string{}, d.PrimaryKey...), PartitionBy: append([]string{}, d.PartitionBy...),
		Options: d.Options, Properties: d.Properties, SchemaVersion: d.SchemaVersion, Snapshot: d.Snapshot,
	}
	for _, field := range d.Schema.Fields() {
		comment, _ := field.Metadata.GetValue(columntext.CommentKey)
		f.Columns = append(f.Columns, columnFacts{field.Name, columntext.Type(field.Type), field.Nullable, comment})
	}
	partitions, err := table.Partitions(ctx, nil)
	for _, p := range partitions {
		f.Files, f.Bytes, f.StoredRows = f.Files+p.Files, f.Bytes+p.Bytes, f.StoredRows+p.Rows
	}
	return f, err
}

// summary spells all but the columns, and leaves out what does not apply.
func (f *tableFacts) summary() []byte {
	var text []byte
	line := func(label, value string) {
		if value != "" {
			text = fmt.Appendf(text, "%-14s%s\n", label, render.Printable(value))
		}
	}
	settings := func(label string, values map[string]string) {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			line(label, name+" = "+values[name])
			label = ""
		}
	}
	line("Table", f.Name)
	line("Comment", f.Comment)
	line("Primary key", strings.Join(f.PrimaryKey, ", "))
	line("Merge engine", f.MergeEngine)
	line("Partition by", strings.Join(f.PartitionBy, ", "))
	if f.Buckets > 0 {
		line("Buckets", strconv.Itoa(f.Buckets))
	}
	settings("Options", f.Options)
	settings("Properties", f.Properties)
	line("Snapshot", fmt.Sprint(f.Snapshot))
	line("Stored", fmt.Sprintf("%s in %s, %s", counted(f.StoredRows, "row"), counted(f.Files, "file"), render.Bytes(f.Bytes)))
	return append(text, '\n')
}
