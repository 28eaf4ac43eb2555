package main

import (
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	lakeio "lakeio/native"
	"lakeio/native/internal/catalog/catalogtest"
)

func TestExplainKeyCommand(t *testing.T) {
	s := newShell(t)
	table := newTally(t, s.lake(), "a", `{"id": 1, "total": 5}`, `{"id": 1, "total": 2}`)
	addToTally(t, table, `{"id": 1}`, lakeio.WriteOptions{Change: lakeio.Forget})
	require.Regexp(t, `^snapshot 1, write, 2.+
  file    .+\.parquet
  stored  accumulator {"id":1,"total":5}
  merged  {"id":1,"total":5}
snapshot 2, .+\n.+
  stored  accumulator {"id":1,"total":2}
  merged  {"id":1,"total":7}
snapshot 3, .+\n.+
  stored  tombstone {"id":1,"total":null}
  merged  no row
$`, s.ok("explain-key", "a", "1"))

	var steps []keyStep
	require.NoError(t, json.Unmarshal([]byte(s.ok("explain-key", "a", "id=1", "--snapshot", "2", "--format", "json")), &steps))
	require.Len(t, steps, 2)
	require.Contains(t, s.ok("explain-key", "a", "1", "--format", "csv"), "tombstone")
	s.fails(exitNotFound, "explain-key", "a", "2")
	s.fails(exitInvalidInput, "explain-key", "a", "1", "2")
}

func TestALostCatalogIsRestored(t *testing.T) {
	s := newShell(t)
	lake := s.lake()
	a := newTally(t, lake, "a", `{"id": 1, "total": 5}`)
	newTally(t, lake, "b", `{"id": 1, "total": 5}`)
	require.Contains(t, s.ok("catalog", "backup"), "Backed up 2 tables to "+filepath.Join(s.warehouse, "catalog-backups"))
	addToTally(t, a, `{"id": 1, "total": 2}`, lakeio.WriteOptions{})
	s.ok("drop", "b")
	require.Contains(t, s.fails(exitAlreadyExists, "catalog", "restore"), "not empty")
	require.NoError(t, lake.Close())

	file := filepath.Join(s.warehouse, "catalog.db")
	require.NoError(t, os.WriteFile(file, []byte("no longer a database, though it is long enough to have a header"), 0o600))
	require.Contains(t, s.fails(exitCorrupt, "list"), "lakeio catalog restore")
	require.Contains(t, s.fails(exitAlreadyExists, "catalog", "restore"), "move it away")
	require.NoError(t, os.Remove(file))
	require.Contains(t, s.fails(exitInvalidInput, "list"), "lakeio catalog restore")
	require.Contains(t, s.run("catalog", "restore", "--dry-run").stdout, "changed nothing")
	require.NoFileExists(t, file)

	got := s.run("catalog", "restore")
	require.Equal(t, exitDamage, got.code, got.stderr)
	require.Regexp(t, `default.a: snapshot 1\n  1 file .* kept from vacuum.*\ndefault.b: snapshot 1\n  DAMAGED`, got.stdout)
	require.Equal(t, "id,total\n1,5\n", s.ok("scan", "a", "--format", "csv"))
	require.Contains(t, s.ok("check", "a"), "1 unclaimed file")
	require.Contains(t, s.ok("catalog", "unclaimed", "a"), ".parquet")
	require.NotContains(t, s.ok("vacuum", "a"), ".parquet")
	require.Equal(t, "Released 1 file to vacuum.\n", s.ok("catalog", "unclaimed", "a", "--release"))
	require.Contains(t, s.ok("vacuum", "a"), ".parquet")
}

func TestALakeMovesToPostgresAndBack(t *testing.T) {
	s, postgres, file := newShell(t), catalogtest.Postgres(t), filepath.Join(t.TempDir(), "backup.gz")
	newTally(t, s.lake(), "a", `{"id": 1, "total": 5}`)
	s.ok("catalog", "backup", file)
	said := s.ok("--catalog", postgres, "catalog", "restore", file)
	require.Contains(t, said, "every commit")
	uri, err := url.Parse(postgres)
	require.NoError(t, err)
	require.NotContains(t, said, uri.User.String()+"@")
	require.Contains(t, s.fails(exitInvalidInput, "list"), "retired")

	back := catalogtest.SQLite(t)
	var report lakeio.RestoreReport
	require.NoError(t, json.Unmarshal([]byte(s.ok("--catalog", postgres, "catalog", "move", back, "--format", "json")), &report))
	require.True(t, report.Exact)
	require.Equal(t, "id,total\n1,5\n", s.ok("--catalog", back, "scan", "a", "--format", "csv"))
}
