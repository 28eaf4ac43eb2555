package catalog

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/errs"
)

func requireStale(t testing.TB, err error, phrases ...string) {
	t.Helper()
	requireClass(t, err, errs.Conflict, phrases...)
	require.ErrorIs(t, err, ErrStale)
}

func TestAChangeIsStaleOnlyAfterRowsChanged(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		update := func(readAt SnapshotID) error {
			writes := []StagedWrite{l.stage(run(string(NewWriteID())))}
			return failure(l.apply(Change{Operation: OperationUpdate, ReadAt: &readAt, Writes: writes}))
		}
		require.NoError(t, update(0))
		must(l.compact(merged(l.files(Latest))))
		require.NoError(t, update(1))
		must(l.compact(merged(l.files(Latest))))
		l.expire(Retention{})
		requireStale(t, update(2), "snapshot 3 changed")
		requireClass(t, update(9), errs.InvalidInput, "no snapshot 9")
		require.NoError(t, update(3))
	})
}

func TestAChangeThatDependsOnTheTableIsAllOrNothing(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		a, b, c := l.stage(run("a")), l.stage(run("b")), l.stage(run("c"))
		overwrite := Change{Operation: OperationOverwrite, RemoveAll: &Selector{}, ReadAt: new(SnapshotID(0)), Writes: []StagedWrite{a, b}}
		first := must(l.apply(overwrite))
		l.commitEach("later")
		require.Equal(t, first, must(l.apply(overwrite)))

		overwrite.ReadAt, overwrite.Writes = nil, []StagedWrite{b, c}
		requireStale(t, failure(l.apply(overwrite)), "1 of the change's 2 writes")
		require.Equal(t, []string{"a@1.0.0", "b@1.1.0", "later@2.0.0"}, l.layout(Latest))
		require.Equal(t, []*Snapshot{nil, &first, nil}, must(l.Committed(t.Context(), l.table, []WriteID{c.Write, b.Write, "unknown"})))
	})
}

func TestAStaleChangeHoldsBackThoseToOtherTables(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		other := l.create("other")
		l.table, other = min(l.table, other), max(l.table, other)
		changes := []Change{
			{Table: other, ReadVersion: 2, Writes: []StagedWrite{l.stageIn(other)}},
			{Table: l.table, Writes: []StagedWrite{l.stage(run("a")), l.stage()}},
		}
		requireStale(t, failure(l.Apply(t.Context(), changes)), "version 1, not 2")
		require.Empty(t, l.files(Latest))
		changes[0].ReadVersion = 1
		applied, first := must(l.Apply(t.Context(), changes)), must(l.Snapshot(t.Context(), l.table, 1))
		require.Equal(t, [][]Snapshot{{{}}, {first, first}}, applied)
		requireClass(t, failure(l.Apply(t.Context(), append(changes, changes[0]))), errs.InvalidInput, "two changes")
	})
}

func TestADefinitionCommitsWithItsFiles(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		ctx, second := t.Context(), json.RawMessage(`{"v": 2}`)
		evolve := Change{ReadVersion: 1, Define: second, Writes: []StagedWrite{l.stage(run("a"))}}
		evolve.Writes[0].DefinitionVersion = 3
		requireClass(t, failure(l.apply(evolve)), errs.InvalidInput, "definition version 3")
		evolve.Writes[0].DefinitionVersion = 2
		for range 2 {
			require.Equal(t, DefinitionVersion(2), must(l.apply(evolve)).DefinitionVersion)
		}
		requireStale(t, failure(l.apply(Change{ReadVersion: 1, Define: second})))
		require.Equal(t, SnapshotID(1), must(l.apply(Change{ReadVersion: 2, Define: []byte("3")})).ID)

		requireStale(t, failure(l.Redefine(ctx, l.table, 2, []byte("4"), 8)))
		redefined := must(l.Redefine(ctx, l.table, 3, []byte("4"), 8))
		require.Equal(t, must(l.TableByID(ctx, l.table)), redefined)
		require.Equal(t, []any{Definition{4, []byte("4")}, 8, SnapshotID(1)}, []any{redefined.Definition, redefined.Buckets, redefined.LastSnapshot})
		require.Equal(t, Definition{2, second}, must(l.DefinitionAt(ctx, l.table, 2)))
		requireClass(t, failure(l.DefinitionAt(ctx, l.table, 5)), errs.NotFound)

		late := l.commit(l.stage(run("old")))[0]
		require.Equal(t, []int{8, testBuckets}, []int{late.Buckets, l.files(Latest)[1].Buckets})
	})
}

