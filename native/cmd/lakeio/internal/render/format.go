// Package render prints Arrow records as an aligned table, CSV or JSON. docs/cli.md says how each
// type is spelled.
package render

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"syscall"

	"lakeio/native/internal/errs"
)

// Format is a way to print rows. A pointer to one is the value of a flag.
type Format int

// The formats.
const (
	Table Format = iota
	CSV
	JSON      // one array of objects
	JSONLines // an object on each line
)

var formatNames = []string{Table: "table", CSV: "csv", JSON: "json", JSONLines: "jsonl"}

func (f *Format) String() string { return formatNames[*f] }

// Type names the flag's value in the help.
func (*Format) Type() string { return "format" }

// Set parses the name of a format.
func (f *Format) Set(name string) error {
	at := slices.Index(formatNames, strings.ToLower(name))
	if at < 0 {
		return errors.New("choose one of " + strings.Join(formatNames, ", "))
	}
	*f = Format(at)
	return nil
}

// ErrClosedPipe says that the program that was reading the output has had enough.
var ErrClosedPipe = errors.New("the output was closed")

// Send writes text, and gives a failure its class.
func Send(out io.Writer, text []byte) error {
	if len(text) == 0 {
		return nil
	}
	_, err := out.Write(text)
	switch {
	case err == nil, errors.Is(err, context.Canceled), errs.ClassOf(err) != errs.Internal:
		return err
	case errors.Is(err, syscall.EPIPE):
		return ErrClosedPipe
	default:
		return errs.New(errs.Storage, "writing the output: %w", err)
	}
}

// Document prints a value as encoding/json spells it.
func Document(out io.Writer, value any, indent bool) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if indent {
		encoder.SetIndent("", "  ")
	}
	if err := encoder.Encode(value); err != nil {
		return err
	}
	return Send(out, text.Bytes())
}
