package lakeio

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	childVariable = "LAKEIO_TEST_CHILD"
	counters      = "id int64, n int64"
	childCommits  = 12
	childKeys     = 20
)

var summed = opts{"merge-engine": "aggregation", "fields.n.aggregate-function": "sum"}

func ones(keys int) []row {
	rows := make([]row, keys)
	for i := range rows {
		rows[i] = row{i, 1}
	}
	return rows
}

func allAt(keys, n int) []string {
	lines := make([]string, keys)
	for i := range lines {
		lines[i] = fmt.Sprint(i, " ", n)
	}
	return lines
}

// runChild connects to a lake that may be new, and adds 1 to every key, again and again.
func runChild(job string) {
	ctx := context.Background()
	var config Config
	must(0, json.Unmarshal([]byte(job), &config))
	lake := must(Connect(ctx, config))
	table, err := lake.CreateTable(ctx, "counters", columns(counters), keyedBy(counters, summed))
	if err != nil && ClassOf(err) == ErrAlreadyExists {
		table, err = lake.Table(ctx, "counters")
	}
	for range childCommits {
		must(must(table, err).Write(ctx, input(counters, ones(childKeys)...), WriteOptions{}))
	}
	must(0, lake.Close())
}

func TestSixteenProcessesAddToTheSameKeysWhileCompactionRuns(t *testing.T) {
	onBothCatalogs(t, func(t *testing.T, config Config) {
		const processes = 16
		config.Warehouse = t.TempDir()
		results := make(chan error, processes)
		for range processes {
			child := exec.CommandContext(t.Context(), os.Args[0])
			child.Env = append(os.Environ(), childVariable+"="+string(must(json.Marshal(config))))
			go func() {
				output, err := child.CombinedOutput()
				if err != nil || len(output) > 0 {
					err = fmt.Errorf("a writer failed or warned: %s: %w", output, err)
				}
				results <- err
			}()
		}
		lake := connect(t, config)
		for ended := 0; ended < processes; {
			select {
			case err := <-results:
				require.NoError(t, err)
				ended++
			default:
				if table, err := lake.Table(t.Context(), "counters"); err == nil {
					must(table.Compact(t.Context(), CompactOptions{Full: true}))
				}
			}
		}
		f := &fixture{Table: must(lake.Table(t.Context(), "counters")), t: t}
		f.has(allAt(childKeys, processes*childCommits)...)
		operations := map[string]int{}
		for _, s := range must(f.Snapshots(t.Context())) {
			operations[s.Operation]++
		}
		require.Equal(t, processes*childCommits, operations["write"])
		require.Positive(t, operations["compact"])
		require.Empty(t, must(f.Vacuum(t.Context(), VacuumOptions{})))
	})
}
