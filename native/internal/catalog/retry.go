package catalog

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"
)

// outage is a broken connection, or a server that is down. Before its COMMIT, a transaction that
// meets one has had no effect.
type outage struct{ cause error }

func (o *outage) Error() string { return o.cause.Error() }

// passes reports whether starting again may cure an error. A server that has never answered is more
// likely misspelt than restarting.
func (c *Catalog) passes(err error) bool {
	_, down := errors.AsType[*outage](err)
	return c.dialect.busy(err) || down && c.answered.Load()
}

// retry repeats try while the database is busy or away. SQLite's own busy handler is not used: it
// backs off to 100 ms, which starves the writer that has waited longest, and some locks bypass it.
func (c *Catalog) retry(ctx context.Context, try func() error) error {
	const firstPause = 4 * time.Millisecond
	var failingSince time.Time
	for pause := firstPause; ; pause = min(2*pause, c.dialect.pause) {
		err := try()
		switch {
		case err == nil || !c.passes(err):
			return err
		case failingSince.IsZero():
			failingSince = time.Now()
		case c.dialect.patience > 0 && time.Since(failingSince) > c.scaled(c.dialect.patience):
			return err
		}
		if err := c.sleepAbout(ctx, pause); err != nil {
			return err
		}
	}
}

// sleepAbout varies the pause, so that those who wait for one thing do not wake together.
func (c *Catalog) sleepAbout(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(rand.N(2 * pause)):
		return nil
	case <-ctx.Done():
		return c.classify(ctx, ctx.Err())
	}
}

func (c *Catalog) scaled(wait time.Duration) time.Duration {
	if c.options.Hurry {
		return wait / 1000
	}
	return wait
}
