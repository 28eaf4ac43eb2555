package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/errs"
)

// contender is a commit that was planned at the latest snapshot, and runs through any connection.
type contender func(context.Context, *Catalog) error

// commitKinds plan each kind of commit on the table of prepareRace, with files named after a side.
var commitKinds = []struct {
	name string
	plan func(l *lake, f []File, side string) contender
}{
	{"append", func(l *lake, _ []File, side string) contender { return l.contend(Change{}, run(side)) }},
	{"overwrite", func(l *lake, _ []File, side string) contender {
		return l.contend(Change{Operation: OperationOverwrite, RemoveAll: &Selector{}}, run(side))
	}},
	{"delete", func(l *lake, f []File, _ string) contender {
		return l.contend(Change{Operation: OperationDelete, Remove: f[1:]})
	}},
	{"update", func(l *lake, _ []File, side string) contender {
		return l.contend(Change{Operation: OperationUpdate, ReadAt: new(SnapshotID(3))}, run(side))
	}},
	{"compact", func(l *lake, f []File, side string) contender {
		return l.contend(Change{Operation: OperationCompact, Rewrites: []CompactionGroup{{Inputs: f[:1], Outputs: run(side)}}})
	}},
	{"rebucket", func(l *lake, f []File, side string) contender {
		group := CompactionGroup{Inputs: f, Rebucketed: [][]File{in("", 1, 2, run(side))}}
		return l.contend(Change{Operation: OperationCompact, Rewrites: []CompactionGroup{group}})
	}},
	{"evolve", func(l *lake, _ []File, side string) contender {
		return l.contend(Change{ReadVersion: 1, Define: []byte("2")}, run(side))
	}},
	{"rescale", func(l *lake, _ []File, _ string) contender {
		return func(ctx context.Context, c *Catalog) error {
			return failure(c.Redefine(ctx, l.table, 1, []byte("2"), 2))
		}
	}},
	{"rollback", func(l *lake, _ []File, side string) contender {
		return func(ctx context.Context, c *Catalog) error {
			return failure(c.Rollback(ctx, l.table, 2, WriteID(side)))
		}
	}},
	{"tag", func(l *lake, _ []File, side string) contender {
		return func(ctx context.Context, c *Catalog) error { return failure(c.CreateTag(ctx, l.table, side, 2)) }
	}},
	{"expire", func(l *lake, _ []File, _ string) contender {
		return func(ctx context.Context, c *Catalog) error { return failure(c.Expire(ctx, l.table, Retention{})) }
	}},
}

func (l *lake) contend(change Change, runs ...[]File) contender {
	change.Table, change.Writes = l.table, []StagedWrite{stagedAs(l.table, NewWriteID(), runs...)}
	require.NoError(l.t, l.RegisterWriteLazily(l.t.Context(), l.table, change.Writes[0].Write))
	return func(ctx context.Context, c *Catalog) error { return failure(c.Apply(ctx, []Change{change})) }
}

// prepareRace turns to a new table, whose snapshot 3 replaced the second of two files.
func (l *lake) prepareRace() []File {
	l.table = l.create(string(NewWriteID()))
	must(l.compact(CompactionGroup{Inputs: l.commitEach("a", "b")[1:], Outputs: run("c")}))
	return l.files(Latest)
}

// outcome describes how two calls ended, and all that they left.
func (l *lake) outcome(results [2]error) string {
	var text strings.Builder
	for _, err := range results {
		if err != nil {
			require.Contains(l.t, []errs.Class{errs.Conflict, errs.SnapshotExpired}, errs.ClassOf(err), "%v", err)
			fmt.Fprint(&text, errs.ClassOf(err), errors.Is(err, ErrStale))
		}
		text.WriteString(";")
	}
	for _, s := range must(l.Snapshots(l.t.Context(), l.table)) {
		fmt.Fprintln(&text, s.ID, s.Operation, s.DefinitionVersion, s.Buckets, l.layout(s.ID))
	}
	return text.String()
}

func TestEveryPairOfCommitsEndsAsOneSerialOrderDoes(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		ctx, connections := t.Context(), [2]*Catalog{l.Catalog, open(t, l.uri, Options{})}
		for i, left := range commitKinds {
			for _, right := range commitKinds[i:] {
				play := func(schedule func(side func(int))) string {
					f := l.prepareRace()
					contenders := [2]contender{left.plan(l, f, "left"), right.plan(l, f, "right")}
					var results [2]error
					schedule(func(side int) { results[side] = contenders[side](ctx, connections[side]) })
					return l.outcome(results)
				}
				raced := play(func(side func(int)) {
					var group sync.WaitGroup
					group.Go(func() { side(0) })
					group.Go(func() { side(1) })
					group.Wait()
				})
				serial := slices.ContainsFunc([]int{1, 0}, func(first int) bool {
					return raced == play(func(side func(int)) {
						side(first)
						side(1 - first)
					})
				})
				require.True(t, serial, "%s against %s gave %s", left.name, right.name, raced)
			}
		}
	})
}

func TestAVacuumAndACommitNeverBothWin(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		ctx, vacuum := t.Context(), open(t, l.uri, Options{})
		for range 30 {
			path := string(NewWriteID())
			staged := l.stage(run(path))
			done := make(chan error, 1)
			go func() { done <- failure(l.Commit(ctx, []StagedWrite{staged})) }()
			givenUp := must(vacuum.GiveUpWrites(ctx, l.table, 0, false))
			orphans := must(vacuum.Orphans(ctx, l.table, []Candidate{{path, staged.Write}}, nil))
			if err := <-done; err != nil {
				requireClass(t, err, errs.Conflict, "given up")
				require.Equal(t, []any{[]WriteID{staged.Write}, []string{path}}, []any{givenUp, orphans})
			} else {
				require.Empty(t, givenUp)
				require.Empty(t, orphans)
			}
		}
	})
}
