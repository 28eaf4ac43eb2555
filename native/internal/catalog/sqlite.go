package catalog

import (
	"context"
	"database/sql/driver"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"modernc.org/sqlite"

	"lakeio/native/internal/errs"
)

// errNoSafeLocks is set at start-up if SQLite could not be made to use OFD locks.
var errNoSafeLocks error

func connectSQLite(path string) (_ driver.Connector, location string, err error) {
	if path == "" || strings.ContainsRune(path, 0) {
		return nil, "", errs.New(errs.InvalidInput, "the catalog's path %q is empty or holds a NUL", path)
	}
	if errNoSafeLocks != nil {
		return nil, "", errNoSafeLocks
	}
	if path, err = filepath.Abs(path); err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o777)
	}
	if err != nil {
		return nil, "", errs.New(errs.Storage, "making the catalog's folder: %w", err)
	}
	connector, err := sqliteConnector(path, "_pragma=synchronous(FULL)")
	return connector, path, err
}

func sqliteConnector(path, parameters string) (driver.Connector, error) {
	name := url.URL{Scheme: "file", Path: path, RawQuery: parameters}
	connector, err := sqlite.NewConnector(name.String())
	if err != nil {
		return nil, errs.New(errs.InvalidInput, "the catalog's path %q: %w", path, err)
	}
	return preparingConnector{connector}, nil
}

// preparingConnector makes connections that prepare each statement once, as pgx's do by
// themselves. Parsing would otherwise take most of a commit's CPU time. They heed cancellation
// between statements only: the driver would start a goroutine to watch each.
type preparingConnector struct{ driver.Connector }

type sqliteConn interface {
	driver.Conn
	driver.ConnPrepareContext
	driver.SessionResetter
	driver.Validator
}

type sqliteStatement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

type preparingConn struct {
	sqliteConn
	// statements is bounded, because values are never part of a statement's text.
	statements map[string]sqliteStatement
}

func (p preparingConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := p.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &preparingConn{sqliteConn: conn.(sqliteConn), statements: map[string]sqliteStatement{}}, nil
}

func (c *preparingConn) prepared(ctx context.Context, query string) (sqliteStatement, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if c.statements[query] == nil {
		statement, err := c.PrepareContext(ctx, query)
		if err != nil {
			return nil, err
		}
		c.statements[query] = statement.(sqliteStatement)
	}
	return c.statements[query], nil
}

func (c *preparingConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	statement, err := c.prepared(ctx, query)
	if err != nil {
		return nil, err
	}
	return statement.ExecContext(context.Background(), args)
}

func (c *preparingConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	statement, err := c.prepared(ctx, query)
	if err != nil {
		return nil, err
	}
	return statement.QueryContext(context.Background(), args)
}

func (c *preparingConn) Close() error {
	var err error
	for _, statement := range c.statements {
		err = errors.Join(err, statement.Close())
	}
	return errors.Join(err, c.sqliteConn.Close())
}
