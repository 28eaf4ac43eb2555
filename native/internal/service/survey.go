package service

import (
	"context"
	"sync/atomic"
	"time"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/errs"
)

const (
	// A look at the catalog is followed by a rest so many times as long, which bounds its share of a core.
	restFactor  = 10
	longestRest = 30 * time.Second
	// These end a call to a catalog that has gone silent.
	catalogTimeout = 30 * time.Second
	judgeTimeout   = 5 * time.Minute
)

// subject is a table, or the lake, with its tasks.
type subject struct {
	head  catalog.Head
	tasks []*task
	// name is read by workers, while a rename may change it.
	name atomic.Pointer[string]
}

// task is one duty to one subject.
type task struct {
	Duty
	id      catalog.TaskID
	subject *subject
	// busy is set from the queueing to the end of the turn, and hands over the fields below.
	busy atomic.Bool

	judged  catalog.Head
	verdict Verdict
	// unjudged says that the judgement failed. The turn repeats it, and so records why.
	unjudged bool
	// The task is judged from notBefore on: if its table has changed, or else from again on.
	notBefore, again time.Time
	failures         int
}

// due returns when the task is to be judged, or zero if only a change can bring that about.
func (t *task) due(now time.Time) time.Time {
	at := t.again
	if t.judged != t.subject.head {
		at = now
	}
	if !at.IsZero() && at.Before(t.notBefore) {
		return t.notBefore
	}
	return at
}

func (t *task) judge(ctx context.Context, once bool) (err error) {
	defer errs.Recover(&err)
	ctx, cancel := context.WithTimeout(ctx, judgeTimeout)
	defer cancel()
	began := time.Now()
	t.verdict = Verdict{}
	if t.verdict, err = t.Judge(ctx, t.judged, once); err != nil {
		return err
	}
	if t.again = (time.Time{}); once {
		return nil
	}
	now := time.Now()
	t.notBefore = now.Add(max(t.verdict.Rest, min(restFactor*now.Sub(began), longestRest)))
	if t.verdict.Again > 0 {
		t.again = now.Add(t.verdict.Again)
	}
	return nil
}

// survey follows the tables that were created, changed, renamed and dropped.
func (s *Scheduler) survey(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	heads, err := s.catalog.Heads(ctx)
	if err != nil {
		return err
	}
	subjects := make(map[catalog.TableID]*subject, len(heads)+1)
	for _, head := range append(heads, catalog.Head{}) {
		known := s.subjects[head.ID]
		if known == nil {
			known = s.newSubject(head.ID)
		}
		if known.head.Name != head.Name {
			known.name.Store(new(head.Name.String()))
		}
		known.head, subjects[head.ID] = head, known
	}
	s.subjects = subjects
	s.tables.Store(int64(len(heads)))
	s.surveyedMicros.Store(time.Now().UnixMicro())
	return nil
}

func (s *Scheduler) newSubject(id catalog.TableID) *subject {
	created := &subject{}
	created.name.Store(new(""))
	for _, duty := range s.Duties(id) {
		created.tasks = append(created.tasks, &task{
			Duty: duty, id: catalog.TaskID{Table: id, Chore: duty.Name}, subject: created, again: time.Now(),
		})
	}
	return created
}

// recall takes over what the instances have stored, which spares a claim of each task that is not due.
func (s *Scheduler) recall(ctx context.Context) error {
	stored, nowMicros, err := s.catalog.Tasks(ctx)
	for _, shared := range stored {
		if known := s.subjects[shared.Table]; known != nil {
			for _, t := range known.tasks {
				if t.id == shared.TaskID {
					t.failures, t.notBefore = shared.Failures, time.Now().Add(shared.Wait(s.terms(t), nowMicros))
				}
			}
		}
	}
	return err
}

// review judges the tasks that are due, and returns those that need a turn, by lane. next is when
// another will be due, or zero.
func (s *Scheduler) review(ctx context.Context) (needy [lanes][]*task, next time.Time) {
	now := time.Now()
	for _, known := range s.subjects {
		for _, t := range known.tasks {
			if t.busy.Load() || ctx.Err() != nil {
				continue
			}
			if at := t.due(now); !at.IsZero() && !at.After(now) {
				t.judged = known.head
				if t.unjudged = t.judge(ctx, s.once) != nil; t.verdict.Foreign {
					known.tasks = nil
					break
				}
				// A task that has failed takes a turn even with nothing to do, which clears its record.
				if t.unjudged || t.verdict.Need > 0 || t.failures > 0 {
					t.busy.Store(true)
					needy[t.verdict.Lane] = append(needy[t.verdict.Lane], t)
					continue
				}
			}
			if at := t.due(now); !at.IsZero() && (next.IsZero() || at.Before(next)) {
				next = at
			}
		}
	}
	return needy, next
}