func TestRemovalsCountEachFileOnce(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		l.commit(l.stage(in("p", 0, 1, run("p1", "p2")), in("q", 0, 1, run("q")), in("r", 0, 1, run("r"))))
		f := l.files(Latest)
		require.Equal(t, SnapshotID(1), must(l.apply(Change{RemoveAll: exactly()})).ID)
		snapshot := must(l.apply(Change{
			Operation: OperationOverwrite, Remove: f[:1], RemoveAll: exactly("p", "p", "none"),
			Rewrites: []CompactionGroup{{Inputs: f[2:3], Outputs: in("q", 0, 1, []File{{Path: "q2"}})}},
			Writes:   []StagedWrite{l.stage(in("p", 0, 1, run("p3")))},
		}))
		require.Equal(t, []string{"p3@2.0.0", "q2@1.1.0", "r@1.2.0"}, l.layout(Latest))
		require.Equal(t, int64(3), snapshot.RemovedFiles)
		require.Equal(t, Delta{snapshot, l.files(Latest)[:2], f[:3]}, must(l.Delta(t.Context(), l.table, 2)))
		requireClass(t, failure(l.apply(Change{Remove: f[2:]})), errs.Conflict, `snapshot 2 (overwrite) removed the input "q"`)

		l.expire(Retention{})
		requireClass(t, failure(l.Delta(t.Context(), l.table, 2)), errs.SnapshotExpired)
		l.commitEach("s")
		l.expire(Retention{})
		require.Len(t, must(l.Delta(t.Context(), l.table, Latest)).Added, 1)
	})
}

func TestMalformedChangesAreRefused(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		f := l.commitEach("a")
		rebucket := func(runs ...[]File) Change { return Change{Rewrites: []CompactionGroup{{Inputs: f, Rebucketed: runs}}} }
		for phrase, change := range map[string]Change{
			"operation":          {Operation: "merge"},
			"at least one write": {Writes: []StagedWrite{}},
			"by its id":          {ReadAt: new(Latest)},
			"version that it":    {Define: testDocument},
			"in JSON":            {Define: []byte("{"), ReadVersion: 1},
			"belongs to":         {Writes: []StagedWrite{l.stageIn(l.create("other"))}},
			"twice":              {Remove: f, Rewrites: []CompactionGroup{{Inputs: f}}},
			"inside the table":   {Writes: []StagedWrite{{Write: "w", Changelog: run("../a")}}},
			"both outputs":       {Rewrites: []CompactionGroup{{Inputs: f, Outputs: run("x"), Rebucketed: [][]File{run("y")}}}},
			"different buckets":  rebucket(run("x"), run("y")),
			"of one count":       rebucket(run("x"), in("", 1, 2, run("y"))),
			"same partition":     rebucket(in("p", 0, 2, run("x"))),
		} {
			requireClass(t, failure(l.apply(change)), errs.InvalidInput, phrase)
		}
		require.Equal(t, f, l.files(Latest))
	})
}

func TestMixedBucketCountsAreRepairedByRebucketing(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		l.commit(l.stage(run("a"), in("", 1, 4, run("b")), in("", 1, 2, run("two")), run("c"), in("p", 0, 8, run("p"))))
		l.commitEach("d")
		f := l.files(Latest)
		a, c, d, two, b := f[0], f[1], f[2], f[3], f[4]
		requireClass(t, failure(l.compact(merged([]File{a, c}))), errs.Conflict, `"two" lies between`)

		group := CompactionGroup{Inputs: []File{a, c, two}, Rebucketed: [][]File{in("", 0, 3, run("x", "y")), nil, in("", 2, 3, run("z"))}}
		requireClass(t, failure(l.compact(group)), errs.InvalidInput, `leaves out "b"`)
		group.Inputs = append(group.Inputs, b)
		must(l.compact(group, CompactionGroup{Inputs: []File{d}, Outputs: run("d2")}))
		require.Equal(t, []string{"x@1.3.0", "y@1.3.1", "d2@2.0.0", "z@1.3.0", "p@1.4.0"}, l.layout(Latest))

		must(l.compact(CompactionGroup{Inputs: l.files(Latest)[:4]}))
		require.Equal(t, []string{"p@1.4.0"}, l.layout(Latest))
	})
}

