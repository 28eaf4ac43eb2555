package catalog

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/catalog/internal/testdb"
	"lakeio/native/internal/errs"
)

func TestEveryChangeLearnsItsOutcomeAfterAFailedCommit(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		ctx := t.Context()
		files := l.commitEach("a")
		staged, compaction := l.stage(run("b")), l.register(l.table)
		l.register(l.table)
		name := Name{"new", "t"}
		var snapshots []Snapshot
		var compacted Snapshot
		var mayDelete bool
		for _, change := range []func() error{
			func() error { return l.CreateDatabase(ctx, "new") },
			func() error { return failure(l.CreateTable(ctx, name, testDocument, 1)) },
			func() error { return failure(l.DropTable(ctx, name, "w")) },
			func() error { return l.DropDatabase(ctx, "new") },
			func() error { return l.RegisterWrite(ctx, l.table, "w") },
			func() (err error) {
				mayDelete, err = l.AbortWrite(ctx, l.table, "w")
				require.Equal(t, err == nil, mayDelete)
				return err
			},
			func() (err error) {
				snapshots, err = l.Commit(ctx, []StagedWrite{staged})
				return err
			},
			func() (err error) {
				compacted, err = l.CommitCompaction(ctx, l.table, compaction, []CompactionGroup{{Inputs: files, Outputs: run("c")}})
				return err
			},
			func() error { return l.RegisterWriteLazily(ctx, l.table, "lazy") },
			func() error { return failure(l.AddChangelog(ctx, l.table, 1, "lazy", run("changes"))) },
			func() error { return failure(l.AddChangelog(ctx, l.table, 2, "", nil)) },
			func() error { return l.HoldGate(ctx, l.table, "owner", time.Second) },
			func() error { return l.ReleaseGate(ctx, l.table, "owner") },
			func() error { return failure(l.Redefine(ctx, l.table, 1, testDocument, 2)) },
			func() error { return l.RenameTable(ctx, Name{"shop", "orders"}, name) },
			func() error { return failure(l.CreateTag(ctx, l.table, "tag", 1)) },
			func() error { return l.DropTag(ctx, l.table, "tag") },
			func() error { return l.SetConsumer(ctx, l.table, "reader", 1) },
			func() error { return l.DropConsumer(ctx, l.table, "reader") },
			func() error { return failure(l.GiveUpWrites(ctx, l.table, 0, false)) },
		} {
			l.inject(loseRequest)
			requireClass(t, change(), errs.Storage, "nothing was committed", errLost.Error())
			l.inject(loseReply)
			require.NoError(t, change())
		}
		stored, err := l.Snapshots(ctx, l.table)
		require.NoError(t, err)
		require.Equal(t, append(snapshots, compacted), stored[1:])
		require.Equal(t, []string{"c@1.0.0", "b@2.0.0"}, l.layout(Latest))

		l.inject(loseRequest)
		requireClass(t, failure(l.Rollback(ctx, l.table, 1, "back")), errs.Storage, "nothing was committed")
		l.inject(loseReply)
		require.Equal(t, SnapshotID(4), l.rollback(1).ID)
		l.inject(loseRequest)
		requireClass(t, failure(l.Expire(ctx, l.table, Retention{})), errs.Storage, "nothing was committed")
		l.inject(loseReply)
		require.Equal(t, Expired{Snapshots: 3, Paths: []string{"b", "c", "changes"}}, l.expire(Retention{}))
	})
}

func TestOpenSurvivesALostReply(t *testing.T) {
	onBoth(t, func(t *testing.T, uri string) {
		faults := &lake{}
		faults.inject(loseReply)
		require.Equal(t, open(t, uri, Options{AroundCommit: faults.aroundCommit}).ID(), open(t, uri, Options{}).ID())
	})
}

func TestTheOutcomeIsUnknownOnlyIfEveryLookUpFails(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		first, second := l.stage(run("a")), l.stage(run("b"))
		l.inject(loseReply, loseRequest)
		l.commit(first)

		l.inject(slices.Repeat([]func(func() error) error{loseReply}, 1+len(lookupPauses))...)
		_, err := l.Commit(t.Context(), []StagedWrite{second})
		requireClass(t, err, errs.CommitUnknown, "keep its files")
		require.NotErrorIs(t, err, errs.Storage)

		mayDelete, err := l.AbortWrite(t.Context(), l.table, second.Write)
		require.NoError(t, err)
		require.False(t, mayDelete)
		require.Equal(t, SnapshotID(2), l.commit(second)[0].ID)
		require.Equal(t, []string{"a@1.0.0", "b@2.0.0"}, l.layout(Latest))
	})
}

