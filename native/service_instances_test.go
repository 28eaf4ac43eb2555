package lakeio

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/catalog/catalogtest"
	"lakeio/native/internal/compact"
	"lakeio/native/internal/store/storetest"
)

// stallUploads blocks a table's uploads until resume is called.
func stallUploads(t *testing.T, store *storetest.Faulty, f *fixture) (stalled *atomic.Bool, resume func()) {
	stalled = &atomic.Bool{}
	resumed := make(chan struct{})
	store.SetHook(func(op storetest.Op, path string) error {
		if op == storetest.Create && strings.Contains(path, string(f.id())) {
			stalled.Store(true)
			select {
			case <-resumed:
			case <-t.Context().Done():
			}
		}
		return nil
	})
	return stalled, func() { close(resumed) }
}

func TestServiceRenewsALeaseAndSurvivesItsLoss(t *testing.T) {
	onBothCatalogs(t, func(t *testing.T, config Config) {
		config.Warehouse, config.Options = t.TempDir(), opts{"threads": "2"}
		slow, store := connectFaulty(t, config)
		lake := connect(t, config)
		f := unkept(t, lake, compact.Trigger, nil)
		rows := f.rowsOf(ScanOptions{})
		stalled, resume := stallUploads(t, store, f)
		first := newServed(slow, ServiceOptions{Lease: 150 * time.Millisecond})
		stop := first.start(t)
		awaitService(t, "the compaction starts", stalled.Load)
		unkept(t, lake, compact.Trigger, nil).awaitCompacted(t)

		id := catalog.TaskID{Table: f.id(), Chore: "compact"}
		awaitService(t, "the lease is renewed", func() bool {
			tasks, _, _ := lake.catalog.Tasks(t.Context())
			return slices.ContainsFunc(tasks, func(task catalog.Task) bool {
				return task.TaskID == id && task.UntilMicros-task.SinceMicros > (300*time.Millisecond).Microseconds()
			})
		})

		// To the others, this is how an instance looks that has been paused for longer than its lease.
		require.NoError(t, lake.catalog.Leave(t.Context(), first.State().Instance))
		require.Len(t, servedOnce(t, lake).did("compact"), 1)
		resume()
		awaitService(t, "the first instance gives up", func() bool { return first.State().Running == 0 })
		stop()
		f.has(rows...)
		require.EqualValues(t, compact.Trigger+1, f.last())
		require.Len(t, f.stored(), compact.Trigger+1)
		require.Empty(t, must(lake.Activity(t.Context())).Failed)
	})
}

func TestServiceWaitsOutTheLeaseOfADeadInstance(t *testing.T) {
	onBothCatalogs(t, func(t *testing.T, config Config) {
		lake := connect(t, config)
		f := unkept(t, lake, compact.Trigger, nil)
		claim := func(lease time.Duration) {
			_, wait, err := lake.catalog.Claim(t.Context(), catalog.TaskID{Table: f.id(), Chore: "compact"}, catalog.Terms{Owner: "dead", Lease: lease})
			require.NoError(t, err)
			require.Zero(t, wait)
		}
		require.NoError(t, lake.catalog.PrepareService(t.Context()))
		claim(time.Hour)
		require.Empty(t, servedOnce(t, lake).did("compact"))
		require.Equal(t, "dead", must(lake.Activity(t.Context())).Running[0].Instance)
		claim(200 * time.Millisecond)
		newServed(lake, ServiceOptions{}).start(t)
		f.awaitCompacted(t)
	})
}

func TestServiceFreesItsLeasesWhenStopped(t *testing.T) {
	lake, store := connectFaulty(t, Config{})
	f := unkept(t, lake, compact.Trigger, nil)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	store.SetHook(func(op storetest.Op, _ string) error {
		if op == storetest.Create {
			cancel()
		}
		return nil
	})
	s := newServed(lake, ServiceOptions{Lease: time.Hour})
	require.NoError(t, s.Run(ctx))
	require.Equal(t, f.livePaths(), sorted(f.stored()))
	activity := must(lake.Activity(t.Context()))
	require.Equal(t, Activity{Now: activity.Now, Done: []Work{}, Failed: []Work{}}, activity)
	refused(t, s.Run(t.Context()), ErrInvalidInput, "has run already")
}

func TestServicesShareAStream(t *testing.T) {
	onBothCatalogs(t, func(t *testing.T, config Config) {
		config.Warehouse = t.TempDir()
		lake := connect(t, config)
		f := unkept(t, lake, 0, opts{"merge-engine": "aggregation", "fields.v.aggregate-function": "sum"})
		instances := []*served{newServed(connect(t, config), ServiceOptions{Lease: time.Hour}), newServed(connect(t, config), ServiceOptions{Lease: time.Hour})}
		stops := []func(){instances[0].start(t), instances[1].start(t)}
		const commits = 40
		for i := range commits {
			f.write(row{0, 1})
			if i%compact.Trigger == 0 {
				f.awaitCompacted(t)
			}
		}
		f.awaitCompacted(t)
		awaitService(t, "each compaction is one turn of one instance", func() bool {
			return len(instances[0].did("compact"))+len(instances[1].did("compact")) == int(f.last())-commits
		})
		stops[0]()
		stops[1]()
		f.has(fmt.Sprint("0 ", commits))
		require.Len(t, f.stored(), int(f.last()))
	})
}

func TestServiceIsWokenByPostgres(t *testing.T) {
	config := Config{Catalog: catalogtest.Postgres(t)}
	lake := connect(t, config)
	s := newServed(lake, ServiceOptions{Poll: time.Hour, ExpireEvery: time.Hour})
	s.start(t)
	awaitService(t, "it listens", func() bool { return s.State().Notified })
	f := unkept(t, lake, compact.Trigger, nil)
	f.awaitCompacted(t)

	db := must(sql.Open("pgx", config.Catalog))
	defer db.Close()
	const listeners = " FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'LISTEN%'"
	var pid, found int
	require.NoError(t, db.QueryRowContext(t.Context(), "SELECT pid, pg_terminate_backend(pid)"+listeners).Scan(&pid, new(bool)))
	awaitService(t, "it listens again", func() bool {
		return db.QueryRowContext(t.Context(), "SELECT pid"+listeners+" AND pid <> $1", pid).Scan(&found) == nil
	})
	f.addRuns(compact.Trigger)
	f.awaitCompacted(t)
}
