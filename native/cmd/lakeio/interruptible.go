package main

import (
	"context"
	"os"
	"time"
)

// interruptible is output that a signal can get away from. A write to a pipe that nobody reads
// would otherwise keep the process alive for ever.
type interruptible struct {
	done      <-chan struct{}
	to        *os.File
	abandoned bool
}

// writeGrace is how long a write may still take once the command has been told to stop.
const writeGrace = time.Second

func (w *interruptible) Write(p []byte) (int, error) {
	if w.abandoned {
		return 0, context.Canceled
	}
	var n int
	result := make(chan error, 1)
	go func() {
		var err error
		n, err = w.to.Write(p)
		result <- err
	}()
	select {
	case err := <-result:
		return n, err
	case <-w.done:
	}
	select {
	case err := <-result:
		return n, err
	case <-time.After(writeGrace):
		w.abandoned = true
		return 0, context.Canceled
	}
}

// Sync makes what was written to a file durable.
func (w *interruptible) Sync() error { return w.to.Sync() }

// lingering returns a context for a last short step, which ends some seconds after ctx does.
func lingering(ctx context.Context) (context.Context, context.CancelFunc) {
	const grace = 5 * time.Second
	late, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return late, func() { stop(); cancel() }
}
