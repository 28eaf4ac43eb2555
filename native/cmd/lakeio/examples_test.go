package main

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// exampleFiles are in the folder in which each example runs.
var exampleFiles = map[string]string{
	"orders.csv": "id,customer,status,total\n4,east,open,7.25\n",
}

var shellWord = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|[^\s"'])+`)

// commandLines finds the lines that run lakeio, and splits them into arguments as a shell would.
func commandLines(text string) (lines [][]string) {
	for line := range strings.Lines(strings.ReplaceAll(text, "\\\n", " ")) {
		words := shellWord.FindAllString(line, -1)
		if len(words) == 0 || words[0] != "lakeio" {
			continue
		}
		if end := slices.IndexFunc(words, func(word string) bool { return word == "|" || word == ">" || word == "#" }); end > 0 {
			words = words[:end]
		}
		for i, word := range words {
			if word[0] == '"' || word[0] == '\'' {
				words[i] = word[1 : len(word)-1]
			}
		}
		lines = append(lines, words[1:])
	}
	return lines
}

// cancelOnWrite interrupts a command that would run for ever, once it has printed something.
type cancelOnWrite func()

func (cancel cancelOnWrite) Write(p []byte) (int, error) {
	cancel()
	return len(p), nil
}

// runExample runs a line in the current folder, or only parses it if it needs a server or is one.
func (s *shell) runExample(args []string) {
	a := s.app()
	command, rest, err := a.rootCommand().Find(args)
	require.NoError(s.t, err)
	require.NoError(s.t, command.ParseFlags(rest), args)
	require.NoError(s.t, command.ValidateArgs(command.Flags().Args()), args)
	if command.Name() == "serve" || strings.Contains(strings.Join(args, " "), "://") {
		return
	}
	ctx, cancel := context.WithCancel(s.t.Context())
	defer cancel()
	var stderr strings.Builder
	a = s.app()
	if a.stdout, a.stderr = io.Discard, &stderr; slices.Contains(args, "--follow") {
		a.stdout = cancelOnWrite(cancel)
	}
	require.Equal(s.t, exitOK, a.run(ctx, args), "lakeio %q: %s", args, &stderr)
}

// inExampleFolder moves the test to a new folder, with the example files and a copy of a warehouse.
func inExampleFolder(t *testing.T, warehouse string) *shell {
	t.Chdir(t.TempDir())
	require.NoError(t, os.CopyFS("lake", os.DirFS(warehouse)))
	for name, text := range exampleFiles {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
	return &shell{t: t, warehouse: "lake", environment: []string{"LAKEIO_WAREHOUSE=lake"}}
}

// The examples of one command run in order.
func TestTheExamplesInTheHelpRun(t *testing.T) {
	shop := newShop(t)
	var visit func(command *cobra.Command)
	visit = func(command *cobra.Command) {
		t.Run(command.CommandPath(), func(t *testing.T) {
			lines := commandLines(command.Example)
			assert.NotEmpty(t, lines, "the help has no example")
			s := inExampleFolder(t, shop.warehouse)
			for _, args := range lines {
				s.runExample(args)
			}
		})
		for _, child := range command.Commands() {
			visit(child)
		}
	}
	visit(shop.app().rootCommand())
}

func TestTheExamplesInTheManualRun(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/cli.md")
	require.NoError(t, err)
	lines := commandLines(string(manual))
	require.NotEmpty(t, lines)
	s := inExampleFolder(t, t.TempDir())
	for _, args := range lines {
		s.runExample(args)
	}
}
