// Package catalogtest gives tests and benchmarks empty catalogs and long histories.
package catalogtest

import (
	"context"
	"fmt"
	"testing"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/catalog/internal/testdb"
	"lakeio/native/internal/errs"
)

// ServerVariable holds the URI of a PostgreSQL server, with a role that may create databases.
const ServerVariable = testdb.ServerVariable

// SQLite returns the URI of a file that does not exist yet, and is deleted when the test ends.
func SQLite(t testing.TB) string {
	t.Helper()
	return testdb.SQLite(t)
}

// Postgres returns the URI of a new, empty database, which is dropped when the test ends. Without
// a server it skips the test, or fails it if CI is "true".
func Postgres(t testing.TB) string {
	t.Helper()
	return testdb.Postgres(t)
}

// History describes commits whose files all stay live, and exist only in the catalog.
type History struct {
	Commits, FilesPerCommit int
	// Partitions take the commits in turn. With none, all have the template's partition.
	Partitions [][]byte
	// Template gives each file all but its path, partition and bucket. The files of a commit are
	// runs that take the template's buckets in turn.
	Template catalog.File
}

// LoadHistory appends a history to a table in one transaction.
func LoadHistory(ctx context.Context, c *catalog.Catalog, table catalog.TableID, h History) error {
	if h.Commits < 1 || h.FilesPerCommit < 1 {
		return errs.New(errs.InvalidInput, "a history needs at least one commit of at least one file")
	}
	suffix := catalog.NewWriteID()[8:]
	return c.AppendHistory(ctx, table, h.Commits, func(commit int) catalog.StagedWrite {
		// The ids ascend, which loads fast, and cover the range of real ones, which thus land all over the indexes.
		id := catalog.WriteID(fmt.Sprintf("%08x%s", int64(commit)<<32/int64(h.Commits), suffix))
		write := catalog.StagedWrite{Write: id, DefinitionVersion: max(h.Template.DefinitionVersion, 1)}
		for i := range h.FilesPerCommit {
			file := h.Template
			file.Path, file.Bucket = fmt.Sprintf("%s-%d.parquet", id, i), i%max(file.Buckets, 1)
			if len(h.Partitions) > 0 {
				file.Partition = h.Partitions[commit%len(h.Partitions)]
			}
			write.Runs = append(write.Runs, []catalog.File{file})
		}
		return write
	})
}
