// Package ingest imports Parquet, CSV and JSON files into a table, as one commit.
//
// Text is read in up to two passes. The survey looks at every value, to infer types and to learn
// which of two spellings is meant (tally.go, infer.go). The load parses the values into typed buffers
// and writes them (buffer.go, parse.go). Into a table that exists the load goes first, and starts
// again after a survey only if it meets a value that needs one.
//
// Invariants:
//   - No value is changed, and no line left out, on a guess.
//   - Memory does not grow with the size of the files.
//   - After an error there are no new rows, and there is no new table.
package ingest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	lakeio "lakeio/native"
	"lakeio/native/cmd/lakeio/internal/ingest/records"
	"lakeio/native/internal/columnar"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/plain"
	"lakeio/native/internal/schema"
)

// Result is what an import did, or in a dry run would do.
type Result struct {
	Files    int
	Rows     int64
	Snapshot lakeio.SnapshotID
	Created  bool
	Columns  []Column
	// PartitionBy is that of a new table.
	PartitionBy []string
	// Notes tell of the choices that the user might not expect.
	Notes []string
}

// Column is a column of the table, with the reason for its type.
type Column struct {
	Field  arrow.Field
	Reason string
}

// job is one import.
type job struct {
	*Options
	settings
	session *plain.Session
	sources []*source
	copies  []string // of pipes
	count   func(bytes int64)

	lake     *lakeio.Lake
	table    *lakeio.Table
	existing *lakeio.Description // nil for a new table
	known    records.Known

	growing                sync.Mutex // for adding columns, which cells of JSON do side by side
	root, changes          *column
	fieldCount, givenCount int
	surveyed               bool
	surveyedRows           int64

	// The paths of --type, with the type that each had without it, and of --skip-column, that were met.
	typed   map[string]*schema.Type
	skipped map[string]bool

	rows        [3]records.Rows
	objects     [3]records.Objects
	nestedBytes atomic.Int64 // of the batch under way

	textSchema *arrow.Schema
	write      func(arrow.RecordBatch) error
	result     Result
}

// Run imports the files. In a dry run, lake may be nil for one that does not exist.
func Run(ctx context.Context, lake *lakeio.Lake, o Options) (_ *Result, err error) {
	defer errs.Recover(&err)
	j := &job{Options: &o, lake: lake}
	if j.settings, err = o.parse(); err != nil {
		return nil, err
	}
	if j.session, err = newSession(&o); err != nil {
		return nil, err
	}
	defer j.close()
	if err := j.findTable(ctx); err != nil {
		return nil, err
	}
	if err := j.list(ctx); err != nil {
		return nil, err
	}
	if err := j.readFooters(ctx); err != nil {
		return nil, err
	}
	if err = j.run(ctx); errors.Is(err, errs.AlreadyExists) && j.existing == nil {
		// Another has created the table meanwhile, and the rows now go into that.
		j.settings, _ = o.parse()
		if err = j.findTable(ctx); err == nil {
			err = j.run(ctx)
		}
	}
	return &j.result, err
}

func (j *job) close() {
	j.session.Close()
	for _, name := range j.copies {
		_ = os.Remove(name) // at worst it is left in the folder for temporary files
	}
}

func (j *job) run(ctx context.Context) error {
	j.result = Result{Files: len(j.sources), Created: j.existing == nil}
	j.warnOfLostFolder()
	if err := j.defineColumns(); err != nil {
		return err
	}
	if j.existing != nil && !j.EvolveSchema {
		if err := j.commit(ctx); !errors.Is(err, errSurvey) {
			return err
		}
	}
	if err := j.survey(ctx); err != nil {
		return err
	}
	return j.commit(ctx)
}

func (j *job) startPass(name string, parquet bool) {
	if j.count = func(int64) {}; j.Progress != nil {
		var total int64
		for _, f := range j.sources {
			if parquet || f.format != parquetFormat {
				total += f.Bytes
			}
		}
		j.count = j.Progress(name, total)
	}
}

// textReader is one pass over a file of one format.
type textReader func(context.Context, *source, *records.Input) error

func (j *job) readText(ctx context.Context, f *source, csv, json textReader) error {
	return j.withText(ctx, f, func(in *records.Input) error {
		if f.format == csvFormat {
			return csv(ctx, f, in)
		}
		if in.IsBlank() && j.Overwrite {
			return invalid("%s is empty, and would leave the table so; check the program that wrote it", f.name)
		}
		return json(ctx, f, in)
	})
}

func (j *job) survey(ctx context.Context) error {
	j.startPass("Surveying", false)
	for _, f := range j.sources {
		if f.format != parquetFormat {
			if err := j.readText(ctx, f, j.surveyCSV, j.surveyJSON); err != nil {
				return err
			}
		}
	}
	for _, f := range j.sources {
		if err := j.surveyFolders(f); err != nil {
			return err
		}
	}
	untyped := len(j.root.members) == 0 || slices.ContainsFunc(j.root.members, func(c *column) bool { return !c.given })
	if j.existing == nil && j.surveyedRows == 0 && untyped && !slices.ContainsFunc(j.sources, func(f *source) bool { return f.fields != nil }) {
		return invalid("%s has no rows, so the types of a new table are unknown; give each with --type, or use lakeio create", j.sources[0].name)
	}
	if len(j.root.members) == 0 {
		return invalid("%s has no columns; check the file, and --skip-column", j.sources[0].name)
	}
	return j.settle()
}

// load passes all rows to write.
func (j *job) load(ctx context.Context, write func(arrow.RecordBatch) error) error {
	j.startPass("Importing", true)
	j.root.prepare()
	j.nestedBytes.Store(0)
	j.write, j.result.Rows, j.textSchema = write, 0, schema.ToArrow(j.root.typ.Fields)
	for _, f := range j.sources {
		var err error
		if f.format == parquetFormat {
			err = j.loadParquet(ctx, f)
		} else {
			err = j.readText(ctx, f, j.loadCSV, j.loadJSON)
		}
		if err != nil {
			return err
		}
	}
	j.noteOmissions()
	return ctx.Err()
}

// checkTypes refuses a --type that would do nothing.
func (j *job) checkTypes() error {
	for _, path := range slices.Sorted(maps.Keys(j.Types)) {
		had, met := j.typed[path]
		if !met {
			_, err := schema.Find(j.root.typ.Fields, path)
			return invalid("--type: %w", err)
		}
		if j.existing != nil && had != nil && had.String() != j.Types[path].String() {
			return invalid("--type makes column %q %s, but the table has it as %s; change the table with lakeio alter", path, j.Types[path], had)
		}
	}
	return nil
}

// batchBytes bounds a batch whose rows take far more memory than their text, as sparse ones do.
const batchBytes = 8 << 20

func (j *job) batchRows() int { return max(1, batchBytes/j.root.footprint) }

// flush writes the rows that the buffers hold.
func (j *job) flush(f *source, rows int) error {
	b := &columnar.Batch{Len: rows, Columns: j.root.view().Children, Arena: j.session.Budget.NewArena()}
	defer b.Release()
	defer j.root.reset()
	j.nestedBytes.Store(0)
	return j.emit(f, b, j.textSchema)
}

func (j *job) emit(f *source, b *columnar.Batch, s *arrow.Schema) error {
	record := columnar.ToArrow(b, s)
	defer record.Release()
	if err := j.write(record); err != nil {
		return fmt.Errorf("cannot import %s: %w", f.name, err)
	}
	j.result.Rows += int64(b.Len)
	return nil
}
