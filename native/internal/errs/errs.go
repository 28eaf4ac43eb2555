// Package errs defines the classes of error, one for each code of include/lakeio.h.
package errs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
)

// Class is a kind of failure. It is an error itself, so that errors.Is(err, errs.Corrupt) works.
type Class int

// The numbers are those of enum lakeio_code.
const (
	InvalidInput Class = iota + 1
	NotFound
	AlreadyExists
	Conflict
	CommitUnknown
	SnapshotExpired
	Corrupt
	Storage
	Cancelled
	Internal
)

var names = [...]string{
	InvalidInput:    "InvalidInput",
	NotFound:        "NotFound",
	AlreadyExists:   "AlreadyExists",
	Conflict:        "Conflict",
	CommitUnknown:   "CommitUnknown",
	SnapshotExpired: "SnapshotExpired",
	Corrupt:         "Corrupt",
	Storage:         "StorageError",
	Cancelled:       "Cancelled",
	Internal:        "Internal",
}

func (c Class) Error() string { return names[c] }

type classified struct {
	error
	class Class
}

func (e *classified) Unwrap() error { return e.error }

func (e *classified) Is(target error) bool { return target == error(e.class) }

// New formats an error of the given class, as fmt.Errorf does. The message should name the cause
// and, where there is one, the remedy. To add context and keep the class, wrap with fmt.Errorf.
func New(class Class, format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	if errors.Is(err, io.EOF) {
		// A broken connection must never pass for the end of a stream.
		err = errors.New(err.Error())
	}
	return &classified{error: err, class: class}
}

// ClassOf returns the outermost class of a non-nil error. An error that has none is Cancelled if
// a context ended it, and otherwise Internal.
func ClassOf(err error) Class {
	var found *classified
	switch {
	case errors.As(err, &found):
		return found.class
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return Cancelled
	default:
		return Internal
	}
}

// Recover turns a panic into an error in *err. A panic that reaches the top of a goroutine kills
// the host process, so every goroutine and every entry from C defers this.
//
// A panic whose value is a classified error keeps its class: that is how a failed allocation
// leaves the loops that have no error result.
func Recover(err *error) {
	switch value := recover().(type) {
	case nil:
	case *classified:
		*err = value
	default:
		*err = New(Internal, "this is a bug in lakeio; please report it: %v\n%s", value, debug.Stack())
	}
}
