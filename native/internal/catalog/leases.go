package catalog

// A lease only spares instances from doing the same work twice. One that has lost its lease may go
// on and commit: the commit protocol alone decides what happens then.

import (
	"context"
	"strings"
	"time"
)

// The log keeps so many turns of each outcome, and so many bytes of a text.
const (
	keptWork      = 1000
	keptTextBytes = 2000
)

// TaskID names one chore of one table, or of the lake if Table is "".
type TaskID struct {
	Table TableID
	Chore string
}

// Task is what the instances share about a task.
type Task struct {
	TaskID
	// Name is the table's present name, or empty.
	Name string
	// Owner has held the lease from SinceMicros, and does until UntilMicros.
	Owner                    string
	SinceMicros, UntilMicros int64
	// DoneMicros is when the last good turn ended, or 0.
	DoneMicros int64
	// Failures counts the turns that have failed since. The last gave Error, and set RetryMicros.
	Failures    int
	RetryMicros int64
	Error       string
}

// Terms say when an instance may take a task, and for how long.
type Terms struct {
	Owner string
	Lease time.Duration
	// Every is the least time after a good turn.
	Every time.Duration
	// Eager does not wait out the pause after a failure.
	Eager bool
}

// Wait returns how long it is until the task may be taken.
func (t *Task) Wait(terms Terms, nowMicros int64) time.Duration {
	from := nowMicros
	if t.Owner != terms.Owner {
		from = max(from, t.UntilMicros)
	}
	if !terms.Eager {
		from = max(from, t.RetryMicros)
	}
	if t.DoneMicros > 0 && terms.Every > 0 {
		from = max(from, t.DoneMicros+terms.Every.Microseconds())
	}
	return time.Duration(from-nowMicros) * time.Microsecond
}

func (tx *transaction) tasks(ctx context.Context, condition string, args ...any) (all []Task, err error) {
	var t Task
	err = tx.each(ctx, "SELECT "+tableName+", table_id, chore, "+taskColumns+" FROM lakeio_service_tasks"+ofTable+condition,
		args, append([]any{&t.Name, &t.Table, &t.Chore}, t.columns()...), func() { all = append(all, t) })
	return all, err
}

const (
	taskColumns = "owner, since_micros, until_micros, done_micros, failures, retry_micros, error"
	isTask      = " WHERE table_id = $1 AND chore = $2"
	isOwnTask   = isTask + " AND owner = $3"
)

func (t *Task) columns() []any {
	return []any{&t.Owner, &t.SinceMicros, &t.UntilMicros, &t.DoneMicros, &t.Failures, &t.RetryMicros, &t.Error}
}

// Tasks returns all that have ever been taken, and the time.
func (c *Catalog) Tasks(ctx context.Context) (tasks []Task, nowMicros int64, err error) {
	err = c.read(ctx, func(tx *transaction) (err error) {
		if nowMicros, err = tx.sharedClock(ctx); err == nil {
			tasks, err = tx.tasks(ctx, "", "")
		}
		return err
	})
	return tasks, nowMicros, err
}

// Claim takes a task's lease, unless it returns a time to wait. The task is as it was before.
func (c *Catalog) Claim(ctx context.Context, id TaskID, terms Terms) (task Task, wait time.Duration, err error) {
	err = c.keepBooks(ctx, func(tx *transaction, now int64) error {
		task = Task{TaskID: id}
		err := tx.exec(ctx, "INSERT INTO lakeio_service_tasks (table_id, chore) VALUES ($1, $2) ON CONFLICT DO NOTHING", id.Table, id.Chore)
		if err != nil {
			return err
		}
		query := "SELECT " + taskColumns + " FROM lakeio_service_tasks" + isTask + c.dialect.rowLock
		if _, err := tx.one(ctx, query, []any{id.Table, id.Chore}, task.columns()...); err != nil {
			return err
		}
		if wait = task.Wait(terms, now); wait > 0 {
			return nil
		}
		return tx.exec(ctx, "UPDATE lakeio_service_tasks SET owner = $3, since_micros = $4, until_micros = $5"+isTask,
			id.Table, id.Chore, terms.Owner, now, now+terms.Lease.Microseconds())
	})
	return task, wait, err
}

