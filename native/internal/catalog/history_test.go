package catalog

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/errs"
)

func TestARollbackTouchesOnlyWhatDiffers(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		ctx := t.Context()
		f := l.commitEach("a", "b", "c")
		must(l.compact(CompactionGroup{Inputs: f[1:], Outputs: run("bc")}))
		must(l.Redefine(ctx, l.table, 1, []byte("2"), 8))
		for range 2 {
			require.Equal(t, Snapshot{
				ID: 5, TimeMicros: 1004, Operation: OperationRollback, DefinitionVersion: 2, Buckets: 8,
				AddedFiles: 1, RemovedFiles: 1, AddedRows: 10,
			}, must(l.Rollback(ctx, l.table, 2, "back")))
		}
		require.Equal(t, []string{"a@1.0.0", "b@2.0.0"}, l.layout(Latest))
		require.Equal(t, SnapshotID(5), l.rollback(2).ID)

		requireClass(t, failure(l.compact(merged(f[:1]))), errs.Conflict, "snapshot 5 (rollback)")
		must(l.compact(merged(l.files(Latest)[:1])))
		require.Empty(t, l.files(l.rollback(0).ID))

		must(l.AbortWrite(ctx, l.table, "aborted"))
		requireClass(t, failure(l.Rollback(ctx, l.table, 1, "aborted")), errs.Conflict, "given up")
		requireClass(t, failure(l.Rollback(ctx, l.table, 99, "w")), errs.NotFound)
	})
}

func TestSnapshotAt(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		ctx := t.Context()
		at := func(micros int64) (SnapshotID, error) {
			snapshot, err := l.SnapshotAt(ctx, l.table, micros)
			return snapshot.ID, err
		}
		requireClass(t, failure(at(5000)), errs.NotFound)
		for id := range int64(9) {
			l.setClock(100 * (id + 1))
			l.commitEach(strconv.FormatInt(id, 10))
		}
		for micros := int64(100); micros < 1000; micros += 50 {
			require.Equal(t, SnapshotID(micros/100), must(at(micros)))
		}
		must(l.CreateTag(ctx, l.table, "third", 3))
		l.expire(Retention{Min: 2})
		requireClass(t, failure(at(99)), errs.NotFound)
		for _, micros := range []int64{100, 299, 301, 799} {
			requireClass(t, failure(at(micros)), errs.SnapshotExpired)
		}
		require.Equal(t, []SnapshotID{3, 8, 9}, []SnapshotID{must(at(300)), must(at(899)), must(at(1 << 62))})
	})
}

func TestLookUpsWaitForTheLockAndAnIdleExpiryDoesNot(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		l.commitEach("a", "b", "c")
		must(l.CreateTag(t.Context(), l.table, "first", 1))
		require.NoError(t, l.SetConsumer(t.Context(), l.table, "reader", 2))
		other := open(t, l.uri, Options{Clock: l.clock})
		l.whileLocked(func() {
			require.Zero(t, must(other.Expire(t.Context(), l.table, Retention{ConsumerAge: time.Hour})))
			requireWaits(t, func(ctx context.Context) error { return failure(other.SnapshotAt(ctx, l.table, 1<<62)) })
			requireWaits(t, func(ctx context.Context) error { return failure(other.Committed(ctx, l.table, []WriteID{"w"})) })
		})
	})
}

func requireWaits(t *testing.T, call func(context.Context) error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	requireClass(t, call(ctx), errs.Cancelled)
}

func TestTagsAndConsumersFollowARenameAndGoWithADrop(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		ctx, odd := t.Context(), "'; größe --"
		l.commitEach("a", "b")
		must(l.AddChangelog(ctx, l.table, 1, l.register(l.table), run("changes")))
		require.Equal(t, Tag{"z", 2, 1000}, must(l.CreateTag(ctx, l.table, "z", Latest)))
		must(l.CreateTag(ctx, l.table, odd, 1))
		require.NoError(t, l.SetConsumer(ctx, l.table, odd, 2))
		l.setClock(2000)
		require.NoError(t, l.SetConsumer(ctx, l.table, odd, 0))

		from, to := Name{"shop", "orders"}, Name{"new", "name"}
		l.create("taken")
		requireClass(t, l.RenameTable(ctx, from, Name{"shop", "taken"}), errs.AlreadyExists)
		requireClass(t, l.RenameTable(ctx, from, Name{"new", ""}), errs.InvalidInput)
		require.NoError(t, l.RenameTable(ctx, from, to))
		requireClass(t, l.RenameTable(ctx, from, to), errs.NotFound)
		require.Equal(t, []Name{to}, must(l.Tables(ctx, "new")))

		require.Equal(t, []Tag{{odd, 1, 1000}, {"z", 2, 1000}}, must(l.Tags(ctx, l.table)))
		require.Equal(t, Tag{odd, 1, 1000}, must(l.Tag(ctx, l.table, odd)))
		require.Equal(t, Consumer{odd, 0, 2000}, must(l.Consumer(ctx, l.table, odd)))
		requireClass(t, failure(l.CreateTag(ctx, l.table, "z", 1)), errs.AlreadyExists, "snapshot 2")
		requireClass(t, failure(l.CreateTag(ctx, l.table, "a\x00", 1)), errs.InvalidInput, "tag name")
		requireClass(t, failure(l.CreateTag(ctx, l.table, "future", 3)), errs.NotFound)
		requireClass(t, l.SetConsumer(ctx, l.table, "future", 3), errs.NotFound)
		requireClass(t, failure(l.Consumer(ctx, l.table, "z")), errs.NotFound, `consumer "z"`)
		requireClass(t, l.DropTag(ctx, l.table, "none"), errs.NotFound, `tag "none"`)

		must(l.DropTable(ctx, to, "w"))
		for _, owned := range ownedByTable {
			var rows int
			require.NoError(t, l.db.QueryRowContext(ctx, "SELECT count(*) FROM "+owned+" WHERE table_id = $1", l.table).Scan(&rows))
			require.Zero(t, rows, owned)
		}
	})
}

