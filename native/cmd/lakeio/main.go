// Command lakeio manages, reads and serves the tables of a lake. docs/cli.md is its manual.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func main() {
	ctx := untilSignal()
	a := &app{
		stdin:       os.Stdin,
		stdout:      &interruptible{done: ctx.Done(), to: os.Stdout},
		stderr:      os.Stderr,
		environment: os.Environ(),
		stdoutWidth: terminalWidth(os.Stdout),
		stderrWidth: terminalWidth(os.Stderr),
	}
	if info, err := os.Stdout.Stat(); err == nil {
		a.stdoutIsFile = info.Mode().IsRegular()
	}
	os.Exit(a.run(ctx, os.Args[1:]))
}

// untilSignal returns a context that a request to stop cancels, so that the command can take back
// what it has begun. A second request ends the process at once.
func untilSignal() context.Context {
	// A write to a closed pipe then fails, where it would have killed the process.
	signal.Ignore(syscall.SIGPIPE)

	requests := make(chan os.Signal, 2)
	signal.Notify(requests, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(requests, syscall.SIGHUP)
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	go func() {
		first := interruption((<-requests).(syscall.Signal))
		cancel(first)
		awaitSecond(requests)
		os.Exit(first.exitCode())
	}()
	return ctx
}

// One request may come as several signals, which are at most this far apart: timeout(1) sends one to
// the command and then one to its process group.
const echoTime = 500 * time.Millisecond

// awaitSecond returns at the first signal that is no echo of the one that has just come.
func awaitSecond(requests <-chan os.Signal) {
	for first := time.Now(); time.Since(first) < echoTime; {
		<-requests
	}
}

// terminalWidth returns the columns of a terminal, and 0 for anything else.
func terminalWidth(file *os.File) int {
	size, err := unix.IoctlGetWinsize(int(file.Fd()), unix.TIOCGWINSZ)
	switch {
	case err != nil:
		return 0
	case size.Col == 0:
		return 80
	default:
		return int(size.Col)
	}
}