// Renew extends the lease of an instance and those of its tasks. It returns the tasks that it no
// longer owns.
func (c *Catalog) Renew(ctx context.Context, owner, host string, lease time.Duration, held []TaskID) (lost []TaskID, err error) {
	err = c.keepBooks(ctx, func(tx *transaction, now int64) error {
		lost = nil
		until := now + lease.Microseconds()
		for _, id := range held {
			rows, err := tx.count(ctx, "UPDATE lakeio_service_tasks SET until_micros = $4"+isOwnTask, id.Table, id.Chore, owner, until)
			if err != nil {
				return err
			}
			if rows == 0 {
				lost = append(lost, id)
			}
		}
		return tx.exec(ctx, `INSERT INTO lakeio_service_instances (id, host, started_micros, seen_micros, until_micros)
			VALUES ($1, $2, $3, $3, $4) ON CONFLICT (id) DO UPDATE SET seen_micros = $3, until_micros = $4`,
			owner, storable(host), now, until)
	})
	return lost, err
}

// Finish frees a task's lease after a turn, and logs the turn if it has a summary or an error. After
// an error the task waits for pause. An instance that has lost the lease only logs.
func (c *Catalog) Finish(ctx context.Context, w Work, pause time.Duration) error {
	return c.keepBooks(ctx, func(tx *transaction, now int64) error {
		const free = "UPDATE lakeio_service_tasks SET owner = '', until_micros = 0, error = $4, "
		outcome, failed, at := "failures = 0, retry_micros = 0, done_micros = $5", 0, now
		if w.Error != "" {
			outcome, failed, at = "failures = failures + 1, retry_micros = $5", 1, now+pause.Microseconds()
		}
		err := tx.exec(ctx, free+outcome+isOwnTask, w.Table, w.Chore, w.Instance, storable(w.Error), at)
		if err != nil || w.Summary == "" && w.Error == "" {
			return err
		}
		return tx.exec(ctx, `INSERT INTO lakeio_service_work
			(failed, ended_micros, table_id, chore, instance, duration_micros, summary, error)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT DO NOTHING`,
			failed, now, w.Table, w.Chore, w.Instance, w.DurationMicros, storable(w.Summary), storable(w.Error))
	})
}

// Leave frees all the leases of an instance, and forgets it.
func (c *Catalog) Leave(ctx context.Context, owner string) error {
	return c.keepBooks(ctx, func(tx *transaction, _ int64) error {
		if err := tx.exec(ctx, "UPDATE lakeio_service_tasks SET owner = '', until_micros = 0 WHERE owner = $1", owner); err != nil {
			return err
		}
		return tx.exec(ctx, "DELETE FROM lakeio_service_instances WHERE id = $1", owner)
	})
}

// Trim deletes old turns, the tasks of dropped tables, and instances that have been gone for an hour.
func (c *Catalog) Trim(ctx context.Context) error {
	return c.keepBooks(ctx, func(tx *transaction, now int64) error {
		for failed := range 2 {
			err := tx.exec(ctx, `DELETE FROM lakeio_service_work WHERE failed = $1 AND ended_micros <=
				(SELECT ended_micros FROM lakeio_service_work WHERE failed = $1 ORDER BY ended_micros DESC LIMIT 1 OFFSET $2)`,
				failed, keptWork)
			if err != nil {
				return err
			}
		}
		err := tx.exec(ctx, `DELETE FROM lakeio_service_tasks
			WHERE table_id <> '' AND NOT EXISTS (SELECT 1 FROM lakeio_tables WHERE id = table_id)`)
		if err != nil {
			return err
		}
		return tx.exec(ctx, "DELETE FROM lakeio_service_instances WHERE until_micros < $1", now-time.Hour.Microseconds())
	})
}

// storable cuts a text short, and leaves only what both databases take.
func storable(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text[:min(len(text), keptTextBytes)], "\x00", ""), "")
}
