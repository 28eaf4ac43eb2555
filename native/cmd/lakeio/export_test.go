package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	lakeio "lakeio/native"
	"lakeio/native/cmd/lakeio/internal/render"
	"lakeio/native/internal/store"
	"lakeio/native/internal/store/storetest"
)

// exported returns a file of any store, as CSV if it is Parquet.
func exported(t *testing.T, uri string, options map[string]string) string {
	if strings.HasSuffix(uri, ".parquet") {
		rows, err := lakeio.ReadParquet(t.Context(), uri, lakeio.ReadParquetOptions{Access: lakeio.Access{Options: options}})
		require.NoError(t, err)
		defer rows.Release()
		var text strings.Builder
		out := render.NewWriter(&text, render.CSV, rows.Schema(), 0)
		for rows.Next() {
			require.NoError(t, out.Write(rows.RecordBatch()))
		}
		require.NoError(t, rows.Err())
		require.NoError(t, out.Close())
		return text.String()
	}
	root, name, err := store.Split(uri)
	require.NoError(t, err)
	folder, err := store.Open(t.Context(), root, store.Config{Options: options})
	require.NoError(t, err)
	defer folder.Close()
	file, err := folder.Open(t.Context(), name, -1)
	require.NoError(t, err)
	defer file.Close()
	text := make([]byte, file.Size())
	require.NoError(t, file.ReadAt(t.Context(), text, 0))
	return string(text)
}

func checkExports(t *testing.T, s *shell, folder string, options map[string]string) {
	for _, name := range []string{"/new/o.parquet", "/new/o.csv"} {
		target := folder + name
		assert.Equal(t, "Exported 3 rows of snapshot 2 to "+target+".\n", s.ok("export", "shop.orders", target))
		assert.Equal(t, shopOrders, sortedLines(exported(t, target, options)))
		s.ok("export", "shop.orders", target, "--filter", "id > 99", "--columns", "id")
		assert.Equal(t, "id\n", exported(t, target, options))
	}
	s.ok("export", "shop.orders", folder+"/o.txt", "--format", "jsonl", "--filter", "id = 1", "-c", "status", "--tag", "eod")
	assert.JSONEq(t, `{"status": "open"}`, exported(t, folder+"/o.txt", options))
}

func TestExportToADisk(t *testing.T) {
	s, folder := newShop(t), t.TempDir()
	checkExports(t, s, folder, nil)
	s.fails(exitInvalidInput, "export", "shop.orders", folder+"/o.xlsx")
	s.fails(exitInvalidInput, "export", "shop.orders", folder+"/o.csv", "--compression", "zstd")
	s.fails(exitInvalidInput, "export", "shop.orders", folder+"/o.parquet", "--compression", "zip")
	s.fails(exitInvalidInput, "export", "shop.orders", "-", "--format", "csv")
}

func TestExportToS3WithOptionsFromTheEnvironment(t *testing.T) {
	root, options := storetest.S3(t)
	s := newShop(t)
	s.setOptions(options)
	checkExports(t, s, root, options)

	refused := s.fails(exitStorage, "export", "shop.orders", root+"/no.csv", "--option", "s3.secret-access-key=hunter2")
	assert.NotContains(t, refused, "hunter2")
}

func TestAFailedExportKeepsTheOldFile(t *testing.T) {
	s, folder := newShop(t), t.TempDir()
	files := s.sortedCSV("files", "shop.events")
	require.NoError(t, os.Remove(files[1][strings.LastIndex(files[1], ",")+1:]))
	for _, name := range []string{"o.csv", "o.parquet"} {
		target := filepath.Join(folder, name)
		require.NoError(t, os.WriteFile(target, []byte("old"), 0o600))
		s.fails(exitCorrupt, "export", "shop.events", target)
		kept, err := os.ReadFile(target)
		require.NoError(t, err)
		assert.Equal(t, "old", string(kept))
	}
	left, err := os.ReadDir(folder)
	require.NoError(t, err)
	assert.Len(t, left, 2)
}
