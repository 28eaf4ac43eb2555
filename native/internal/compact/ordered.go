package compact

import (
	"context"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/columnar"
	"lakeio/native/internal/datafile"
	"lakeio/native/internal/parquetio"
)

// reorder writes the job's run in the job's order.
//
// Later compactions leave that order alone with no record of it: in a keyless table they move large
// files, and join small ones end to end.
func (c *Compactor) reorder(ctx context.Context, job Job, memory int64) ([]catalog.File, error) {
	rows, err := job.Order.Read(ctx, c.Output.Folder, c.Table, job.Files, memory)
	if err != nil {
		return nil, err
	}
	target := job.Files[0]
	target.DefinitionVersion = c.Version
	// A file ends only between batches, and the nearer it is to its target size the better it prunes.
	return c.Output.WriteRun(datafile.LayoutOf(c.Table), target, columnar.AtMost(rows, parquetio.PageRows))
}
