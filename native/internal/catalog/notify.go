package catalog

// A notification only says that it is worth looking at the tables, and any may be lost. It is sent
// after the commit: inside it, PostgreSQL would queue the commits of all tables on one lock, and hold
// that while it waits for the disk.

import (
	"context"
	"database/sql/driver"
	"errors"
	"time"

	"github.com/jackc/pgx/v5/stdlib"
)

const (
	// NotifyGap is the least time between two notifications of one Catalog.
	NotifyGap = 250 * time.Millisecond

	// The payload is the catalog's id, since a database may hold several.
	notifyChannel = "lakeio_commit"
	notifyTimeout = time.Second
	// A listener that hears nothing for this long checks its connection.
	listenSilence = 15 * time.Second
)

// CanNotify reports whether Listen is possible.
func (c *Catalog) CanNotify() bool { return c.dialect == &postgresDialect }

// notify follows a commit, whose outcome it cannot change.
func (c *Catalog) notify(ctx context.Context) {
	if !c.CanNotify() {
		return
	}
	now, last := time.Now(), c.notified.Load()
	if last != nil && now.Sub(*last) < NotifyGap && !c.options.Hurry || !c.notified.CompareAndSwap(last, &now) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, notifyTimeout)
	defer cancel()
	_, _ = c.db.ExecContext(ctx, "SELECT pg_notify($1, $2)", notifyChannel, c.id) // listeners also poll
}

// Listen holds a connection until it fails or ctx ends. It calls wake once it is listening, and then
// within NotifyGap before or soon after each commit.
func (c *Catalog) Listen(ctx context.Context, wake func()) error {
	pooled, err := c.db.Conn(ctx)
	if err != nil {
		return c.classify(ctx, err)
	}
	defer pooled.Close()
	_ = pooled.Raw(func(raw any) error {
		err = c.listen(ctx, raw.(*stdlib.Conn), wake)
		return driver.ErrBadConn // it must not go back to the pool, where it would pile up notifications
	})
	return c.classify(ctx, err)
}

func (c *Catalog) listen(ctx context.Context, raw *stdlib.Conn, wake func()) error {
	conn := raw.Conn()
	subscribe := func() error {
		ctx, cancel := context.WithTimeout(ctx, listenSilence)
		defer cancel()
		_, err := conn.Exec(ctx, "LISTEN "+notifyChannel)
		return err
	}
	if err := subscribe(); err != nil {
		return err
	}
	wake()
	for {
		waiting, cancel := context.WithTimeout(ctx, listenSilence)
		notification, err := conn.WaitForNotification(waiting)
		cancel()
		if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
			err = subscribe() // repeating it does nothing but prove the connection
		} else if err == nil && notification.Payload == c.id {
			wake()
		}
		if err != nil {
			return err
		}
	}
}
