package main

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	lakeio "lakeio/native"
	"lakeio/native/internal/catalog/catalogtest"
)

func TestReadingCreatesNoLake(t *testing.T) {
	s := newShell(t)
	for _, args := range [][]string{{"list"}, {"scan", "t"}, {"compact", "t"}, {"drop", "t", "--if-exists"}} {
		assert.Contains(t, s.fails(exitNotFound, args...), "there is no lake at "+s.warehouse)
	}
	assert.NoDirExists(t, s.warehouse)

	s.lake()
	assert.Equal(t, "[]\n", s.ok("list", "--format", "json"))
	mistyped := filepath.Join(t.TempDir(), "mistyped", "catalog.db")
	assert.Contains(t, s.fails(exitNotFound, "list", "--catalog", "sqlite://"+mistyped), "there is no catalog at")
	assert.NoDirExists(t, filepath.Dir(mistyped))
}

func TestReadingLeavesAnEmptyPostgresDatabaseEmpty(t *testing.T) {
	s := newShell(t)
	s.lake()
	empty := catalogtest.Postgres(t)
	for range 2 {
		assert.Contains(t, s.fails(exitNotFound, "list", "--catalog", empty), "there is no catalog at")
	}
}

func TestMistakesInTheCommandLine(t *testing.T) {
	s := newShell(t)
	for want, args := range map[string][]string{
		"did you mean scan?":               {"scna", "t"},
		"go in --table-option":             {"create", "t", "n int", "--option", "bucket=2"},
		"TABLE is missing":                 {"scan"},
		"See 'lakeio tags create --help'.": {"tags", "create", "t"},
		`"u" is one too many`:              {"scan", "t", "u"},
		"unknown flag: --limt":             {"scan", "t", "--limt", "1"},
		`the nearest is "memory-limit"`:    {"list", "--option", "memory=1GiB"},
		`there is no command "\x1b[2J"`:    {"\x1b[2J"},
	} {
		assert.Contains(t, s.fails(exitInvalidInput, args...), want)
	}
	s.environment = nil
	assert.Contains(t, s.fails(exitInvalidInput, "list"), "give --warehouse, or set LAKEIO_WAREHOUSE")
	assert.Contains(t, s.ok(), "Exit codes:")
	assert.Contains(t, s.ok("version"), lakeio.Release)
}

func TestFlagsWinOverTheEnvironment(t *testing.T) {
	s := newShell(t)
	s.environment = append(s.environment, "LAKEIO_OPTION_MEMORY_LIMIT=plenty")
	other := t.TempDir()
	assert.Contains(t, s.fails(exitInvalidInput, "create", "t", "n int"), "option memory-limit")
	s.ok("create", "t", "n int", "--option", "memory-limit=1GiB", "--warehouse", other)
	assert.FileExists(t, filepath.Join(other, "catalog.db"))
	assert.NoDirExists(t, s.warehouse)
}

func TestSecretsAreNotPrinted(t *testing.T) {
	const secret, catalog = "hunter2", "postgresql://user:hunter2@localhost:no-port/db"
	s := newShell(t)
	s.lake()
	s.environment = append(s.environment, "LAKEIO_CATALOG="+catalog, "LAKEIO_OPTION_S3_SECRET_ACCESS_KEY="+secret)
	for _, args := range [][]string{
		{"--help"},
		{"scan", "--help", "--catalog", catalog, "--option", "s3.secret-access-key=" + secret},
		{"list"},
		{"--option", "s3.secret-access-key", secret, "list"},
		{"scan", "t", "--option", "s3.secret-access-key", secret},
		{"list", "--option", "s3.secret-access-key:" + secret},
		{"list", "--option", "s3.secret-access-key:" + secret + "=="},
		{"list", "--option", "s3.secret-key=" + secret},
		{"list", "-option=s3.secret-access-key=" + secret},
		{"scan", "t", "s3.secret-access-key=" + secret},
		{catalog, "list"},
		{"list", "--warehouse", catalog},
	} {
		got := s.run(args...)
		assert.NotEmpty(t, got.stdout+got.stderr, args)
		assert.NotContains(t, got.stdout+got.stderr, secret, args)
	}
}

func TestEveryClassOfErrorHasItsOwnExitCode(t *testing.T) {
	seen := map[int]bool{exitOK: true, exitDamage: true}
	for class := lakeio.ErrInvalidInput; class <= lakeio.ErrInternal; class++ {
		assert.False(t, seen[exitCodes[class]], class)
		assert.Contains(t, exitCodeHelp, fmt.Sprintf(" %d  ", exitCodes[class]))
		seen[exitCodes[class]] = true
	}
}
