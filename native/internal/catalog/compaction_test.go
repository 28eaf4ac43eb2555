package catalog

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/errs"
)

func TestOutputsTakeThePositionOfTheNewestInput(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		files := l.commitEach("a", "b", "c", "d")
		l.commitEach("meanwhile")
		before := l.layout(Latest)

		id := l.register(l.table)
		groups := []CompactionGroup{{Inputs: files[1:3], Outputs: run("y", "x")}, {Inputs: files[:1]}}
		for range 2 {
			snapshot, err := l.CommitCompaction(t.Context(), l.table, id, groups)
			require.NoError(t, err)
			require.Equal(t, Snapshot{
				ID: 6, TimeMicros: 1005, Operation: OperationCompact, DefinitionVersion: 1, Buckets: testBuckets,
				AddedFiles: 2, RemovedFiles: 3, AddedRows: 20,
			}, snapshot)
		}
		require.Equal(t, []string{"y@3.0.0", "x@3.0.1", "d@4.0.0", "meanwhile@5.0.0"}, l.layout(Latest))
		require.Equal(t, id, l.files(Latest)[0].Write)
		require.Equal(t, before, l.layout(5))

		nothing, err := l.compact()
		require.NoError(t, err)
		require.Equal(t, SnapshotID(6), nothing.ID)
	})
}

func TestTheSlowerOfTwoCompactionsConflicts(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		ctx := t.Context()
		files := l.commitEach("a", "b", "c", "d")
		require.NoError(t, failure(l.compact(CompactionGroup{Inputs: files[2:], Outputs: run("cd")})))

		id := l.register(l.table)
		groups := []CompactionGroup{{Inputs: files[:1], Outputs: run("a2")}, {Inputs: files[1:3], Outputs: run("bc")}}
		requireClass(t, failure(l.CommitCompaction(ctx, l.table, id, groups)), errs.Conflict,
			`snapshot 5 (compact) removed the input "c"`)
		require.Equal(t, []string{"a@1.0.0", "b@2.0.0", "cd@4.0.0"}, l.layout(Latest))

		mayDelete, err := l.AbortWrite(ctx, l.table, id)
		require.NoError(t, err)
		require.True(t, mayDelete)
		requireClass(t, failure(l.CommitCompaction(ctx, l.table, id, groups[:1])), errs.Conflict, "given up")
		requireClass(t, failure(l.CommitCompaction(ctx, l.table, "unknown", groups[:1])), errs.Conflict, "not registered")
		l.sql("DELETE FROM lakeio_files WHERE removed_snapshot IS NOT NULL")
		requireClass(t, failure(l.compact(groups...)), errs.Conflict, "no longer has")
	})
}

func TestAMovedFileIsANewRow(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		files := l.commitEach("a", "b")
		require.NoError(t, failure(l.compact(CompactionGroup{Inputs: files, Outputs: []File{files[1], files[0]}})))
		moved := l.files(Latest)
		require.Equal(t, files[0].Write, moved[1].Write)
		requireClass(t, failure(l.compact(CompactionGroup{Inputs: files[1:]})), errs.Conflict, "snapshot 3")

		require.NoError(t, failure(l.compact(CompactionGroup{Inputs: moved})))
		require.Equal(t, []string{"a@1.0.0", "b@2.0.0"}, l.layout(2))
		require.Equal(t, []string{"b@2.0.0", "a@2.0.1"}, l.layout(3))
		require.Empty(t, l.layout(4))
	})
}

func TestACompactionThatCouldReorderRowsIsRefused(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		l.commit(l.stage(run("a"), run("b1", "b2"), run("c")))
		f := l.files(Latest)
		elsewhere, misplaced := run("out"), f[0]
		elsewhere[0].Bucket, misplaced.Position.Order = 1, 7
		for phrase, groups := range map[string][]CompactionGroup{
			`leaves out "b`:             {{Inputs: []File{f[0], f[3]}}},
			`leaves out "b2"`:           {{Inputs: f[:2]}},
			"twice":                     {{Inputs: f[:1]}, {Inputs: f[:3]}},
			"no input":                  {{Outputs: run("out")}},
			"same partition and bucket": {{Inputs: f, Outputs: elsewhere}},
			"position given":            {{Inputs: []File{misplaced}}},
			"definition version 0":      {{Inputs: f, Outputs: []File{{Path: "out", Buckets: testBuckets}}}},
		} {
			requireClass(t, failure(l.compact(groups...)), errs.InvalidInput, phrase)
		}
		require.Equal(t, f, l.files(Latest))
	})
}

func TestRunsOfAnUnorderedTableNeedNotBeAdjacent(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		table, err := l.CreateTable(t.Context(), Name{"shop", "log"}, testDocument, 0)
		require.NoError(t, err)
		l.table = table.ID
		l.commit(l.stage([]File{{Path: "a"}}, []File{{Path: "big"}}, []File{{Path: "c"}}))
		f := l.files(Latest)
		group := CompactionGroup{Inputs: []File{f[0], f[2]}, Outputs: []File{{Path: "ac", DefinitionVersion: 1}}}
		require.NoError(t, failure(l.compact(group)))
		require.Equal(t, []string{"big@1.1.0", "ac@1.2.0"}, l.layout(Latest))
	})
}

// merged plans a compaction whose output's statistics are its inputs', joined. If each write puts
// one token there, a bucket's files must always spell the tokens in commit order.
func merged(inputs []File) CompactionGroup {
	output := run(string(NewWriteID()))
	output[0].Statistics = spell(inputs)
	return CompactionGroup{Inputs: inputs, Outputs: output}
}

func spell(files []File) (tokens []byte) {
	for _, file := range files {
		tokens = append(tokens, file.Statistics...)
	}
	return tokens
}

func TestStaleCompactionsKeepTheOrderOfEverySnapshot(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		seed := rand.Uint64()
		t.Logf("seed %d", seed)
		random := rand.New(rand.NewPCG(seed, 0))
		model := []string{""}
		var plans []CompactionGroup
		for step := range 200 {
			live, now := l.files(Latest), model[len(model)-1]
			switch choice := random.IntN(3); {
			case choice == 0 && len(live) > 0:
				first := random.IntN(len(live))
				plans = append(plans, merged(live[first:min(len(live), first+1+random.IntN(3))]))
			case choice == 1 && len(plans) > 0:
				at := random.IntN(len(plans))
				plan := plans[at]
				plans = slices.Delete(plans, at, at+1)
				stale := slices.ContainsFunc(plan.Inputs, func(input File) bool {
					return !slices.ContainsFunc(live, func(file File) bool { return file.Path == input.Path })
				})
				if _, err := l.compact(plan); stale {
					requireClass(t, err, errs.Conflict)
				} else {
					require.NoError(t, err)
					model = append(model, now)
				}
			default:
				files := run(string(NewWriteID()))
				files[0].Statistics = fmt.Appendf(nil, "%d,", step)
				l.commit(l.stage(files))
				model = append(model, now+string(files[0].Statistics))
			}
		}
		for id, want := range model {
			require.Equal(t, want, string(spell(l.files(SnapshotID(id)))), "snapshot %d", id)
		}
	})
}
