package catalog

import (
	"testing"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/errs"
)

func TestOrderComesFromTheCommit(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		early, middle, late := l.stage(run("e")), l.stage(run("m2", "m1"), run("m0")), l.stage(run("l"))
		require.Empty(t, l.files(Latest))
		first := Snapshot{
			ID: 1, TimeMicros: 1000, Operation: OperationWrite, DefinitionVersion: 1, Buckets: testBuckets,
			AddedFiles: 4, AddedRows: 40,
		}
		require.Equal(t, []Snapshot{first, first}, l.commit(late, middle))
		second := l.commit(early)[0]
		require.Equal(t, []string{"l@1.0.0", "m2@1.1.0", "m1@1.1.1", "m0@1.2.0", "e@2.0.0"}, l.layout(Latest))
		require.Len(t, l.files(1), 4)

		snapshots, err := l.Snapshots(t.Context(), l.table)
		require.NoError(t, err)
		require.Equal(t, []Snapshot{first, second}, snapshots)
		latest, err := l.Snapshot(t.Context(), l.table, Latest)
		require.NoError(t, err)
		require.Equal(t, second, latest)
	})
}

func TestTimeRisesWhateverTheClockDoes(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		for _, step := range []struct{ clock, want int64 }{{5000, 5000}, {5000, 5001}, {10, 5002}, {9000, 9000}} {
			l.setClock(step.clock)
			require.Equal(t, step.want, l.commit(l.stage(run(string(NewWriteID()))))[0].TimeMicros)
		}
		l.setClock(20)
		both := l.commit(l.stageIn(l.create("other"), run("a")), l.stage(run("a")))
		require.Equal(t, []SnapshotID{1, 5}, []SnapshotID{both[0].ID, both[1].ID})
		require.Equal(t, []int64{9001, 9001}, []int64{both[0].TimeMicros, both[1].TimeMicros})
	})
}

func TestACommittedWriteIsPassedOver(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		a, b := l.stage(run("a")), l.stage(run("b"))
		twice := l.commit(a, a)
		require.Equal(t, twice[0], twice[1])
		require.Equal(t, twice[:1], l.commit(a))
		mixed := l.commit(b, a)
		require.Equal(t, SnapshotID(2), mixed[0].ID)
		require.Equal(t, twice[0], mixed[1])

		l.sql("DELETE FROM lakeio_snapshots WHERE id = 1")
		require.Equal(t, []Snapshot{{ID: 1, TimeMicros: 1000, Operation: OperationWrite}}, l.commit(a))
		require.Equal(t, []string{"a@1.0.0", "b@2.0.0"}, l.layout(Latest))
	})
}

func TestAWriteWithNoFilesTakesNoSnapshot(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		require.Empty(t, l.commit())
		idle := l.stage()
		require.Equal(t, []Snapshot{{}}, l.commit(idle))
		first := l.commit(l.stage(run("a")))
		require.Equal(t, first, l.commit(l.stage()))
		require.Equal(t, []Snapshot{{}}, l.commit(idle))
	})
}

func TestAGivenUpOrUnknownWriteCommitsNothing(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		ctx := t.Context()
		// The bad write is in the table that is locked last, so the other's rows are rolled back.
		other := l.create("other")
		l.table, other = min(l.table, other), max(l.table, other)
		good, givenUp := l.stage(run("good")), l.stageIn(other, run("bad"))
		for range 2 {
			mayDelete, err := l.AbortWrite(ctx, other, givenUp.Write)
			require.NoError(t, err)
			require.True(t, mayDelete)
		}
		requireClass(t, l.RegisterWrite(ctx, other, givenUp.Write), errs.Conflict)
		requireClass(t, failure(l.Commit(ctx, []StagedWrite{good, givenUp})), errs.Conflict, "given up", string(givenUp.Write))
		unknown := stagedAs(other, good.Write, run("bad"))
		requireClass(t, failure(l.Commit(ctx, []StagedWrite{good, unknown})), errs.Conflict, "not registered")
		require.Empty(t, l.files(Latest))

		require.NoError(t, l.RegisterWrite(ctx, l.table, good.Write))
		require.Equal(t, SnapshotID(1), l.commit(good)[0].ID)
		mayDelete, err := l.AbortWrite(ctx, l.table, good.Write)
		require.NoError(t, err)
		require.False(t, mayDelete)
		requireClass(t, l.RegisterWrite(ctx, l.table, good.Write), errs.Conflict)
		require.Equal(t, SnapshotID(1), l.commit(good)[0].ID)
	})
}

func TestAnAbortOutlastsALateRegistration(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		mayDelete, err := l.AbortWrite(t.Context(), l.table, "late")
		require.NoError(t, err)
		require.True(t, mayDelete)
		requireClass(t, l.RegisterWrite(t.Context(), l.table, "late"), errs.Conflict)
	})
}

func TestMalformedWritesAreRefused(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		for phrase, spoil := range map[string]func(*StagedWrite){
			"inside the table's folder": func(w *StagedWrite) { w.Runs[0][0].Path = "../a" },
			`"/a" must lie inside`:      func(w *StagedWrite) { w.Runs[0][0].Path = "/a" },
			"no NUL":                    func(w *StagedWrite) { w.Runs[0][0].Path = "a\x00" },
			"twice":                     func(w *StagedWrite) { w.Runs = append(w.Runs, run("b")) },
			"no files":                  func(w *StagedWrite) { w.Runs = append(w.Runs, nil) },
			"bucket 4 of 4":             func(w *StagedWrite) { w.Runs[0][0].Bucket = 4 },
			"same partition and bucket": func(w *StagedWrite) { w.Runs[0][1].Bucket = 1 },
			"negative":                  func(w *StagedWrite) { w.Runs[0][0].Rows = -1 },
			"definition version 2":      func(w *StagedWrite) { w.DefinitionVersion = 2 },
			"definition version 0":      func(w *StagedWrite) { w.DefinitionVersion = 0 },
			"table id":                  func(w *StagedWrite) { w.Table = "orders" },
			"write id":                  func(w *StagedWrite) { w.Write = "" },
		} {
			write := l.stage(run("a", "b"))
			spoil(&write)
			requireClass(t, failure(l.Commit(t.Context(), []StagedWrite{write})), errs.InvalidInput, phrase)
		}
		require.Empty(t, l.files(Latest))
	})
}
