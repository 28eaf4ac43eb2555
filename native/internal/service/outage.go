package service

import (
	"context"
	"log/slog"
	"time"
)

// outage logs the failures of something that is tried again and again: at first, once a minute, and
// when they end.
type outage struct {
	logger        *slog.Logger
	what          string
	since, logged time.Time
}

func (o *outage) note(ctx context.Context, err error) {
	switch {
	case ctx.Err() != nil:
	case err != nil:
		if o.since.IsZero() {
			o.since = time.Now()
		}
		if time.Since(o.logged) > time.Minute {
			o.logged = time.Now()
			o.logger.WarnContext(ctx, "interrupted, and trying again", "what", o.what, "error", err)
		}
	case !o.since.IsZero():
		o.logger.InfoContext(ctx, "resumed", "what", o.what, "seconds", time.Since(o.since).Seconds())
		o.since, o.logged = time.Time{}, time.Time{}
	}
}
