package catalog

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"lakeio/native/internal/errs"
)

const (
	// detachedTimeout bounds each step that the caller cannot cancel: the SQL COMMIT, and all the
	// look-ups of its outcome together.
	detachedTimeout = 90 * time.Second
	rollbackTimeout = 5 * time.Second
)

// lookupPauses come before the attempts to learn the outcome of a COMMIT.
var lookupPauses = [...]time.Duration{0, 50 * time.Millisecond, 250 * time.Millisecond, time.Second}

// transaction is a connection between BEGIN and its end. Its methods return classified errors.
// It is not a sql.Tx, which cancellation may roll back while it commits.
type transaction struct {
	*Catalog
	conn *sql.Conn
}

// unansweredCommit is the failure of a SQL COMMIT, which may have taken effect all the same.
type unansweredCommit struct{ cause error }

func (u *unansweredCommit) Error() string { return u.cause.Error() }

// read runs body on one consistent state, and takes no lock. The body may run more than once.
func (c *Catalog) read(ctx context.Context, body func(*transaction) error) error {
	return c.retry(ctx, func() error { return c.attempt(ctx, c.dialect.beginRead, body, nil) })
}

// write commits all that apply does or none of it; apply may run more than once. If the COMMIT
// gets no clear answer, landed says whether it took effect, and must first take a lock that apply
// took: that waits for a COMMIT that is still on its way.
func (c *Catalog) write(ctx context.Context, apply func(*transaction) error, landed lookup) error {
	err := c.locking(ctx, apply)
	if unanswered, ok := errors.AsType[*unansweredCommit](err); ok {
		return c.resolve(ctx, unanswered.cause, landed)
	}
	return err
}

// lookup reports whether a transaction took effect. Its context outlives the caller's.
type lookup func(context.Context, *transaction) (bool, error)

func (c *Catalog) resolve(ctx context.Context, cause error, landed lookup) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), detachedTimeout)
	defer cancel()
	var err error
	for _, pause := range lookupPauses {
		time.Sleep(pause)
		var found bool
		err = c.locking(ctx, func(tx *transaction) (err error) {
			found, err = landed(ctx, tx)
			return err
		})
		switch {
		case err != nil:
		case found:
			return nil
		case c.dialect.damaged(cause):
			return c.corrupt(cause)
		default:
			return errs.New(errs.Storage, "the catalog %s failed, and nothing was committed: %w", c.location, cause)
		}
	}
	// The causes are only quoted: their classes would claim that nothing was committed.
	return errs.New(errs.CommitUnknown,
		"the catalog %s did not confirm a commit (%s), and looking it up failed too (%s); "+
			"it may have landed: keep its files, and repeat it when the catalog is back",
		c.location, cause.Error(), err.Error())
}

// locking runs body in a transaction that may take locks, and commits it.
func (c *Catalog) locking(ctx context.Context, body func(*transaction) error) error {
	select {
	case c.writers <- struct{}{}:
		defer func() { <-c.writers }()
	case <-ctx.Done():
		return c.classify(ctx, ctx.Err())
	}
	return c.retry(ctx, func() error { return c.attempt(ctx, c.dialect.beginWrite, body, c.options.AroundCommit) })
}

// retry repeats try while the database is busy. SQLite's own busy handler is not used: it backs
// off to 100 ms, which starves the writer that has waited longest, and some locks bypass it.
func (c *Catalog) retry(ctx context.Context, try func() error) error {
	began := time.Now()
	for {
		err := try()
		exhausted := c.dialect.patience > 0 && time.Since(began) > c.dialect.patience
		if err == nil || !c.dialect.busy(err) || exhausted {
			return err
		}
		select {
		case <-time.After(rand.N(2 * c.dialect.pause)):
		case <-ctx.Done():
			return c.classify(ctx, ctx.Err())
		}
	}
}

// attempt runs one transaction. Without aroundCommit it ends by rolling back.
func (c *Catalog) attempt(
	ctx context.Context, begin string, body func(*transaction) error, aroundCommit func(func() error) error,
) error {
	conn, err := c.db.Conn(ctx)
	if err != nil {
		return c.classify(ctx, err)
	}
	tx := &transaction{Catalog: c, conn: conn}
	mayBeOpen := true
	defer func() { tx.release(ctx, mayBeOpen) }()

	if err := tx.exec(ctx, begin); err != nil {
		mayBeOpen = !c.dialect.busy(err)
		return err
	}
	if err := body(tx); err != nil || aroundCommit == nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return c.classify(ctx, err)
	}
	err = aroundCommit(func() error {
		detached, cancel := context.WithTimeout(context.WithoutCancel(ctx), detachedTimeout)
		defer cancel()
		_, err := conn.ExecContext(detached, "COMMIT")
		mayBeOpen = err != nil
		return err
	})
	if err != nil {
		return &unansweredCommit{cause: err}
	}
	return nil
}

// release returns the connection to the pool, or closes it if it could still hold a lock.
func (tx *transaction) release(ctx context.Context, mayBeOpen bool) {
	if mayBeOpen {
		detached, cancel := context.WithTimeout(context.WithoutCancel(ctx), rollbackTimeout)
		defer cancel()
		if _, err := tx.conn.ExecContext(detached, "ROLLBACK"); err != nil {
			_ = tx.conn.Raw(func(any) error { return driver.ErrBadConn })
		}
	}
	_ = tx.conn.Close() // It fails only if the connection is closed already.
}

func (tx *transaction) exec(ctx context.Context, query string, args ...any) error {
	_, err := tx.conn.ExecContext(ctx, query, args...)
	return tx.classify(ctx, err)
}

// each scans every row of a query into columns, and calls visit after each.
func (tx *transaction) each(ctx context.Context, query string, args, columns []any, visit func()) error {
	rows, err := tx.conn.QueryContext(ctx, query, args...)
	if err != nil {
		return tx.classify(ctx, err)
	}
	defer func() { _ = rows.Close() }() // Err reports what matters.
	for rows.Next() {
		if err := rows.Scan(columns...); err != nil {
			if ctx.Err() != nil {
				return tx.classify(ctx, err)
			}
			return tx.corrupt(err)
		}
		visit()
	}
	return tx.classify(ctx, rows.Err())
}

// one scans the row of a query that has at most one.
func (tx *transaction) one(ctx context.Context, query string, args []any, columns ...any) (found bool, err error) {
	err = tx.each(ctx, query, args, columns, func() { found = true })
	return found, err
}

// placeholders returns "($first, ...)" with count members.
func placeholders(first, count int) string {
	members := make([]string, count)
	for i := range members {
		members[i] = "$" + strconv.Itoa(first+i)
	}
	return "(" + strings.Join(members, ", ") + ")"
}

// withList completes a query that ends in IN, and its arguments, with a list of values.
func withList[T ~string](query string, args []any, values []T) (string, []any) {
	query += " " + placeholders(len(args)+1, len(values))
	for _, value := range values {
		args = append(args, string(value))
	}
	return query, args
}
