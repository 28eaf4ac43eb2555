package main

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/columnar/columnartest"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
)

// Tables of one or two columns have rows that are all NULL.
func TestImportReadsBackWhatExportWrites(t *testing.T) {
	s, folder := newShell(t), t.TempDir()
	for seed, width := range []int{1, 1, 2, 2, 80} {
		rng := rand.New(rand.NewPCG(uint64(seed), 0))
		fields := columnartest.Fields(rng, width, 2)
		columns, original := columnsText(schema.ToArrow(fields)), fmt.Sprint("t", seed)
		s.ok("create", original, columns)
		s.commit(original, func(*arrow.Schema) arrow.RecordBatch {
			batch := columnartest.Batch(rng, offheap.NewBudget(1<<30), fields, 60)
			defer batch.Release()
			return columnar.ToArrow(batch, schema.ToArrow(fields))
		})
		rows := func(table string) []string {
			return slices.Sorted(strings.Lines(s.ok("scan", table, "--format", "jsonl")))
		}
		for _, format := range []string{"csv", "jsonl", "parquet"} {
			file, copied := filepath.Join(folder, original+"."+format), original+format
			s.ok("export", original, file)
			s.ok("create", copied, columns)
			s.ok("import", file, copied, "--keep-empty-rows")
			require.Equal(t, rows(original), rows(copied), "seed %d as %s: %s", seed, format, columns)
		}
	}
}
