package catalog

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"time"

	"lakeio/native/internal/errs"
)

const (
	// detachedTimeout bounds each step that the caller cannot cancel: the SQL COMMIT, and all the
	// look-ups of its outcome together.
	detachedTimeout = 90 * time.Second
	rollbackTimeout = 5 * time.Second
	// lookupGrace is how long the look-ups go on once the caller has cancelled.
	lookupGrace = 10 * time.Second

	// maxCommits is how often a transaction is run whose COMMIT is lost with its connection.
	maxCommits = 5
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

// mode says how a transaction begins and ends.
type mode struct {
	begin string
	// commit is false for a transaction that only reads, and ends by rolling back.
	commit bool
	// restore, if any, undoes what begin did to the connection.
	restore string
}

// read runs body on one consistent state, and takes no lock. The body may be cut off at any row, and
// run again.
func (c *Catalog) read(ctx context.Context, body func(*transaction) error) error {
	return c.retry(ctx, func() error { return c.attempt(ctx, mode{begin: c.dialect.beginRead}, body) })
}

// readTable is read for a body that needs the table, without its document.
func (c *Catalog) readTable(ctx context.Context, id TableID, body func(*transaction, Table) error) error {
	return c.read(ctx, func(tx *transaction) error {
		table, err := tx.tableByID(ctx, id, "")
		if err != nil {
			return err
		}
		return body(tx, table)
	})
}

// readLocked is readTable under the table's lock, and so after every commit that is under way.
func (c *Catalog) readLocked(ctx context.Context, id TableID, body func(*transaction, Table) error) error {
	if !c.mayNotLock.Load() {
		err := c.locking(ctx, mode{begin: c.dialect.beginWrite}, onLocked(ctx, id, body))
		if !errors.Is(err, errReadOnly) {
			return err
		}
		c.mayNotLock.Store(true)
	}
	return c.readAfterCommits(ctx, id, body)
}

func onLocked(ctx context.Context, id TableID, body func(*transaction, Table) error) func(*transaction) error {
	return func(tx *transaction) error {
		table, err := tx.lockTable(ctx, id)
		if err != nil {
			return err
		}
		return body(tx, table)
	}
}

// write commits all that apply does or none of it; apply may run more than once. If the COMMIT
// gets no clear answer, landed says whether it took effect, and must first take a lock that apply
// took: that waits for a COMMIT that is still on its way.
func (c *Catalog) write(ctx context.Context, apply func(*transaction) error, landed lookup) error {
	return c.writeAs(ctx, c.durably(), apply, landed)
}

func (c *Catalog) durably() mode { return mode{begin: c.dialect.beginWrite, commit: true} }

// lazily does not wait for the disk. The next durable transaction makes this one durable too.
func (c *Catalog) lazily() mode {
	return mode{begin: c.dialect.beginLazy, commit: true, restore: c.dialect.endLazy}
}

func (c *Catalog) writeAs(ctx context.Context, m mode, apply func(*transaction) error, landed lookup) error {
	for sent := 1; ; sent++ {
		err := c.locking(ctx, m, apply)
		unanswered, ok := errors.AsType[*unansweredCommit](err)
		if !ok {
			return err
		}
		cause := unanswered.cause
		switch found, err := c.resolve(ctx, cause, landed); {
		case found || err != nil:
			return err
		case c.dialect.damaged(cause):
			return c.corrupt(cause)
		case !c.dialect.lost(cause) || sent == maxCommits:
			return errs.New(errs.Storage, "the catalog %s failed, and nothing was committed: %w", c.location, cause)
		}
	}
}

// writeTable is writeAs with both steps under one table's lock.
func (c *Catalog) writeTable(
	ctx context.Context, m mode, id TableID,
	apply func(*transaction, Table) error,
	landed func(context.Context, *transaction, Table) (bool, error),
) error {
	return c.writeAs(ctx, m, onLocked(ctx, id, apply), func(ctx context.Context, tx *transaction) (bool, error) {
		table, err := tx.lockTable(ctx, id)
		if err != nil {
			return false, err
		}
		return landed(ctx, tx, table)
	})
}

// lookup reports whether a transaction took effect. Its context outlives the caller's.
type lookup func(context.Context, *transaction) (bool, error)

// resolve learns whether a COMMIT that failed took effect, or gives errs.CommitUnknown.
func (c *Catalog) resolve(caller context.Context, cause error, landed lookup) (found bool, err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(caller), detachedTimeout)
	defer cancel()
	defer context.AfterFunc(caller, func() { time.AfterFunc(lookupGrace, cancel) })()
	for _, pause := range lookupPauses {
		time.Sleep(c.scaled(pause))
		err = c.locking(ctx, c.durably(), func(tx *transaction) (err error) {
			found, err = landed(ctx, tx)
			return err
		})
		if err == nil {
			return found, nil
		}
		if ctx.Err() != nil {
			break
		}
	}
	return false, errs.New(errs.CommitUnknown,
		"the catalog %s %w; it may have landed: keep its files, and when the catalog is back commit the same "+
			"staged writes again, or look at the table's history before writing the rows anew",
		c.location, &doubt{cause, err})
}

