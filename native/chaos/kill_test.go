//go:build linux

package chaos

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	lakeio "lakeio/native"
	"lakeio/native/internal/catalog/catalogtest"
	"lakeio/native/internal/store/storetest"
)

func TestKillsLoseNoCommitAndShowNoneInPart(t *testing.T) {
	t.Parallel()
	t.Run("disk and SQLite", func(t *testing.T) {
		t.Parallel()
		w := newWorld(t, lakeio.Config{Warehouse: t.TempDir()})
		w.killAtRandom()
		w.finish()
	})
	t.Run("S3 and PostgreSQL", func(t *testing.T) {
		t.Parallel()
		config := lakeio.Config{Catalog: catalogtest.Postgres(t)}
		config.Warehouse, config.Options = storetest.S3(t)
		p := newProxy(t, &config)
		w := newWorld(t, config)
		w.killInUpload(p)
		w.killAtRandom()
		require.Equal(t, 1, p.unfinishedUploads(t))
		w.finish()
		require.Zero(t, p.unfinishedUploads(t))
		w.requireBulk(nil)
	})
}

// killAtRandom kills writers and services, three to two, and starts another for each. A kill that
// comes too late to catch its process at work is not counted.
func (w *world) killAtRandom() {
	random, kills := seeded(w.t), 10 // in each of the two lakes
	if long() {
		kills = 200
	}
	w.lease = time.Second
	w.run()
	w.awaitProgress()
	landed, orphans := map[string]int{}, map[task]time.Time{}
	for _, turn := range random.Perm(kills) {
		for atWork := false; !atWork; {
			var where string
			if turn%5 < 3 {
				where, atWork = w.killWriter(random)
			} else {
				where, atWork = w.killService(random, orphans)
			}
			landed[where]++
		}
	}
	for _, where := range slices.Sorted(maps.Keys(landed)) {
		w.t.Logf("%4d kills of %s", landed[where], where)
	}
	for orphan, killed := range orphans {
		// The writers may keep the log so compact that no service needs to.
		if orphan != (task{"default." + logTable, compacting}) {
			await(w.t, fmt.Sprint("another service to take over ", orphan), func() bool { return w.history.doneSince(orphan, killed) })
		}
	}
	w.awaitProgress()
}

// killWriter settles the commit that the kill leaves in doubt: from then on it must stay as it is.
func (w *world) killWriter(random *rand.Rand) (where string, atWork bool) {
	pid := w.clock.aim(w.t, random, pick(random, writing, writing, staging, committing, committing))
	i := slices.IndexFunc(w.writers, func(c *writer) bool { return c.cmd.Process.Pid == pid })
	victim := w.writers[i]
	victim.kill()
	w.writers[i] = w.startWriter()

	last, visible := victim.state(), w.audit()[victim.id]
	where = "a writer that was " + last.Step
	switch {
	case last.Step == acknowledged:
		return "a writer between commits, not counted", false
	case last.Step == staging || visible != last.Commit:
		require.Equal(w.t, last.Commit-1, visible)
	default:
		where += ", after its commit had landed"
	}
	// An engine that recovers repeats the commit, whether or not it landed.
	if recovers := random.IntN(3) > 0; recovers && last.Step == committing {
		_, err := w.lake.Commit(w.t.Context(), last.Staged...)
		require.NoError(w.t, err)
		visible = last.Commit
	}
	if visible > 0 {
		w.acknowledge(victim.id, visible)
	}
	return where, true
}

// killService notes in orphans the tasks whose leases die with the service.
func (w *world) killService(random *rand.Rand, orphans map[task]time.Time) (where string, atWork bool) {
	pid := w.clock.aim(w.t, random, pick(random, compacting, compacting, compacting, expiring, expiring, vacuuming))
	i := slices.IndexFunc(w.services, func(s *service) bool { return s.cmd.Process.Pid == pid })
	victim := w.services[i]
	victim.kill()
	w.services[i] = w.startService()

	var chores []string
	for _, orphan := range victim.unfinished() {
		orphans[orphan], chores = time.Now(), append(chores, orphan.Chore)
	}
	if len(chores) == 0 {
		return "a service between chores, not counted", false
	}
	slices.Sort(chores)
	return fmt.Sprint("a service in ", slices.Compact(chores)), true
}

// killInUpload kills a writer that has sent all the parts of a file, and has not completed it.
func (w *world) killInUpload(p *proxy) {
	p.spoil(func(r *http.Request) fault {
		if r.Method == http.MethodPost && r.URL.Query().Has("uploadId") {
			return hold
		}
		return relay
	})
	victim := w.launch(writerJob{Config: w.config, Bulk: true}, nil)
	await(w.t, "the end of an upload", func() bool { return p.counts()[hold] > 0 })
	victim.kill()
	p.spoil(nil)
}
