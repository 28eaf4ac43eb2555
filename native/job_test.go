package lakeio

import (
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func (f *fixture) staged(rows ...row) []*Staged {
	return []*Staged{f.stage(input(f.columns, rows...), WriteOptions{})}
}

func (f *fixture) setting(rows ...row) []*Staged {
	return []*Staged{f.stage(input(f.columns, rows...), WriteOptions{Change: Set})}
}

func TestACommitWithAnIDHappensOnce(t *testing.T) {
	onBothCatalogs(t, func(t *testing.T, config Config) {
		ctx := t.Context()
		f := create(t, connect(t, config), "id int32, n int64", keyedBy("id", summed))
		require.Nil(t, must(f.FindCommit(ctx, "epoch 1")))

		var attempts sync.WaitGroup
		for range 4 {
			attempts.Go(func() {
				require.Equal(t, SnapshotID(1), must(f.Commit(ctx, CommitOptions{Writes: f.staged(row{1, 5}), ID: "epoch 1"})).ID)
			})
		}
		attempts.Wait()
		f.has("1 5")
		require.Equal(t, f.livePaths(), f.stored(), "the attempts that lost are given up")

		// An id is recorded even with no rows, and outlives its snapshot and a vacuum.
		require.Equal(t, SnapshotID(1), must(f.Commit(ctx, CommitOptions{ID: "epoch 2"})).ID)
		f.write(row{1, 1})
		must(f.ExpireSnapshots(ctx, ExpireOptions{RetainLast: new(1), OlderThan: new(time.Duration(0))}))
		must(f.Vacuum(ctx, VacuumOptions{OlderThan: new(time.Duration(0))}))
		for _, id := range []string{"epoch 1", "epoch 2"} {
			require.Equal(t, SnapshotID(1), must(f.Commit(ctx, CommitOptions{Writes: f.staged(row{1, 9}), ID: id})).ID)
		}
		f.has("1 6")
	})
}

func TestMarksNeverHoldACommitBack(t *testing.T) {
	ctx, f := t.Context(), keyed(t, "id int32, n int64", summed)
	first := CommitOptions{Writes: f.staged(row{1, 1}), Marks: []string{"a", "a", "b'); --"}}
	for range 2 {
		require.Equal(t, SnapshotID(1), must(f.Commit(ctx, first)).ID)
	}
	must(f.Commit(ctx, CommitOptions{Writes: f.staged(row{1, 1}), Marks: []string{"a", "c"}}))
	f.has("1 2")
	for mark, want := range map[string]SnapshotID{"a": 1, "b'); --": 1, "c": 2} {
		require.Equal(t, want, must(f.FindCommit(ctx, mark)).ID)
	}
}

func TestAJobOverwrites(t *testing.T) {
	for name, options := range map[string]opts{"computed": nil, "replayed": {"changelog-producer": "input"}} {
		t.Run(name, func(t *testing.T) {
			ctx := t.Context()
			f := create(t, connect(t, Config{}), "id int32, day string", TableSpec{PrimaryKey: []string{"id", "day"}, PartitionBy: []string{"day"}, Options: options})
			f.write(row{1, "mon"}, row{2, "tue"}, row{3, "wed"})

			dynamic := CommitOptions{Operation: OperationOverwritePartitions, Writes: f.staged(row{4, "mon"}, row{5, "thu"})}
			require.Equal(t, "overwrite", must(f.Commit(ctx, dynamic)).Operation)
			require.Equal(t, sorted([]string{"1 mon -D 2", "4 mon +I 2", "5 thu +I 2"}), sorted(f.changesAfter(1)))
			require.Empty(t, must(f.Vacuum(ctx, VacuumOptions{})))

			f.write(row{6, "mon"})
			require.Equal(t, SnapshotID(2), must(f.Commit(ctx, dynamic)).ID, "a repeat must not remove what came since")
			must(f.Commit(ctx, CommitOptions{Operation: OperationOverwritePartitions}))
			f.has("4 mon", "6 mon", "2 tue", "3 wed", "5 thu")

			must(f.Commit(ctx, CommitOptions{Operation: OperationOverwrite, Filter: where("day = 'mon' OR id = 2"), Writes: f.staged(row{7, "mon"})}))
			f.has("7 mon", "3 wed", "5 thu")

			empty := CommitOptions{Operation: OperationOverwrite, ID: "clear"}
			must(f.Commit(ctx, empty))
			f.write(row{8, "fri"})
			must(f.Commit(ctx, empty))
			f.has("8 fri")
		})
	}
}

func TestPartitionsOfAnOldPartitioningAreNotOverwrittenByHalves(t *testing.T) {
	f := create(t, connect(t, Config{}), "id int32, day string", TableSpec{})
	f.write(row{1, "mon"})
	require.NoError(t, f.Alter(t.Context(), PartitionBy("day")))
	_, err := f.Commit(t.Context(), CommitOptions{Operation: OperationOverwritePartitions, Writes: f.staged(row{2, "mon"})})
	refused(t, err, ErrInvalidInput, "another partitioning", "by a filter")
	f.has("1 mon")
}

func TestAJobRefusesWhatIsNotItsOwn(t *testing.T) {
	ctx, lake := t.Context(), connect(t, Config{})
	f, other := create(t, lake, "id int32", TableSpec{}), create(t, lake, "id int32", TableSpec{})
	one := f.write(row{1})
	pruned := must(must(f.Scan(ctx, filtered("id = 1"))).Splits())
	for words, options := range map[string]CommitOptions{
		"another table":       {Writes: other.staged(row{1})},
		"nearest":             {Operation: "overwrit"},
		"takes no filter":     {Filter: where("id = 1")},
		"snapshot that it":    {Operation: OperationUpdate},
		"no other operation":  {ReadSnapshot: &one},
		"only whole files of": {Operation: OperationDelete, ReadSnapshot: &one, Splits: pruned},
	} {
		refused(t, failure(f.Commit(ctx, options)), ErrInvalidInput, words)
	}
	f.has("1")
}

func TestAStatementConflictsWithWhatAlsoRead(t *testing.T) {
	ctx := t.Context()
	f := create(t, connect(t, Config{}), "id int32, day string, n int64", TableSpec{PrimaryKey: []string{"id", "day"}, PartitionBy: []string{"day"}})
	read := f.write(row{1, "mon", 1}, row{2, "tue", 1}, row{3, "wed", 1})
	statement := func(filter string, r row) error {
		return failure(f.Commit(ctx, CommitOptions{Operation: OperationUpdate, ReadSnapshot: &read, Filter: where(filter), Writes: f.setting(r)}))
	}
	require.NoError(t, statement("day = 'mon'", row{1, "mon", 2}))
	require.NoError(t, statement("day = 'tue'", row{2, "tue", 2}))
	refused(t, statement("day = 'mon'", row{1, "mon", 3}), ErrConflict, "snapshot 2 (update)", "run it again")
	refused(t, statement("", row{3, "wed", 3}), ErrConflict)
	refused(t, statement("day = 'wed'", row{9, "tue", 3}), ErrConflict)

	must(f.ExpireSnapshots(ctx, ExpireOptions{RetainLast: new(1), OlderThan: new(time.Duration(0))}))
	refused(t, statement("day = 'wed'", row{3, "wed", 3}), ErrConflict, "expired")
	f.has("1 mon 2", "2 tue 2", "3 wed 1")
}

// Each statement reads a sum and sets it higher, so an increment that it overwrote would be missed.
func TestStatementsLoseNothingToAStream(t *testing.T) {
	onBothCatalogs(t, func(t *testing.T, config Config) {
		ctx := t.Context()
		f := create(t, connect(t, config), "id int32, n int64", keyedBy("id", summed))
		f.write(row{1, 0})
		var stream sync.WaitGroup
		var stop atomic.Bool
		var increments atomic.Int64
		for range 2 {
			stream.Go(func() {
				for !stop.Load() {
					f.write(row{1, 1})
					increments.Add(1)
				}
			})
		}
		const statements = 8
		for range statements {
			read := f.last()
			n := must(strconv.Atoi(f.rowsOf(at(read))[0][len("1 "):]))
			writes := f.setting(row{1, n + 1000000})
			require.Eventually(t, func() bool { return f.last() > read+1 }, time.Minute, time.Millisecond)
			must(f.Commit(ctx, CommitOptions{Operation: OperationUpdate, ReadSnapshot: &read, Writes: writes}))
		}
		stop.Store(true)
		stream.Wait()
		f.has(fmt.Sprint("1 ", statements*1000000+increments.Load()))
	})
}

func TestSharesOfACompactionCoverTheTableOnce(t *testing.T) {
	ctx := t.Context()
	spec := TableSpec{PrimaryKey: []string{"id", "day"}, PartitionBy: []string{"day"}, Options: opts{"write-only": "true"}}
	f := create(t, connect(t, Config{}), "id int32, day string", spec)
	var rows []row
	for id := range 120 {
		rows = append(rows, row{id, []string{"mon", "tue", "wed"}[id%3]})
	}
	f.write(rows...)
	f.write(rows...)
	want := f.rowsOf(ScanOptions{})

	must(f.Compact(ctx, CompactOptions{Full: true, Filter: where("day = 'tue'")}))
	require.Equal(t, []string{`day="mon" 80 8 2`, `day="tue" 40 4 3`, `day="wed" 80 8 2`}, f.partitions())
	var shares sync.WaitGroup
	for part := range 3 {
		shares.Go(func() { must(f.Compact(ctx, CompactOptions{Full: true, Part: part, Parts: 3})) })
	}
	shares.Wait()
	require.Len(t, f.files(), 12)
	require.Equal(t, SnapshotID(6), f.last())
	f.has(want...)
	refused(t, failure(f.Compact(ctx, CompactOptions{Part: 3, Parts: 3})), ErrInvalidInput, "count from 0")
}

func (f *fixture) partitions() (lines []string) {
	for _, p := range must(f.Partitions(f.t.Context(), nil)) {
		lines = append(lines, fmt.Sprint(p.Name, " ", p.Rows, " ", p.Files, " ", p.Snapshot))
	}
	return lines
}

func TestATableTakesAnothersPlace(t *testing.T) {
	onBothCatalogs(t, func(t *testing.T, config Config) {
		ctx, lake := t.Context(), connect(t, config)
		old, fresh := create(t, lake, "id int32", TableSpec{}), create(t, lake, "name string", TableSpec{})
		old.write(row{1})
		fresh.write(row{"new"})
		for _, name := range []string{"t0", "t0", "shop.free"} {
			require.NoError(t, fresh.Replace(ctx, name))
			require.Len(t, must(lake.Tables(ctx, "")), 1)
			(&fixture{Table: must(lake.Table(ctx, name)), t: t}).has("new")
		}
		require.Empty(t, old.stored())
		refused(t, old.Replace(ctx, "shop.free"), ErrNotFound)
		fresh.has("new")
	})
}
