package main

import (
	"bytes"
	"context"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	lakeio "lakeio/native"
)

// A shell runs commands in this process, on a warehouse of its own that does not exist at first.
type shell struct {
	t         *testing.T
	warehouse string
	// environment is all that commands see. Later entries win.
	environment []string
	stdin       string
	// width, if not 0, makes stdout and stderr terminals.
	width int
}

// An outcome is what a command left.
type outcome struct {
	stdout, stderr string
	code           int
}

func newShell(t *testing.T) *shell {
	warehouse := filepath.Join(t.TempDir(), "lake")
	return &shell{t: t, warehouse: warehouse, environment: []string{"LAKEIO_WAREHOUSE=" + warehouse}}
}

// app returns a run that is not started, for a test that needs streams or a context of its own.
func (s *shell) app() *app {
	return &app{
		stdin: strings.NewReader(s.stdin), stdout: &bytes.Buffer{}, stderr: &bytes.Buffer{},
		environment: s.environment, stdoutWidth: s.width, stderrWidth: s.width,
	}
}

func (s *shell) run(args ...string) outcome { return s.runContext(s.t.Context(), args...) }

// runContext is run with a context whose end stands for Ctrl-C.
func (s *shell) runContext(ctx context.Context, args ...string) outcome {
	var stdout, stderr bytes.Buffer
	a := s.app()
	a.stdout, a.stderr = &stdout, &stderr
	code := a.run(ctx, args)
	return outcome{stdout: stdout.String(), stderr: stderr.String(), code: code}
}

// ok runs a command that must succeed, and returns its stdout.
func (s *shell) ok(args ...string) string {
	s.t.Helper()
	got := s.run(args...)
	require.Equal(s.t, exitOK, got.code, "lakeio %q: %s", args, got.stderr)
	return got.stdout
}

// fails runs a command that must end with the code, and returns its stderr.
func (s *shell) fails(code int, args ...string) string {
	s.t.Helper()
	got := s.run(args...)
	require.Equal(s.t, code, got.code, "lakeio %q: %s%s", args, got.stdout, got.stderr)
	return got.stderr
}

// lake opens, or creates, the shell's lake through the library, until the test ends.
func (s *shell) lake() *lakeio.Lake {
	s.t.Helper()
	config, err := s.app().config()
	require.NoError(s.t, err)
	lake, err := lakeio.Connect(s.t.Context(), config)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { require.NoError(s.t, lake.Close()) })
	return lake
}
