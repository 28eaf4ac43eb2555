package catalog

import (
	"context"
	"database/sql/driver"
	"errors"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
	sqlite3 "modernc.org/sqlite/lib"

	"lakeio/native/internal/errs"
)

// errReadOnly is in the chain of the error for something that the connection may not do.
var errReadOnly = errors.New("nothing was changed")

func (c *Catalog) refused(cause error) error {
	return errs.New(errs.Storage, "the catalog %s is read-only or closed to this user (%w), and %w; "+
		`connect as a user with the rights that docs/recovery.md lists under "Access"`, c.location, cause, errReadOnly)
}

// readAfterCommits stands in for the table's lock, which only a user who may write can take. It
// watches the commit that is under way end, and then reads.
func (c *Catalog) readAfterCommits(ctx context.Context, id TableID, body func(*transaction, Table) error) error {
	if c.dialect.rowLock == "" {
		leave, err := c.awaitTurn(ctx)
		if err != nil {
			return err
		}
		leave()
	} else if err := c.read(ctx, func(tx *transaction) error { return tx.awaitLockHolder(ctx, id) }); err != nil {
		return err
	}
	return c.readTable(ctx, id, body)
}

// awaitLockHolder relies on PostgreSQL: a row's xmax is the last transaction to lock it, and any
// role can see in pg_locks whether that has ended.
func (tx *transaction) awaitLockHolder(ctx context.Context, id TableID) error {
	const running = "SELECT 1 FROM pg_locks WHERE locktype = 'transactionid' AND granted AND CAST(transactionid AS TEXT) = $1"
	var holder string
	waiting, err := tx.one(ctx, "SELECT CAST(xmax AS TEXT) FROM lakeio_tables WHERE id = $1", []any{id}, &holder)
	for waiting && err == nil {
		if waiting, err = tx.one(ctx, running, []any{holder}, new(int)); waiting && err == nil {
			err = tx.sleepAbout(ctx, 10*time.Millisecond)
		}
	}
	return err
}

// isReadOnly reports a SQLite file that this process can read, but neither change nor give a log.
func isReadOnly(path string) bool {
	may := func(path string, mode uint32) bool {
		return unix.Faccessat(unix.AT_FDCWD, path, mode, unix.AT_EACCESS) == nil
	}
	return may(path, unix.R_OK) && (!may(path, unix.W_OK) || !may(filepath.Dir(path), unix.W_OK) && !may(path+"-wal", unix.W_OK))
}

var (
	errNoWriteAccess = errors.New("no write access to the file or its folder")
	errFileChanged   = errors.New("it changed during the read")
)

// readOnlySQLiteDialect retries, for a while, what a writer that comes or goes causes.
var readOnlySQLiteDialect = func() dialect {
	d := sqliteDialect
	d.readOnly, d.setUp, d.patience = true, "", 5*time.Second
	unsettled := sqliteCodeIn(sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)
	d.busy = func(err error) bool {
		return sqliteDialect.busy(err) || unsettled(err) || errors.Is(err, errFileChanged)
	}
	return d
}()

// readOnlyConnector opens a file in WAL mode without creating its log. While a writer has it open
// the log is there, and SQLite shares it. Otherwise the file is whole, and is read with no lock: a
// writer that comes meanwhile changes it only at a checkpoint, after which the read starts again.
// Each transaction gets a new connection, and so the choice is made anew.
type readOnlyConnector struct {
	driver.Connector // shares the log
	unlocked         driver.Connector
	path             string
}

func connectReadOnly(path string) (driver.Connector, error) {
	sharing, err := sqliteConnector(path, "mode=ro")
	if err != nil {
		return nil, err
	}
	unlocked, err := sqliteConnector(path, "mode=ro&immutable=1")
	return readOnlyConnector{sharing, unlocked, path}, err
}

type readOnlyConn struct {
	*preparingConn
	path   string
	before os.FileInfo // nil if SQLite's own locks guard the read
}

func (r readOnlyConnector) Connect(ctx context.Context) (driver.Conn, error) {
	before, err := os.Stat(r.path)
	if err != nil {
		return nil, err
	}
	connector := r.unlocked
	if _, err := os.Stat(r.path + "-wal"); err == nil {
		connector, before = r.Connector, nil
	}
	conn, err := connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &readOnlyConn{conn.(*preparingConn), r.path, before}, nil
}

func (*readOnlyConn) IsValid() bool { return false }

// unlessChanged returns the result of a transaction's body, unless that may have read a torn file.
func (tx *transaction) unlessChanged(result error) error {
	if !tx.dialect.readOnly {
		return result
	}
	_ = tx.conn.Raw(func(raw any) error { // it fails only on a connection whose failure is the result
		if conn, ok := raw.(*readOnlyConn); ok && conn.before != nil {
			now, err := os.Stat(conn.path)
			if err != nil || !now.ModTime().Equal(conn.before.ModTime()) || now.Size() != conn.before.Size() {
				result = errs.New(errs.Storage, "the catalog %s failed: %w; try again", tx.location, errFileChanged)
			}
		}
		return nil
	})
	return result
}
