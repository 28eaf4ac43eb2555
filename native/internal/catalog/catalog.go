// Package catalog keeps a lake's metadata in SQLite or PostgreSQL, and owns the commit protocol.
// It knows no Parquet, no store and no merge rules: definitions, partitions, keys and statistics
// are opaque to it. docs/catalog.md specifies what it stores.
package catalog

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"lakeio/native/internal/errs"
)

// Options say how to open a catalog, and hold what tests replace. The zero value is right for production.
type Options struct {
	// MustExist gives errs.NotFound where a new catalog would have been created.
	MustExist bool
	// AsFound neither creates, migrates nor looks at the catalog. It is for Dump, Load and SetRetired.
	AsFound bool

	// Clock defaults to time.Now. It may stand still or go backwards.
	Clock func() time.Time

	// AroundCommit runs in place of the SQL COMMIT of every transaction that takes a lock, and
	// may call commit once. An error from it leaves the outcome unknown. The look-up that follows
	// passes through it too, so a hook that keeps failing produces errs.CommitUnknown.
	AroundCommit func(commit func() error) error

	// WrapConnector may stand between the catalog and its database's driver.
	WrapConnector func(driver.Connector) driver.Connector

	// Hurry gives up on a failing database in a thousandth of the time, and leaves no gap between
	// notifications, so that the calls of an operation do not depend on the time.
	Hurry bool
}

// Catalog is an open catalog. Any number of goroutines and processes may use one at once.
type Catalog struct {
	db      *sql.DB
	dialect *dialect
	options Options
	id      string

	// location names the catalog in errors, and holds no secret.
	location string
	// writers has a slot for each transaction of this Catalog that may hold or await a lock.
	writers chan struct{}
	closed  atomic.Bool
	// notified is when the last notification was sent.
	notified atomic.Pointer[time.Time]
	// answered is set once a transaction has begun.
	answered atomic.Bool
	// mayNotLock is set once a read has been refused a table's lock.
	mayNotLock atomic.Bool
}

// Open opens the catalog at sqlite:///absolute/path or postgresql://..., and creates or migrates
// it if needed. All that follows "sqlite://" is the path: nothing in it is an escape or a query.
func Open(ctx context.Context, uri string, options Options) (*Catalog, error) {
	if path, ok := strings.CutPrefix(uri, "sqlite://"); ok && strings.HasPrefix(path, "/") {
		return OpenFile(ctx, path, options)
	}
	if !strings.HasPrefix(uri, "postgresql://") && !strings.HasPrefix(uri, "postgres://") {
		// The text is not repeated, since it may hold a password.
		return nil, errs.New(errs.InvalidInput,
			"the catalog must be sqlite:///absolute/path or postgresql://user@host:port/database")
	}
	connector, location, err := connectPostgres(uri)
	if err != nil {
		return nil, err
	}
	return start(ctx, connector, &postgresDialect, location, options)
}

// OpenFile is Open for the SQLite file at a plain path. It creates missing folders.
func OpenFile(ctx context.Context, path string, options Options) (*Catalog, error) {
	if _, err := os.Stat(path); options.MustExist && os.IsNotExist(err) {
		return nil, errNoCatalog(path)
	}
	connector, location, err := connectSQLite(path)
	if err != nil {
		return nil, err
	}
	if isReadOnly(location) {
		if connector, err = connectReadOnly(location); err != nil {
			return nil, err
		}
		return start(ctx, connector, &readOnlySQLiteDialect, location, options)
	}
	return start(ctx, connector, &sqliteDialect, location, options)
}

func errNoCatalog(location string) error {
	return errs.New(errs.NotFound, "there is no catalog at %s; check the location, or restore a backup there with `lakeio catalog restore`", location)
}

func start(ctx context.Context, connector driver.Connector, d *dialect, location string, options Options) (*Catalog, error) {
	if options.Clock == nil {
		options.Clock = time.Now
	}
	if options.AroundCommit == nil {
		options.AroundCommit = func(commit func() error) error { return commit() }
	}
	if options.WrapConnector != nil {
		connector = options.WrapConnector(connector)
	}
	db := sql.OpenDB(connector)
	db.SetConnMaxIdleTime(d.idleTime)
	// Writers that wait for a lock must leave connections for readers.
	const readers = 4
	db.SetMaxOpenConns(d.writers + readers)
	db.SetMaxIdleConns(d.writers + readers)
	c := &Catalog{
		db:       db,
		dialect:  d,
		options:  options,
		location: location,
		writers:  make(chan struct{}, d.writers),
	}
	if options.AsFound {
		return c, nil
	}
	if err := c.migrate(ctx, migrations[:]); err != nil {
		_ = db.Close() // The first error is the one that explains.
		return nil, err
	}
	return c, nil
}

// ID returns the random UUID that the catalog was given when it was created.
func (c *Catalog) ID() string { return c.id }

// Close closes the connections. Transactions under way finish; later calls fail.
func (c *Catalog) Close() error {
	c.closed.Store(true)
	if err := c.db.Close(); err != nil {
		return errs.New(errs.Storage, "closing the catalog %s: %w", c.location, err)
	}
	return nil
}

func (c *Catalog) nowMicros() int64 { return c.options.Clock().UnixMicro() }

// classify gives a class to an error of the database or its driver.
func (c *Catalog) classify(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return errs.New(errs.Cancelled, "waiting for the catalog %s: %w", c.location, ctx.Err())
	case c.closed.Load():
		return errs.New(errs.InvalidInput, "the catalog %s is closed", c.location)
	case c.dialect.damaged(err):
		return c.corrupt(err)
	case c.dialect.denied(err):
		return c.refused(err)
	case c.dialect.lost(err):
		return errs.New(errs.Storage, "the catalog %s cannot be reached: %w; check the server and the network", c.location, &outage{err})
	default:
		return errs.New(errs.Storage, "the catalog %s failed: %w", c.location, err)
	}
}

func (c *Catalog) corrupt(cause error) error {
	return errs.New(errs.Corrupt,
		"%s is damaged or is not a lakeio catalog (%w); check the location, or restore a backup with `lakeio catalog restore`",
		c.location, cause)
}

func (c *Catalog) corruptf(format string, args ...any) error {
	return c.corrupt(fmt.Errorf(format, args...))
}
