package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestImportCreatesAndThenUpserts(t *testing.T) {
	s := newShell(t)
	s.stdin = "Stock\n\nid;zip;price\n1;01234;1,5\n2;94110;2\n"
	require.JSONEq(t, `[
		{"column": "id", "type": "int", "reason": "--type"},
		{"column": "zip", "type": "string", "reason": "\"01234\" (standard input, line 4) would change as a number"},
		{"column": "price", "type": "double", "reason": "numbers"}]`,
		s.ok("import", "-", "shop.stock", "--dry-run", "--type", "id=int", "--format", "json"))
	require.NoDirExists(t, s.warehouse)

	got := s.run("import", "-", "shop.stock", "--primary-key", "id", "--table-option", "bucket=1")
	require.Equal(t, "Imported 2 rows from 1 file into shop.stock, a new table (snapshot 1).\n", got.stdout)
	require.Contains(t, got.stderr, "the header is on line 3")

	s.stdin = `{"id": 2, "price": 3}`
	require.JSONEq(t, `{"table": "shop.stock", "created": false, "files": 1, "rows": 1, "snapshot": 2}`,
		s.ok("import", "-", "shop.stock", "--primary-key", "id", "--format", "json"))
	require.Equal(t, "id,zip,price\n1,01234,1.5\n2,,3.0\n", s.ok("scan", "shop.stock", "--format", "csv"))
}

func TestImportRefusesBadArguments(t *testing.T) {
	s := newShell(t)
	file := filepath.Join(t.TempDir(), "a.csv")
	require.NoError(t, os.WriteFile(file, []byte("id\n1\n"), 0o644))
	require.Contains(t, s.fails(exitInvalidInput, "import", file), "TABLE is missing")
	require.Contains(t, s.fails(exitInvalidInput, "import", file, file), "looks like a file")
	require.Contains(t, s.fails(exitNotFound, "import", file+"x", "t"), "a.csvx")
	for _, flag := range []string{
		"--type=id", "--type=id=nope", "--delimiter=ab", "--date-order=dym", "--decimal-mark=x", "--encoding=nope", "--time-zone=Nope",
		"--header-line=-1", "--footer-rows=9999", "--columns=a", "--primary-key=di", "--input-format=xml",
	} {
		s.fails(exitInvalidInput, "import", file, "t", flag)
	}
	require.Equal(t, "[]\n", s.ok("list", "--format", "json"))
}