func TestAPreliminaryStepIsNeverAnUnknownCommit(t *testing.T) {
	l := newLake(t, testdb.SQLite(t))
	l.options.Hurry = true
	for _, step := range []func() error{
		func() error { return l.RegisterWrite(t.Context(), l.table, "w") },
		func() error { return l.HoldGate(t.Context(), l.table, "owner", time.Second) },
	} {
		l.inject(slices.Repeat([]func(func() error) error{loseReply}, 1+len(lookupPauses))...)
		err := step()
		requireClass(t, err, errs.Storage, "nothing was committed")
		require.NotErrorIs(t, err, errs.CommitUnknown)
	}
}

func TestCancellingDuringTheCommitChangesNothing(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		for i, end := range []func(func() error) error{func(commit func() error) error { return commit() }, loseReply} {
			staged := l.stage(run(string(NewWriteID())))
			ctx, cancel := context.WithCancel(t.Context())
			l.inject(func(commit func() error) error {
				cancel()
				return end(commit)
			})
			snapshots, err := l.Commit(ctx, []StagedWrite{staged})
			require.NoError(t, err)
			require.Equal(t, SnapshotID(i+1), snapshots[0].ID)
		}
	})
}

func TestCancellingAtAnyMomentLeavesNoDoubt(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		committed := 0
		for delay := time.Microsecond; committed < 20; delay += delay / 8 {
			staged := l.stage(run(string(NewWriteID())))
			ctx, cancel := context.WithTimeout(t.Context(), delay)
			_, err := l.Commit(ctx, []StagedWrite{staged})
			cancel()
			if err == nil {
				committed++
			} else {
				requireClass(t, err, errs.Cancelled)
			}
			mayDelete, abortErr := l.AbortWrite(t.Context(), l.table, staged.Write)
			require.NoError(t, abortErr)
			require.Equal(t, err != nil, mayDelete)
		}
		require.Len(t, l.files(Latest), committed)
	})
}

// whileLocked runs check while a commit to the lake's table holds its lock.
func (l *lake) whileLocked(check func()) {
	staged := l.stage(run(string(NewWriteID())))
	l.inject(func(commit func() error) error {
		check()
		return commit()
	})
	l.commit(staged)
}

func TestALockMakesWritersWaitButNotReaders(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		staged := l.stage(run("waiting"))
		done := make(chan error, 1)
		l.whileLocked(func() {
			other := open(t, l.uri, Options{})
			listing, err := other.Files(t.Context(), l.table, Latest)
			require.NoError(t, err)
			require.Empty(t, listing.Files)

			go func() { done <- failure(other.Commit(t.Context(), []StagedWrite{staged})) }()
			for _, c := range []*Catalog{l.Catalog, other, open(t, l.uri, Options{})} {
				ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
				_, err = c.AbortWrite(ctx, l.table, "w")
				cancel()
				requireClass(t, err, errs.Cancelled)
				require.ErrorIs(t, err, context.DeadlineExceeded)
			}
			require.Empty(t, done)
		})
		require.NoError(t, <-done)
		require.Equal(t, "waiting@2.0.0", l.layout(Latest)[1])
	})
}

func TestAPanicReleasesTheLock(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		staged := l.stage(run("a"))
		l.inject(func(func() error) error { panic(errors.New("a bug")) })
		require.Panics(t, func() { l.commit(staged) })
		require.Empty(t, l.files(Latest))
		require.Equal(t, SnapshotID(1), l.commit(staged)[0].ID)
	})
}

func TestAClosedCatalogSaysSo(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		require.NoError(t, l.Close())
		requireClass(t, failure(l.Databases(t.Context())), errs.InvalidInput, "closed")
		requireClass(t, l.RegisterWrite(t.Context(), l.table, "w"), errs.InvalidInput, "closed")
	})
}

func TestDamagedRowsAreCorrupt(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		l.commitEach("a")
		// Each step damages something that is read earlier than the last.
		for _, step := range []struct{ damage, phrase string }{
			{"UPDATE lakeio_files SET path = '../a'", "../a"},
			{"UPDATE lakeio_files SET footer_crc = -1", "footer_crc"},
			{"DROP TABLE lakeio_files", "lakeio_files"},
			{"DELETE FROM lakeio_definitions", "definition 1"},
			{"DELETE FROM lakeio_snapshots", "latest snapshot"},
		} {
			l.sql(step.damage)
			requireClass(t, failure(l.Files(t.Context(), l.table, Latest)), errs.Corrupt, step.phrase)
		}
		l.sql("UPDATE lakeio_tables SET id = '..'")
		requireClass(t, failure(l.DropTable(t.Context(), Name{"shop", "orders"}, "w")), errs.Corrupt)
		for _, damage := range []string{"DELETE FROM lakeio_catalog", "DROP TABLE lakeio_catalog"} {
			l.sql(damage)
			requireClass(t, failure(Open(t.Context(), l.uri, Options{})), errs.Corrupt, "lakeio_catalog")
		}
	})
}
