package service

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"time"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/errs"
)

const (
	turnLength = 30 * time.Second

	// The pause after a failure doubles from the first to the last.
	firstPause, lastPause = time.Second, 5 * time.Minute
)

var errLeaseLost = errors.New("another instance has taken the lease")

func pauseAfter(failures int) time.Duration {
	pause := min(firstPause<<min(failures-1, 16), lastPause)
	return pause - rand.N(pause/4)
}

func (s *Scheduler) terms(t *task) catalog.Terms {
	return catalog.Terms{Owner: s.ID, Lease: s.Lease, Every: t.Every, Eager: s.once}
}

// take gives a task its turn, unless another instance has it or it is not yet time. It returns the
// turn's failure.
func (s *Scheduler) take(ctx context.Context, t *task) error {
	defer func() {
		t.again = time.Now()
		t.busy.Store(false)
		signal(s.wake)
	}()
	log := s.Logger.With("table", *t.subject.name.Load(), "chore", t.Name)
	began := time.Now()
	claiming, cancel := context.WithTimeout(ctx, catalogTimeout)
	shared, wait, err := s.catalog.Claim(claiming, t.id, s.terms(t))
	cancel()
	var result Result
	if err == nil {
		if t.failures = shared.Failures; wait > 0 {
			if shared.Owner != "" {
				wait = min(wait, s.Poll) // its turn may end long before its lease
			}
			t.notBefore = time.Now().Add(wait)
			return nil
		}
		log.DebugContext(ctx, "started", "need", t.verdict.Need)
		result, err = s.work(ctx, t)
	}
	switch {
	case err == nil:
	case ctx.Err() != nil:
		return nil // the instance is stopping, and frees all its leases together
	case errors.Is(err, errLeaseLost):
		log.WarnContext(ctx, "gave way", "reason", err)
		return nil
	case s.isDropped(ctx, t.id.Table):
		err = nil
	}
	s.finish(ctx, t, log, Report{Table: *t.subject.name.Load(), Chore: t.Name, Duration: time.Since(began), Result: result, Err: err})
	return err
}

// work runs the chore while the heartbeat renews its lease.
func (s *Scheduler) work(ctx context.Context, t *task) (result Result, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	s.mu.Lock()
	s.held[t.id] = cancel
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		delete(s.held, t.id)
		s.mu.Unlock()
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
	}()
	defer errs.Recover(&err)
	if t.unjudged {
		if err := t.judge(ctx, s.once); err != nil {
			return result, err
		}
	}
	if t.verdict.Need == 0 {
		return result, nil
	}
	turn := Turn{Failures: t.failures}
	if !s.once {
		turn.Until = time.Now().Add(turnLength)
	}
	return t.Do(ctx, turn)
}

func (s *Scheduler) isDropped(ctx context.Context, table catalog.TableID) bool {
	if table == "" {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	_, err := s.catalog.TableByID(ctx, table)
	return errors.Is(err, errs.NotFound)
}

// finish tells the catalog, the log and the observer about a turn, and sets when the next may be.
func (s *Scheduler) finish(ctx context.Context, t *task, log *slog.Logger, r Report) {
	work := catalog.Work{TaskID: t.id, Instance: s.ID, DurationMicros: r.Duration.Microseconds(), Summary: r.Summary}
	log = log.With("seconds", r.Duration.Seconds())
	pause := t.Every
	switch {
	case r.Err != nil:
		t.failures++
		work.Error, pause = r.Err.Error(), pauseAfter(t.failures)
		log.ErrorContext(ctx, "failed", "error", work.Error, "failures", t.failures, "retry_seconds", pause.Seconds())
	case r.Summary == "":
		// Whatever the verdict saw is gone, or cannot be helped: do not spin on it.
		t.failures, pause = 0, max(pause, min(s.Poll, firstPause))
		log.DebugContext(ctx, "finished")
	default:
		t.failures = 0
		log.InfoContext(ctx, "finished", "summary", r.Summary)
	}
	recording, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveTimeout)
	defer cancel()
	if err := s.catalog.Finish(recording, work, pause); err != nil {
		log.WarnContext(ctx, "the turn was not recorded, and its lease is left to run out", "error", err)
	}
	if at := time.Now().Add(pause); at.After(t.notBefore) {
		t.notBefore = at
	}
	s.Observe(r)
}
