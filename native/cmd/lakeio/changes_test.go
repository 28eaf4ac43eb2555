package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	lakeio "lakeio/native"
)

func (s *shell) position(table, consumer string) string {
	s.t.Helper()
	for _, line := range s.sortedCSV("consumers", table) {
		if cells := strings.Split(line, ","); cells[0] == consumer {
			return cells[1]
		}
	}
	return "none"
}

func TestChanges(t *testing.T) {
	s := newShop(t)
	assert.Equal(t, "_change_type,_snapshot,status\n+I,1,open\n-U,2,open\n+U,2,paid\n",
		s.ok("changes", "shop.orders", "--filter", "id = 1", "-c", "status", "-f", "csv"))
	assert.Len(t, s.sortedCSV("changes", "shop.orders", "--tag", "eod"), 2)
	assert.Empty(t, s.sortedCSV("changes", "shop.orders", "--after", "latest"))
	assert.Equal(t, "+I,2,"+shopOrders[0], s.sortedCSV("changes", "shop.orders", "--net")[0])

	assert.Len(t, s.sortedCSV("changes", "shop.orders", "--consumer", "billing"), 3)
	assert.Empty(t, s.sortedCSV("changes", "shop.orders", "--consumer", "billing"))
	for _, bad := range [][]string{{"--consumer=c", "--limit=1"}, {"--follow", "--tag=eod"}, {"--after=-1"}, {"--consumer="}} {
		s.fails(exitInvalidInput, append([]string{"changes", "shop.orders"}, bad...)...)
	}

	s.insert("shop.events", `[{"kind": "late"}]`)
	s.ok("expire", "shop.events", "--retain-last", "1", "--older-than", "0")
	assert.Contains(t, s.fails(exitSnapshotExpired, "changes", "shop.events", "--consumer", "c"), "--after 0 --net")
	assert.Len(t, s.sortedCSV("changes", "shop.events", "--consumer", "c", "--after", "0", "--net"), 3)
	assert.Equal(t, "2", s.position("shop.events", "c"))
}

// failingOutput takes so many writes, and then fails.
type failingOutput struct {
	writes int
	err    error
}

func (w *failingOutput) Write(p []byte) (int, error) {
	if w.writes--; w.writes < 0 {
		return 0, w.err
	}
	return len(p), nil
}

func TestAPositionIsSavedOnlyAfterItsRows(t *testing.T) {
	s := newShop(t)
	for _, format := range []string{"table", "json"} {
		// Each write fails in its turn, until there are none left to fail.
		for writes := 0; ; writes++ {
			a := s.app()
			a.stdout = &failingOutput{writes, syscall.ENOSPC}
			code := a.run(t.Context(), []string{"changes", "shop.orders", "--consumer", format, "--format", format})
			if code == exitOK {
				require.Positive(t, writes)
				require.Equal(t, "2", s.position("shop.orders", format))
				break
			}
			require.Equal(t, exitStorage, code)
			require.Equal(t, "0", s.position("shop.orders", format))
		}
	}
	a := s.app()
	a.stdout = &failingOutput{0, syscall.EPIPE}
	assert.Equal(t, exitOK, a.run(t.Context(), []string{"changes", "shop.orders", "--consumer", "billing", "--follow"}))
	assert.Equal(t, "1", s.position("shop.orders", "billing"))
}

// following runs a command until stop, which returns its exit code.
func (s *shell) following(args ...string) (next func() string, stop func() int) {
	ctx, cancel := context.WithCancel(s.t.Context())
	lines, out := io.Pipe()
	a, code := s.app(), make(chan int, 1)
	a.stdout = out
	go func() {
		code <- a.run(ctx, append(args, "--follow", "--interval", "5ms"))
		out.Close()
	}()
	scanner := bufio.NewScanner(lines)
	next = func() string {
		scanner.Scan()
		return scanner.Text()
	}
	return next, func() int {
		cancel()
		assert.Empty(s.t, next())
		return <-code
	}
}

func TestFollowOutlivesChangesOfColumns(t *testing.T) {
	s := newShell(t)
	s.ok("create", "t", "n int")
	next, stop := s.following("changes", "t", "--consumer", "c", "-f", "json")
	nextCSV, stopCSV := s.following("changes", "t", "-f", "csv")
	assert.Equal(t, "_change_type,_snapshot,n", nextCSV())

	s.insert("t", `[{"n": 1}]`)
	assert.JSONEq(t, `{"_change_type": "+I", "_snapshot": 1, "n": 1}`, next())
	assert.Equal(t, "+I,1,1", nextCSV())

	s.ok("alter", "t", "--add-column", "m int")
	s.insert("t", `[{"n": 2, "m": 3}]`)
	assert.JSONEq(t, `{"_change_type": "+I", "_snapshot": 2, "n": 2, "m": 3}`, next())
	assert.Empty(t, nextCSV())
	assert.Equal(t, exitConflict, stopCSV())

	require.Eventually(t, func() bool { return s.position("t", "c") == "2" }, time.Minute, 5*time.Millisecond)
	assert.Equal(t, exitOK, stop())
}

func TestFollowCatchesUpInSteps(t *testing.T) {
	s := newShell(t)
	s.ok("create", "t", "n int")
	s.insert("t", `[{"n": 1}]`)
	table, err := s.lake().Table(t.Context(), "t")
	require.NoError(t, err)
	const last = commitsPerStep + 3
	for id := range lakeio.SnapshotID(last - 1) {
		_, err := table.Rollback(t.Context(), lakeio.AtSnapshot(id%2))
		require.NoError(t, err)
	}
	next, stop := s.following("changes", "t", "--consumer", "c", "-f", "csv")
	next()
	for id := 1; id <= last; id++ {
		require.Equal(t, fmt.Sprintf("%s,%d,1", []string{"-D", "+I"}[id%2], id), next())
		if id == commitsPerStep+1 {
			assert.Equal(t, fmt.Sprint(commitsPerStep), s.position("t", "c"))
		}
	}
	assert.Equal(t, exitOK, stop())
}