func TestExpiryWorksInBoundedBatches(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		ctx := t.Context()
		const commits, filesEach = 2*expirySnapshots + 10, 5
		require.NoError(t, l.AppendHistory(ctx, l.table, commits, func(i int) StagedWrite {
			id := strconv.Itoa(i)
			return stagedAs(l.table, WriteID(id), run(id+"a", id+"b", id+"c", id+"d", id+"e"))
		}))
		must(l.CreateTag(ctx, l.table, "tenth", 10))
		must(l.apply(Change{RemoveAll: &Selector{}}))

		paths := pathSet{}
		for more := true; more; {
			expired := must(l.Expire(ctx, l.table, Retention{}))
			require.LessOrEqual(t, expired.Snapshots, expirySnapshots)
			require.LessOrEqual(t, len(expired.Paths), expiryFiles)
			require.NoError(t, paths.add(run(expired.Paths...)))
			more = expired.More
		}
		require.Len(t, paths, (commits-10)*filesEach)
		require.Equal(t, []SnapshotID{10, commits + 1}, l.kept())
		require.Len(t, l.files(10), 10*filesEach)
		require.Equal(t, SnapshotID(commits+1), must(l.TableByID(ctx, l.table)).expiry.from, "the next search starts past the tag")

		require.NoError(t, l.DropTag(ctx, l.table, "tenth"))
		require.Len(t, l.expire(Retention{}).Paths, 10*filesEach)
		requireClass(t, failure(l.Expire(ctx, l.table, Retention{Age: -1})), errs.InvalidInput)
	})
}

func TestVacuumSparesWhatIsUsedOrStillOpen(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		ctx := t.Context()
		old, committed := l.stage(run("old")), l.stage(run("removed"), run("live"))
		committed.Changelog = run("changes")
		l.commit(committed)
		must(l.apply(Change{Remove: l.files(Latest)[:1]}))
		l.setClock(5000)
		young := l.stage(run("young"))
		candidates := []Candidate{
			{"old", old.Write}, {"young", young.Write}, {"unknown", "unknown"}, {"odd\xff\x00", "\xff"},
			{"removed", committed.Write}, {"live", committed.Write}, {"changes", committed.Write}, {"spill", committed.Write},
		}
		orphans := []string{"old", "unknown", "odd\xff\x00", "spill"}

		would := must(l.GiveUpWrites(ctx, l.table, time.Millisecond, true))
		require.Equal(t, []WriteID{old.Write}, would)
		require.Equal(t, orphans, must(l.Orphans(ctx, l.table, candidates, would)))
		require.Equal(t, orphans[1:], must(l.Orphans(ctx, l.table, candidates, nil)))

		require.Equal(t, would, must(l.GiveUpWrites(ctx, l.table, time.Millisecond, false)))
		require.Equal(t, orphans, must(l.Orphans(ctx, l.table, candidates, nil)))
		requireClass(t, failure(l.Commit(ctx, []StagedWrite{old})), errs.Conflict, "given up")
		l.commit(young)
		require.Empty(t, must(l.GiveUpWrites(ctx, l.table, 0, false)))
	})
}

func TestAChangelogKeepsADataFileThatItNames(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		files := l.commitEach("a", "b")
		deletion := must(l.apply(Change{Operation: OperationDelete, Remove: files}))
		require.True(t, must(l.AddChangelog(t.Context(), l.table, deletion.ID, l.register(l.table), files[:1])))
		require.Equal(t, []string{"b"}, l.expire(Retention{}).Paths)
		l.commitEach("c")
		require.Equal(t, []string{"a"}, l.expire(Retention{}).Paths)
	})
}
