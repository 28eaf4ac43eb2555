package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	lakeio "lakeio/native"
	"lakeio/native/cmd/lakeio/internal/render"
)

// Scripts depend on these numbers.
const (
	exitOK = iota
	exitDamage
	exitInvalidInput
	exitNotFound
	exitAlreadyExists
	exitConflict
	exitCommitUnknown
	exitSnapshotExpired
	exitCorrupt
	exitStorage
	exitInternal

	exitInterrupted = 128 + int(syscall.SIGINT)
)

const exitCodeHelp = `Exit codes:
  0  success               4  already exists    8    corrupt data
  1  check found damage    5  conflict          9    storage or catalog failed
  2  bad usage or input    6  commit unknown    10   a bug in lakeio
  3  not found             7  snapshot expired  130  interrupted`

var exitCodes = map[lakeio.Class]int{
	lakeio.ErrInvalidInput:    exitInvalidInput,
	lakeio.ErrNotFound:        exitNotFound,
	lakeio.ErrAlreadyExists:   exitAlreadyExists,
	lakeio.ErrConflict:        exitConflict,
	lakeio.ErrCommitUnknown:   exitCommitUnknown,
	lakeio.ErrSnapshotExpired: exitSnapshotExpired,
	lakeio.ErrCorrupt:         exitCorrupt,
	lakeio.ErrStorage:         exitStorage,
	lakeio.ErrCancelled:       exitInterrupted,
	lakeio.ErrInternal:        exitInternal,
}

// errDamage, wrapped or not, ends the command with exitDamage.
var errDamage = errors.New("found damage")

// interruption is the cause of a context that a signal cancelled.
type interruption syscall.Signal

func (i interruption) Error() string { return syscall.Signal(i).String() }

// Unwrap gives the class ErrCancelled to the work that fails with its context's cause.
func (interruption) Unwrap() error { return context.Canceled }

func (i interruption) exitCode() int { return 128 + int(i) }

// invalid formats an error in what the user gave.
func invalid(format string, args ...any) error {
	return lakeio.Errorf(lakeio.ErrInvalidInput, format, args...)
}

// exit explains the command's error, and returns its exit code.
func (a *app) exit(ctx context.Context, command *cobra.Command, err error) int {
	switch {
	case err == nil:
		return exitOK
	case !a.started:
		a.warn("%v\nSee '%s --help'.", err, command.CommandPath())
		return exitInvalidInput
	case errors.Is(err, errDamage):
		a.warn("%v", err)
		return exitDamage
	case errors.Is(err, render.ErrClosedPipe):
		return exitOK
	case ctx.Err() != nil && lakeio.ClassOf(err) == lakeio.ErrCancelled:
		a.warn("interrupted")
		if signal, ok := errors.AsType[interruption](context.Cause(ctx)); ok {
			return signal.exitCode()
		}
		return exitInterrupted
	default:
		a.warn("%v", err)
		return exitCodes[lakeio.ClassOf(err)]
	}
}

// warn writes a message to stderr, without secrets or control characters.
func (a *app) warn(format string, args ...any) {
	lines := strings.Split(withoutSecrets(fmt.Sprintf(format, args...)), "\n")
	for i, line := range lines {
		lines[i] = render.Printable(line)
	}
	a.endProgress()
	fmt.Fprintf(a.stderr, "lakeio: %s\n", strings.Join(lines, "\n"))
}

var (
	passwordInURI = regexp.MustCompile(`(://[^\s:/@]*:)\S+@`)
	namedSecret   = regexp.MustCompile(`(?i)((?:password|secret-access-key|session-token)=)[^\s&"]+`)
)

// withoutSecrets is for messages that quote an argument which was put in the wrong place. The
// library's own errors hold no secrets.
func withoutSecrets(message string) string {
	message = passwordInURI.ReplaceAllString(message, "${1}***@")
	return namedSecret.ReplaceAllString(message, "${1}***")
}
