package catalog

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"lakeio/native/internal/errs"
)

const (
	racers          = 16
	commitsPerRacer = 12
)

// children are what the test binary does when a test starts it as another process.
var children = map[string]func(ctx context.Context, uri, name string) error{
	"race":  raceInChild,
	"hang":  hangInChild,
	"write": writeInChild,
}

func TestMain(m *testing.M) {
	child := children[os.Getenv("LAKEIO_TEST_CHILD")]
	if child == nil {
		os.Exit(m.Run())
	}
	if err := child(context.Background(), os.Getenv("LAKEIO_TEST_CHILD_CATALOG"), os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

type child struct {
	*exec.Cmd
	input  io.Closer
	output *bufio.Scanner
}

func startChild(t testing.TB, role, uri, name string) child {
	command := exec.CommandContext(t.Context(), os.Args[0], name)
	command.Env = append(os.Environ(),
		"LAKEIO_TEST_CHILD="+role, "LAKEIO_TEST_CHILD_CATALOG="+uri, "GORACE=atexit_sleep_ms=0")
	command.Stderr = os.Stderr
	input, err := command.StdinPipe()
	require.NoError(t, err)
	output, err := command.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	return child{command, input, bufio.NewScanner(output)}
}

func (c child) line(t testing.TB) string {
	require.True(t, c.output.Scan(), "the child ended early")
	return c.output.Text()
}

// startChildren returns once all are ready.
func startChildren(t testing.TB, count int, role, uri string, name func(int) string) (started []child) {
	for i := range count {
		started = append(started, startChild(t, role, uri, name(i)))
		require.Equal(t, "ready", started[i].line(t))
	}
	return started
}

func letGo(t testing.TB, started []child) {
	for _, child := range started {
		require.NoError(t, child.input.Close())
	}
}

// awaitTest says that the child is ready, and returns when the test closes its input.
func awaitTest() error {
	fmt.Println("ready")
	return failure(io.ReadAll(os.Stdin))
}

func raceInChild(ctx context.Context, uri, name string) error {
	if err := awaitTest(); err != nil {
		return err
	}
	c, err := Open(ctx, uri, Options{})
	if err != nil {
		return err
	}
	fmt.Println(c.ID())
	return errors.Join(race(ctx, c, name), c.Close())
}

// race commits tokens to two tables at once, naming them in alternating order, and compacts one.
func race(ctx context.Context, c *Catalog, name string) error {
	var tables [2]TableID
	for i := range tables {
		name := Name{"race", strconv.Itoa(i)}
		if _, err := c.CreateTable(ctx, name, testDocument, testBuckets); err != nil && !errors.Is(err, errs.AlreadyExists) {
			return err
		}
		table, err := c.Table(ctx, name)
		if err != nil {
			return err
		}
		tables[i] = table.ID
	}
	for i := range commitsPerRacer {
		files := run(string(NewWriteID()))
		files[0].Statistics = fmt.Appendf(nil, "%s:%d ", name, i)
		var writes []StagedWrite
		for _, table := range []TableID{tables[i%2], tables[1-i%2]} {
			writes = append(writes, stagedAs(table, NewWriteID(), files))
			if err := c.RegisterWrite(ctx, table, writes[len(writes)-1].Write); err != nil {
				return err
			}
		}
		if _, err := c.Commit(ctx, writes); err != nil {
			return err
		}
		if i%3 == 0 {
			if err := compactNewest(ctx, c, tables[1]); err != nil && !errors.Is(err, errs.Conflict) {
				return err
			}
		}
	}
	return nil
}

func compactNewest(ctx context.Context, c *Catalog, table TableID) error {
	listing, err := c.Files(ctx, table, Latest)
	if err != nil {
		return err
	}
	id := NewWriteID()
	if err := c.RegisterWrite(ctx, table, id); err != nil {
		return err
	}
	group := merged(listing.Files[max(0, len(listing.Files)-4):])
	return failure(c.CommitCompaction(ctx, table, id, []CompactionGroup{group}))
}

func checkRace(t *testing.T, c *Catalog) {
	var tokens [2][]byte
	var writeTimes [2][]int64
	compactions := 0
	for i := range tokens {
		table, err := c.Table(t.Context(), Name{"race", strconv.Itoa(i)})
		require.NoError(t, err)
		listing, err := c.Files(t.Context(), table.ID, Latest)
		require.NoError(t, err)
		tokens[i] = spell(listing.Files)

		snapshots, err := c.Snapshots(t.Context(), table.ID)
		require.NoError(t, err)
		var previous Snapshot
		for _, snapshot := range snapshots {
			require.Equal(t, previous.ID+1, snapshot.ID)
			require.Greater(t, snapshot.TimeMicros, previous.TimeMicros)
			if previous = snapshot; snapshot.Operation == OperationWrite {
				writeTimes[i] = append(writeTimes[i], snapshot.TimeMicros)
			} else {
				compactions++
			}
		}
	}
	require.Positive(t, compactions)
	require.Equal(t, writeTimes[0], writeTimes[1])
	require.Equal(t, string(tokens[0]), string(tokens[1]), "compaction must keep the order")
	require.Len(t, bytes.Fields(tokens[0]), racers*commitsPerRacer)
	next := map[string]int{}
	for token := range strings.FieldsSeq(string(tokens[0])) {
		racer, number, _ := strings.Cut(token, ":")
		require.Equal(t, strconv.Itoa(next[racer]), number)
		next[racer]++
	}
}

func TestRacingGoroutines(t *testing.T) {
	onBoth(t, func(t *testing.T, uri string) {
		c := open(t, uri, Options{})
		var group errgroup.Group
		for i := range racers {
			group.Go(func() error { return race(t.Context(), c, strconv.Itoa(i)) })
		}
		require.NoError(t, group.Wait())
		checkRace(t, c)
	})
}

func TestRacingProcessesCreateTheCatalogAndCommit(t *testing.T) {
	onBoth(t, func(t *testing.T, uri string) {
		started := startChildren(t, racers, "race", uri, strconv.Itoa)
		letGo(t, started)
		ids := map[string]int{}
		for _, child := range started {
			ids[child.line(t)]++
			require.NoError(t, child.Wait())
		}
		c := open(t, uri, Options{})
		require.Equal(t, map[string]int{c.ID(): racers}, ids)
		checkRace(t, c)
	})
}

func TestRacingCommitsAndAnAbortOfOneWriteAgree(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		second, third := open(t, l.uri, Options{}), open(t, l.uri, Options{})
		kept := 0
		for range 30 {
			staged := []StagedWrite{l.stage(run(string(NewWriteID())))}
			var outcomes [2]error
			var mayDelete bool
			var group errgroup.Group
			group.Go(func() (err error) {
				mayDelete, err = l.AbortWrite(t.Context(), l.table, staged[0].Write)
				return err
			})
			for i, c := range []*Catalog{second, third} {
				group.Go(func() error {
					outcomes[i] = failure(c.Commit(t.Context(), staged))
					return nil
				})
			}
			require.NoError(t, group.Wait())
			if mayDelete {
				requireClass(t, outcomes[0], errs.Conflict)
				requireClass(t, outcomes[1], errs.Conflict)
			} else {
				require.NoError(t, errors.Join(outcomes[:]...))
				kept++
			}
			require.Len(t, l.files(Latest), kept)
		}
	})
}

