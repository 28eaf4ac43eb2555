package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	lakeio "lakeio/native"
	"lakeio/native/cmd/lakeio/internal/render"
)

func (a *app) explainKeyCommand() *cobra.Command {
	cmd := a.addFormat(&cobra.Command{
		Use:   "explain-key TABLE KEY...",
		Short: "Show the stored versions of one key, and how they merge",
		Long: `Show the versions of one key that a snapshot's files hold, in the order in which they merge,
each with its commit, its file, and the row that a read would give after it. The key is spelled
as for get. A compaction folds versions into one: to see them apart, explain an earlier snapshot.

If no file has the key, the exit code is 3.`,
		Example: `  lakeio explain-key shop.orders 2
  lakeio explain-key shop.orders id=2 --snapshot 1 --format json`,
		Args: arguments("TABLE", "KEY..."),
	})
	flags := addVersion(cmd, "explain")
	cmd.RunE = a.onTable(func(ctx context.Context, table *lakeio.Table, values []string) error {
		version, err := flags.version()
		if err != nil {
			return err
		}
		key, err := a.keyAt(ctx, table, version)
		if err != nil {
			return err
		}
		if len(values) > len(key) {
			return invalid("give one key, which has %s", counted(len(key), "value"))
		}
		filter, err := keyFilter(key, values)
		if err != nil {
			return err
		}
		steps, err := table.ExplainKey(ctx, filter, version)
		if err != nil {
			return err
		}
		defer steps.Release()
		return a.printSteps(steps)
	})
	return cmd
}

// printSteps lays the steps out for people from their JSON, so that both spell values alike.
func (a *app) printSteps(steps *lakeio.Reader) error {
	var text bytes.Buffer
	out := render.NewWriter(a.stdout, a.format, steps.Schema(), 0)
	if a.format == render.Table {
		out = render.NewWriter(&text, render.JSONLines, steps.Schema(), 0)
	}
	count := 0
	for ; steps.Next(); count++ {
		if err := out.Write(steps.RecordBatch()); err != nil {
			return err
		}
	}
	if err := steps.Err(); err != nil {
		return err
	}
	if err := out.Close(); err != nil {
		return err
	}
	if count == 0 {
		return lakeio.Errorf(lakeio.ErrNotFound, "no file has this key: it was never written, or was deleted and then compacted away")
	}
	for decoder := json.NewDecoder(&text); decoder.More(); {
		var step keyStep
		if err := decoder.Decode(&step); err != nil {
			return err
		}
		if err := a.printLines(step.lines()); err != nil {
			return err
		}
	}
	return nil
}

type keyStep struct {
	Snapshot, Through                    int64
	Time, Operation, Kind, Problem, Path string
	Stored, Merged                       json.RawMessage
}

func (s keyStep) lines() []string {
	commit := fmt.Sprintf("snapshot %d, %s, %s", s.Snapshot, s.Operation, s.Time)
	if s.Through != s.Snapshot {
		commit += fmt.Sprintf(", with the rows up to snapshot %d", s.Through)
	}
	merged := string(s.Merged)
	if s.Problem != "" {
		merged = "a read would fail: " + s.Problem
	} else if merged == "null" {
		merged = "no row"
	}
	return []string{commit, "  file    " + s.Path, fmt.Sprintf("  stored  %s %s", s.Kind, s.Stored), "  merged  " + merged}
}
