package lakeio

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"os"
	"strings"
	"time"

	"lakeio/native/internal/errs"
	"lakeio/native/internal/service"
)

// ServiceOptions set a service's pace. A zero takes the default.
type ServiceOptions struct {
	// Poll is the longest time between looks at the list of tables. The default is 1 s.
	Poll time.Duration
	// Lease is how long the tasks of an instance that has died stay its own. The default is 10 s.
	Lease time.Duration
	// ExpireEvery is the least time between expiries of a table. The default is 5 s.
	ExpireEvery time.Duration
	// VacuumEvery is the time between vacuums of a table, by any instance. The default is 6 h.
	VacuumEvery time.Duration
	// BackupEvery is the time between backups of the catalog into the warehouse, by any instance. By
	// default there are none. BackupKeep and BackupHold are as in BackupOptions.
	BackupEvery time.Duration
	BackupKeep  int
	BackupHold  bool

	// Logger defaults to slog.Default.
	Logger *slog.Logger
	// Observe, if not nil, is called after each turn of this instance, from several goroutines.
	Observe func(Turn)
}

// Turn is Work with its totals. Its summary is empty if it found nothing to do.
type Turn struct {
	Work
	// WrittenBytes are those of the files that compactions made.
	WrittenBytes, ExpiredSnapshots, VacuumedFiles int64
}

// ServiceState is one instance at one moment.
type ServiceState struct {
	Instance string
	// Tables counts those that it looks after. Waiting and Running count its tasks.
	Tables, Waiting, Running int
	// Surveyed is when it last read the list of tables, or zero.
	Surveyed time.Time
	// Notified says that the catalog tells it of commits, so that it need not wait for a poll.
	Notified bool
	// Threads and MemoryLimit are the lake's.
	Threads     int
	MemoryLimit int64
}

// Service compacts, expires and vacuums all of a lake's tables, within the lake's memory limit. Any
// number may run on one lake, in any processes, and any of them may be killed.
type Service struct {
	lake      *Lake
	options   ServiceOptions
	scheduler *service.Scheduler
	// writersGrace is how long writers that compact for themselves are left to do so.
	writersGrace time.Duration
}

const (
	minPoll  = 10 * time.Millisecond
	minLease = 100 * time.Millisecond
)

// NewService returns an instance of the service, for one call of Run or RunOnce.
func (l *Lake) NewService(o ServiceOptions) (*Service, error) {
	o.Poll, o.Lease = cmp.Or(o.Poll, time.Second), cmp.Or(o.Lease, 10*time.Second)
	o.ExpireEvery, o.VacuumEvery = cmp.Or(o.ExpireEvery, 5*time.Second), cmp.Or(o.VacuumEvery, 6*time.Hour)
	switch {
	case o.Poll < minPoll:
		return nil, errs.New(errs.InvalidInput, "the service cannot poll every %s; give %s or more", o.Poll, minPoll)
	case o.Lease < minLease:
		return nil, errs.New(errs.InvalidInput, "a lease of %s is too short to renew; give %s or more", o.Lease, minLease)
	case min(o.ExpireEvery, o.VacuumEvery, o.BackupEvery) < 0 || o.BackupKeep < 0:
		return nil, errs.New(errs.InvalidInput, "the service's intervals, and the number of backups to keep, cannot be negative")
	}
	const idLength = 12
	id := strings.ToLower(rand.Text()[:idLength])
	host, _ := os.Hostname() // it is only shown
	s := &Service{lake: l, options: o, writersGrace: 10 * time.Second}
	s.scheduler = service.New(service.Config{
		ID: id, Host: host, Poll: o.Poll, Lease: o.Lease, Threads: l.resources.Pool.Threads(),
		Duties: s.duties, Logger: cmp.Or(o.Logger, slog.Default()).With("instance", id), Observe: s.observe,
	})
	return s, nil
}

// Run works until ctx ends or the lake is closed, and then frees its leases and returns nil. It fails
// only if it cannot start: later failures are logged, and tried again.
func (s *Service) Run(ctx context.Context) error {
	return s.lake.do(ctx, func(ctx context.Context) error {
		if err := s.scheduler.Run(ctx, s.lake.catalog); ctx.Err() == nil {
			return err
		}
		return nil
	})
}

// RunOnce does what is due now, except what other instances are doing. It goes on past a task that
// fails, and then reports it.
func (s *Service) RunOnce(ctx context.Context) error {
	return s.lake.do(ctx, func(ctx context.Context) error { return s.scheduler.RunOnce(ctx, s.lake.catalog) })
}

// Ping fails if the catalog does not answer, or is no longer one that this release can use.
func (s *Service) Ping(ctx context.Context) error {
	return s.lake.do(ctx, func(ctx context.Context) error { return s.lake.catalog.Ping(ctx) })
}

// State makes no call to the catalog.
func (s *Service) State() ServiceState {
	state, resources := s.scheduler.State(), s.lake.resources
	return ServiceState{
		Instance: s.scheduler.ID, Tables: state.Tables, Waiting: state.Waiting, Running: state.Running,
		Surveyed: state.Surveyed, Notified: state.Notified, Threads: resources.Pool.Threads(), MemoryLimit: resources.Budget.Limit(),
	}
}

func (s *Service) observe(r service.Report) {
	if s.options.Observe == nil {
		return
	}
	work := Work{Table: r.Table, Chore: r.Chore, Instance: s.scheduler.ID, Ended: time.Now().UTC(), Duration: r.Duration, Summary: r.Summary}
	if r.Err != nil {
		work.Error = r.Err.Error()
	}
	s.options.Observe(Turn{work, r.WrittenBytes, r.ExpiredSnapshots, r.VacuumedFiles})
}
