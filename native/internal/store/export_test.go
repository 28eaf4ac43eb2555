package store

import (
	"context"
	"net"
	"slices"
	"time"
)

const FirstPartSize = firstPartSize

// Hurry shortens the waits of an S3 store that has made no request yet.
func Hurry(s Store, stall time.Duration) {
	limits := &s.(*s3Store).limits
	limits.stall, limits.backoff = stall, time.Millisecond
}

// Resolved returns where an S3 store would send its requests.
func Resolved(s Store) (endpoint, region string, pathStyle bool) {
	settings := s.(*s3Store).settings
	return settings.endpoint, settings.region, settings.pathStyle
}

// HurryHDFS shortens the waits of an HDFS store that has made no request yet.
func HurryHDFS(s Store, stall, patience time.Duration) {
	h := s.(*hdfsStore)
	h.limits.stall, h.limits.backoff, h.patience = stall, time.Millisecond, patience
	if patience == 0 {
		h.limits.cleanUp = 100 * time.Millisecond
	}
}

// Tap wraps each connection of an HDFS store that has made no request yet.
func Tap(s Store, wrap func(conn net.Conn, toNameNode bool) net.Conn) {
	h := s.(*hdfsStore)
	dial := h.dialer
	h.dialer = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return wrap(conn, slices.Contains(h.cluster.NameNodes, address)), nil
	}
}

// HangUp closes the idle connections of an HDFS store, as time would.
func HangUp(s Store) { s.(*hdfsStore).closeIdle(everyLink) }