// doubt does not wrap its causes, whose classes would claim that nothing was committed.
type doubt struct{ commit, lookup error }

func (d *doubt) Error() string {
	return fmt.Sprintf("did not confirm a transaction (%s), and looking it up failed too (%s)", d.commit, d.lookup)
}

// preliminary is for a transaction that only prepares a commit. Whatever became of it, the table is
// as it was, and the caller must not be told that its rows may have landed.
func (c *Catalog) preliminary(err error) error {
	if cause, unknown := errors.AsType[*doubt](err); unknown {
		return errs.New(errs.Storage, "the catalog %s %w; nothing was committed", c.location, cause)
	}
	return err
}

// locking runs body in a transaction that may take locks.
func (c *Catalog) locking(ctx context.Context, m mode, body func(*transaction) error) error {
	if c.dialect.readOnly {
		return c.refused(errNoWriteAccess)
	}
	leave, err := c.awaitTurn(ctx)
	if err != nil {
		return err
	}
	defer leave()
	return c.retry(ctx, func() error { return c.attempt(ctx, m, body) })
}

// attempt runs one transaction.
func (c *Catalog) attempt(ctx context.Context, m mode, body func(*transaction) error) error {
	conn, err := c.db.Conn(ctx)
	if err != nil {
		return c.classify(ctx, err)
	}
	tx := &transaction{Catalog: c, conn: conn}
	mayBeOpen := true
	defer func() { tx.release(ctx, mayBeOpen, m.restore) }()

	if err := tx.exec(ctx, m.begin); err != nil {
		mayBeOpen = !c.dialect.busy(err)
		return err
	}
	c.answered.Store(true)
	if err := tx.unlessChanged(body(tx)); err != nil || !m.commit {
		return err
	}
	if err := ctx.Err(); err != nil {
		return c.classify(ctx, err)
	}
	err = c.options.AroundCommit(func() error {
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

// release returns the connection to the pool, or closes it if it could still hold a lock or be lazy.
func (tx *transaction) release(ctx context.Context, mayBeOpen bool, restore string) {
	detached, cancel := context.WithTimeout(context.WithoutCancel(ctx), rollbackTimeout)
	defer cancel()
	var err error
	if mayBeOpen {
		_, err = tx.conn.ExecContext(detached, "ROLLBACK")
	}
	if err == nil && restore != "" {
		_, err = tx.conn.ExecContext(detached, restore)
	}
	if err != nil {
		_ = tx.conn.Raw(func(any) error { return driver.ErrBadConn })
	}
	_ = tx.conn.Close() // It fails only if the connection is closed already.
}
