package compact

import (
	"context"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/datafile"
	"lakeio/native/internal/definition"
	"lakeio/native/internal/read"
)

// A file that overlaps nothing is moved, not rewritten, if it has this share of the target size.
const movableShare = 8

// Compactor merges runs of one table into an output.
type Compactor struct {
	Output  *datafile.Output
	Table   *definition.Table
	Version catalog.DefinitionVersion
}

// Run does the jobs, and returns what to commit once its files are durable.
func (c *Compactor) Run(ctx context.Context, jobs []Job) ([]catalog.CompactionGroup, error) {
	splits := make([]read.Split, len(jobs))
	for i, job := range jobs {
		splits[i] = read.Split{Files: job.Files, Merge: c.Table.Keyed()}
	}
	groups := make([]catalog.CompactionGroup, len(jobs))
	scheduler := read.Query{Folder: c.Output.Folder}
	err := scheduler.EachSplit(ctx, splits, func(ctx context.Context, i int, memory int64) error {
		return c.Output.Pool.Busy(func() (err error) {
			groups[i].Inputs = jobs[i].Files
			groups[i].Outputs, err = c.merge(ctx, jobs[i], memory)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return groups, c.Output.Wait()
}

// merge writes the job's run. Between the files that it moves, it rewrites the rest.
func (c *Compactor) merge(ctx context.Context, job Job, memory int64) ([]catalog.File, error) {
	var outputs []catalog.File
	var pending []read.Split
	flush := func() error {
		files, err := c.rewrite(ctx, job, pending, memory)
		outputs, pending = append(outputs, files...), nil
		return err
	}
	for _, section := range c.sections(job.Files) {
		alone := len(section) == 1 && !job.simplifies(section)
		needsMerge := len(section) > 1 || datafile.Flags(section) != 0
		switch last := len(pending) - 1; {
		case alone && section[0].Bytes >= c.Table.TargetFileSize/movableShare:
			if err := flush(); err != nil {
				return nil, err
			}
			outputs = append(outputs, section[0])
		case !needsMerge && last >= 0 && !pending[last].Merge:
			pending[last].Files = append(pending[last].Files, section[0])
		default:
			pending = append(pending, read.Split{Files: section, Merge: needsMerge})
		}
	}
	err := flush()
	return outputs, err
}

// sections divides the files into groups that share no key, in the order of the new run.
func (c *Compactor) sections(files []catalog.File) [][]catalog.File {
	if c.Table.Keyed() {
		return datafile.Sections(files)
	}
	sections := make([][]catalog.File, len(files))
	for i := range files {
		sections[i] = files[i : i+1 : i+1]
	}
	return sections
}

func (c *Compactor) rewrite(ctx context.Context, job Job, splits []read.Split, memory int64) ([]catalog.File, error) {
	if len(splits) == 0 {
		return nil, nil
	}
	if files := splits[0].Files; len(splits) == 1 && len(files) == 1 && !job.simplifies(files) {
		return files, nil // small, but with no neighbour to join
	}
	query := read.Everything(c.Output.Folder, c.Table, job.Goal)
	target := job.Files[0]
	target.DefinitionVersion = c.Version
	return c.Output.WriteRun(datafile.LayoutOf(c.Table), target, query.InOrder(ctx, splits, memory))
}
