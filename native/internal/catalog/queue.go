package catalog

import (
	"context"
	"errors"

	"golang.org/x/sys/unix"
)

// awaitTurn waits until a transaction may take locks, and returns what ends its turn.
//
// SQLite cannot wait for its lock, only try again, and a dozen processes that poll take the CPU
// from the one that has it. So they first sleep on a lock of a file beside the database. That is
// only for speed: SQLite's own lock still decides, and a queue that cannot be used is done without.
func (c *Catalog) awaitTurn(ctx context.Context) (func(), error) {
	select {
	case c.writers <- struct{}{}:
	case <-ctx.Done():
		return nil, c.classify(ctx, ctx.Err())
	}
	freeSlot := func() { <-c.writers }
	queue := c.openQueue()
	if queue < 0 {
		return freeSlot, nil
	}
	leave := func() {
		// Closing would not unlock it while a forked child has the descriptor.
		_ = unix.Flock(queue, unix.LOCK_UN)
		_ = unix.Close(queue)
		freeSlot()
	}
	if !errors.Is(unix.Flock(queue, unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
		return leave, nil
	}

	// The wait cannot be interrupted. One that is abandoned keeps the slot, so there is at most one.
	entered := make(chan struct{})
	go func() {
		for errors.Is(unix.Flock(queue, unix.LOCK_EX), unix.EINTR) {
			continue
		}
		select {
		case entered <- struct{}{}:
		case <-ctx.Done():
			leave()
		}
	}()
	select {
	case <-entered:
		return leave, nil
	case <-ctx.Done():
		return nil, c.classify(ctx, ctx.Err())
	}
}

// openQueue returns a descriptor of the queue's file, or -1.
func (c *Catalog) openQueue() int {
	if c.dialect.queueSuffix == "" || c.closed.Load() {
		return -1
	}
	queue, err := unix.Open(c.location+c.dialect.queueSuffix, unix.O_RDONLY|unix.O_CREAT|unix.O_CLOEXEC, 0o666)
	if err != nil {
		return -1
	}
	return queue
}