func TestKeepIsAskedOnceForEachPartition(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		long, gone := strings.Repeat("l", 200), strings.Repeat("g", 200)
		evolved := in("a", 0, 1, run("evolved"))
		evolved[0].Partitioning = 1
		l.commit(l.stage(run("none"), in("a", 0, 1, run("a1", "a2")), in("b", 0, 1, run("b")), evolved,
			in(gone, 0, 1, run("gone")), in(long, 0, 1, run("long"))))
		must(l.apply(Change{RemoveAll: exactly(gone), Remove: l.files(Latest)[1:2]}))

		var asked []Partition
		selector := Selector{Keep: func(p Partition) bool {
			asked = append(asked, p)
			return string(p.Value) != "b"
		}}
		list := func(id SnapshotID) []string {
			asked = nil
			return appendPaths(nil, must(l.FilesIn(t.Context(), l.table, id, selector)).Files)
		}
		all := []Partition{{}, {0, []byte("a")}, {0, []byte("b")}, {0, []byte(gone)}, {0, []byte(long)}, {1, []byte("a")}}
		require.Equal(t, []string{"none", "a1", "a2", "gone", "long", "evolved"}, list(1))
		require.Equal(t, all, asked)
		require.Equal(t, []string{"none", "a2", "long", "evolved"}, list(Latest))
		require.Equal(t, slices.Concat(all[:3], all[4:]), asked)

		selector.Exact = []Partition{all[5], all[2], all[5]}
		require.Equal(t, []string{"evolved"}, list(Latest))
		require.Equal(t, []Partition{all[2], all[5]}, asked)
	})
}

func TestACommitKeepsAChangelogOnlyIfItIsWhole(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		logged := func(changelog []File, runs ...[]File) StagedWrite {
			write := l.stage(runs...)
			write.Changelog = changelog
			return write
		}
		for i, test := range []struct {
			change Change
			want   []string
		}{
			{Change{Writes: []StagedWrite{logged(run("z", "a"), run("a")), l.stage(), logged(run("m"))}}, []string{"z", "a", "m"}},
			{Change{Writes: []StagedWrite{logged(run("half"), run("b")), l.stage(run("c"))}}, nil},
			{Change{Writes: []StagedWrite{logged(run("input")), l.stage(run("merged"))}, WholeChangelog: true}, []string{"input"}},
			{Change{Writes: []StagedWrite{l.stage(run("same"))}, WholeChangelog: true}, []string{}},
			{Change{Writes: []StagedWrite{logged(run("alone"))}}, []string{"alone"}},
			{Change{RemoveAll: &Selector{}}, nil},
		} {
			require.Equal(t, SnapshotID(i+1), must(l.apply(test.change)).ID)
			require.Equal(t, test.want, l.changelog(Latest), "case %d", i)
		}
	})
}

func TestOnlyTheFirstCachedChangelogIsStored(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		ctx := t.Context()
		data := l.commitEach("a", "b", "c")[2].Write
		winner, loser := l.register(l.table), l.register(l.table)
		for range 2 {
			require.True(t, must(l.AddChangelog(ctx, l.table, 1, winner, run("y", "x"))))
		}
		require.False(t, must(l.AddChangelog(ctx, l.table, 1, loser, run("z"))))
		require.Equal(t, []string{"y", "x"}, l.changelog(1))
		require.False(t, must(l.AbortWrite(ctx, l.table, winner)))
		require.True(t, must(l.AbortWrite(ctx, l.table, loser)))

		requireClass(t, failure(l.AddChangelog(ctx, l.table, 3, loser, run("z"))), errs.Conflict, "given up")
		requireClass(t, failure(l.AddChangelog(ctx, l.table, 3, data, run("z"))), errs.InvalidInput, "its own")
		requireClass(t, failure(l.AddChangelog(ctx, l.table, 4, "", nil)), errs.NotFound)
		require.True(t, must(l.AddChangelog(ctx, l.table, 3, "", nil)))
		require.Equal(t, []string{}, l.changelog(3))

		require.Equal(t, []string{"x", "y"}, l.expire(Retention{}).Paths)
		require.False(t, must(l.AddChangelog(ctx, l.table, 2, l.register(l.table), run("z"))))
		_, _, err := l.Changelog(ctx, l.table, 1)
		requireClass(t, err, errs.SnapshotExpired)
	})
}
