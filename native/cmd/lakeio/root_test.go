package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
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
