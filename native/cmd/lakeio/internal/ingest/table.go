package ingest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/google/uuid"

	lakeio "lakeio/native"
	"lakeio/native/cmd/lakeio/internal/ingest/records"
	"lakeio/native/internal/catalog"
	"lakeio/native/internal/columnar"
	"lakeio/native/internal/definition"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/merge"
	"lakeio/native/internal/partition"
	"lakeio/native/internal/schema"
	"lakeio/native/internal/write"
)

// findTable opens the table if it exists, and refuses flags that describe another.
func (j *job) findTable(ctx context.Context) (err error) {
	if j.lake == nil {
		return nil
	}
	if j.table, err = j.lake.Table(ctx, j.Table); errors.Is(err, errs.NotFound) {
		return nil
	} else if err != nil {
		return err
	}
	have, err := j.table.Describe(ctx)
	if err != nil {
		return err
	}
	j.existing = &have
	differs := func(what string, has, asked any) error {
		return invalid("table %s exists, and its %s is %q, not %q; leave the flag out, or import into a new table", have.Name, what, has, asked)
	}
	if key := j.Spec.PrimaryKey; len(key) > 0 && !slices.Equal(key, have.PrimaryKey) {
		return differs("primary key", have.PrimaryKey, key)
	}
	if j.Spec.PartitionBy != nil {
		fields, _ := schema.FromArrow(have.Schema) // a table's own are valid
		fields, _ = schema.ForTable(fields, new(schema.FieldID))
		if spec, err := partition.Parse(j.Spec.PartitionBy, fields); err != nil || !slices.Equal(spec.Terms(fields), have.PartitionBy) {
			return differs("partitioning", have.PartitionBy, j.Spec.PartitionBy)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(j.Spec.Options)) {
		if have.Options[name] != j.Spec.Options[name] {
			return differs("option "+name, have.Options[name], j.Spec.Options[name])
		}
	}
	return nil
}

// defineColumns starts the tree of columns with those whose types are known.
func (j *job) defineColumns() (err error) {
	j.typed, j.skipped, j.surveyed, j.changes, j.fieldCount = map[string]*schema.Type{}, map[string]bool{}, false, nil, 0
	for _, f := range j.sources {
		f.layout, f.columns = nil, nil
	}
	j.root = &column{job: j, given: true, open: j.existing == nil || j.EvolveSchema, typ: &schema.Type{Kind: schema.Struct}}
	var fields []schema.Field
	if j.existing == nil {
		fields, err = j.parquetFields()
		j.root.reason = "as in the Parquet files"
	} else {
		fields, err = schema.FromArrow(j.existing.Schema)
		j.root.reason = "as in the table"
	}
	if err != nil {
		return err
	}
	if j.ChangeColumn != "" && j.existing != nil && schema.Index(fields, j.ChangeColumn) >= 0 {
		return invalid("the change column %q is a column of the table; rename it in the files", j.ChangeColumn)
	}
	for _, f := range fields {
		if (j.ChangeColumn == "" || f.Name != j.ChangeColumn) && !slices.Contains(j.SkipColumns, f.Name) {
			// A retraction needs only its key.
			j.root.adopt(f).required = !f.Nullable && (j.ChangeColumn == "" || slices.Contains(j.existing.PrimaryKey, f.Name))
		}
	}
	if j.ChangeColumn != "" {
		j.changes = j.root.adopt(schema.Field{Name: j.ChangeColumn, Type: stringType})
		j.changes.required = true
	}
	if j.existing != nil {
		folded := map[string]bool{}
		for _, name := range slices.Concat(schema.Names(fields), j.SkipColumns, []string{j.ChangeColumn}) {
			folded[fold(name)] = true
		}
		j.known = records.Known{Names: schema.Names(fields), Has: func(name string) bool { return folded[fold(name)] }}
	}
	j.givenCount = j.fieldCount
	return nil
}

// stored returns the table's columns, and makes the root's type that of the batches.
func (j *job) stored() (fields []schema.Field) {
	j.root.typ, j.result.Columns = &schema.Type{Kind: schema.Struct}, nil
	for _, c := range j.root.members {
		c.required = c.required || slices.Contains(j.Spec.PrimaryKey, c.name)
		if j.root.typ.Fields = append(j.root.typ.Fields, c.field()); c != j.changes {
			fields = append(fields, c.field())
			j.result.Columns = append(j.result.Columns, Column{schema.ToArrow(fields[len(fields)-1:]).Field(0), c.reason})
		}
	}
	return fields
}

// commit loads the rows into the table, or into a new one, or in a dry run nowhere.
func (j *job) commit(ctx context.Context) error {
	fields, spec := j.stored(), j.Spec
	if err := j.checkTypes(); err != nil {
		return err
	}
	if j.existing != nil {
		spec = j.existing.TableSpec
	} else if spec.PartitionBy == nil {
		spec.PartitionBy = j.folderPartitioning()
	}
	j.result.PartitionBy = spec.PartitionBy
	switch {
	case j.DryRun:
		return j.rehearse(ctx, fields, spec)
	case j.existing == nil:
		return j.create(ctx, fields, spec)
	default:
		return j.fill(ctx, j.table)
	}
}

// rehearse checks the definition and the rows as a writer would.
func (j *job) rehearse(ctx context.Context, fields []schema.Field, spec lakeio.TableSpec) (err error) {
	if j.existing != nil {
		if fields, err = schema.FromArrow(j.existing.Schema); err != nil {
			return err
		}
	}
	def, err := definition.New("", definition.Request{Fields: fields, Key: spec.PrimaryKey, PartitionBy: spec.PartitionBy, Options: spec.Options})
	if err != nil {
		return err
	}
	input := write.Input{ChangeColumn: j.ChangeColumn}
	return j.load(ctx, func(record arrow.RecordBatch) (err error) {
		if j.observe != nil {
			j.observe(record)
		}
		if j.EvolveSchema {
			if def, err = input.Evolve(def, record.Schema()); err != nil {
				return err
			}
		}
		return input.Rows(j.session.Resources, def, record, func(*columnar.Batch, []merge.Change) error { return nil })
	})
}

func (j *job) fill(ctx context.Context, table *lakeio.Table) error {
	w, err := table.NewWriter(ctx, lakeio.WriteOptions{ChangeColumn: j.ChangeColumn, EvolveSchema: j.EvolveSchema && j.existing != nil})
	if err != nil {
		return err
	}
	defer w.Close()
	if err := j.load(ctx, func(record arrow.RecordBatch) error { return w.Write(ctx, record) }); err != nil {
		return err
	}
	if j.Progress != nil {
		j.Progress("Committing", 0)
	}
	var snapshot lakeio.Snapshot
	if j.Overwrite && j.existing != nil {
		snapshot, err = j.overwrite(ctx, w)
	} else {
		snapshot, err = w.Commit(ctx)
	}
	j.result.Snapshot = snapshot.ID
	return err
}

func (j *job) overwrite(ctx context.Context, w *lakeio.Writer) (lakeio.Snapshot, error) {
	commit := lakeio.CommitOptions{Operation: lakeio.OperationOverwrite}
	staged, err := w.Prepare(ctx)
	if err != nil {
		return lakeio.Snapshot{}, err
	}
	if staged != nil {
		commit.Writes = append(commit.Writes, staged)
	}
	snapshot, err := j.table.Commit(ctx, commit)
	if err != nil && !errors.Is(err, errs.CommitUnknown) {
		ctx, cancel := afterwards(ctx)
		defer cancel()
		_ = j.lake.Abort(ctx, commit.Writes...) // what is left is vacuum's
	}
	return snapshot, err
}

// afterwards returns a context for the steps that Ctrl-C must not stop.
func afterwards(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
}

// stagedPrefix starts the name of a table that is being filled, here as in Spark's CREATE TABLE AS.
const stagedPrefix = "_lakeio_staged_"

// create fills a table under a hidden name, and then gives it its own. It is only ever dropped by the
// hidden name, so that does no harm after a rename that seemed to fail and did not.
func (j *job) create(ctx context.Context, fields []schema.Field, spec lakeio.TableSpec) (err error) {
	database, name, qualified := strings.Cut(j.Table, ".")
	if !qualified {
		database, name = catalog.DefaultDatabase, j.Table
	}
	databases, err := j.lake.Databases(ctx)
	if err != nil {
		return err
	}
	hidden := fmt.Sprintf("%s.%s%s_%s", database, stagedPrefix, uuid.NewString(), name)
	defer func() {
		if err == nil {
			return
		}
		ctx, cancel := afterwards(ctx)
		defer cancel()
		_ = j.lake.WaitForUpkeep(ctx) // it would write into the folder that is about to go
		if left := j.lake.DropTable(ctx, hidden); left != nil && !errors.Is(left, errs.NotFound) && !errors.Is(left, errs.InvalidInput) {
			err = fmt.Errorf("%w\nthe unfinished table %s may be left; drop it", err, hidden)
		} else if !slices.Contains(databases, database) {
			_ = j.lake.DropDatabase(ctx, database) // it stays if another has put a table in it
		}
	}()
	defer errs.Recover(&err)
	table, err := j.lake.CreateTable(ctx, hidden, schema.ToArrow(fields), spec)
	if err == nil {
		err = j.fill(ctx, table)
	}
	if errors.Is(err, errs.CommitUnknown) {
		return errs.New(errs.Storage, "nothing was imported; try again: %s", err.Error())
	} else if err != nil {
		return err
	}
	ctx, cancel := afterwards(ctx)
	defer cancel()
	return j.lake.RenameTable(ctx, hidden, j.Table)
}