func TestAListingIsOneConsistentRead(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		l.commitEach("a")
		err := l.readTable(t.Context(), l.table, func(tx *transaction, table Table) error {
			before, err := tx.listing(t.Context(), table, Latest, Selector{})
			require.NoError(t, err)
			require.NoError(t, compactNewest(t.Context(), l.Catalog, l.table))
			after, err := tx.listing(t.Context(), table, Latest, Selector{})
			require.Equal(t, before, after)
			return err
		})
		require.NoError(t, err)
	})
}

// hangInChild stops just before the SQL COMMIT of the write "w".
func hangInChild(ctx context.Context, uri, table string) error {
	c, err := Open(ctx, uri, Options{AroundCommit: func(func() error) error { return errors.Join(awaitTest(), errLost) }})
	if err != nil {
		return err
	}
	return failure(c.Commit(ctx, []StagedWrite{stagedAs(TableID(table), "w", run("lost"))}))
}

func TestAKilledCommitterLeavesNoLockAndNoRows(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		require.NoError(t, l.RegisterWrite(t.Context(), l.table, "w"))
		child := startChild(t, "hang", l.uri, string(l.table))
		require.Equal(t, "ready", child.line(t))
		require.NoError(t, child.Process.Kill())
		require.Error(t, child.Wait())
		l.commit(stagedAs(l.table, "w", run("again")))
		require.Equal(t, []string{"again@1.0.0"}, l.layout(Latest))
	})
}
