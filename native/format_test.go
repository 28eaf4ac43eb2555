package lakeio

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// The lake in testdata/format-1 was written by release 0.1.0, and must never be written again: every
// later release has to read it as it is. Its tables are described by what this test expects.
func TestALakeOfFormat1Opens(t *testing.T) {
	ctx, folder := t.Context(), t.TempDir()
	require.NoError(t, os.CopyFS(folder, os.DirFS("testdata/format-1")))
	lake := connect(t, Config{Warehouse: folder})
	open := func(name string) *fixture { return &fixture{Table: must(lake.Table(ctx, name)), t: t} }

	// Every kind of state, a renamed, a widened and an added column, and two numbers of buckets.
	sums := open("shop.sums")
	want := []string{"eu 1 200 a ∅", "eu 2 1 fresh ∅", "eu 3 -4 ∅ ∅", "us 5 9 set true"}
	sums.has(want...)
	require.Equal(t, []string{"eu 1 100 a", "eu 2 5 old", "eu 4 1 gone"}, sums.rowsOf(ScanOptions{Version: AtTag("first")}))
	require.Equal(t, want[3:], sums.rowsOf(filtered("region = 'us' AND id = 5 AND total > 8")))

	var split Split
	require.NoError(t, json.Unmarshal(must(os.ReadFile(filepath.Join(folder, "split.json"))), &split))
	require.Equal(t, []string{"5 9"}, must(drain(lake.ReadSplit(ctx, &split, 0))))

	var staged Staged
	require.NoError(t, json.Unmarshal(must(os.ReadFile(filepath.Join(folder, "staged.json"))), &staged))
	must(lake.Commit(ctx, &staged))
	sums.compactFully()
	sums.has(append(want[1:], "eu 1 201 a false")...)

	require.Equal(t, []string{"1 a +I 1", "1 a -U 2", "1 b +U 2"}, open("shop.replayed").changesAfter(0))
	require.Equal(t, []string{"2026-01-31T12:00:00 1.5"}, open("events").rowsOf(filtered("ts < '2026-02-01'")))
}
