package lakeio

import (
	"context"
	"encoding/binary"
	"slices"
	"sync"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/changes"
	"lakeio/native/internal/columnar"
	"lakeio/native/internal/datafile"
	"lakeio/native/internal/definition"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/merge"
	"lakeio/native/internal/read"
	"lakeio/native/internal/schema"
)

var changeFields = []schema.Field{
	{Name: "_change_type", Type: &schema.Type{Kind: schema.String}},
	{Name: "_snapshot", Type: &schema.Type{Kind: schema.Int64}},
}

// Changes plans a read of what the commits after one snapshot did, up to and including the version
// in the options, and in that version's schema. after = 0 starts from the empty table.
//
// Rows have two more columns: _change_type, which is "+I", "-U", "+U" or "-D", and _snapshot. They
// come commit by commit, and a "+U" follows its "-U". The filter applies to each of those rows.
func (t *Table) Changes(ctx context.Context, after SnapshotID, options ScanOptions) (*Scan, error) {
	return call(ctx, t.lake, func(ctx context.Context) (*Scan, error) {
		through, def, err := t.resolve(ctx, options.Version)
		if err != nil {
			return nil, err
		}
		first, err := t.find(ctx, AtSnapshot(after))
		if err != nil {
			return nil, err
		}
		if first.ID > through {
			return nil, errs.New(errs.InvalidInput, "changes after snapshot %d cannot end at %d, which is earlier; swap them", after, through)
		}
		if _, err := t.lake.catalog.Snapshot(ctx, t.id(), min(first.ID+1, through)); err != nil {
			return nil, err
		}
		fields := def.Fields
		if def.Producer == definition.ProduceInput {
			fields = def.Stored // a replayed -D may hold only its key
		}
		fields = slices.Concat(fields, changeFields)
		if err := schema.Validate(fields); err != nil {
			return nil, errs.New(errs.InvalidInput, "changes add the columns _change_type and _snapshot: %w", err)
		}
		s := &Scan{table: t, snapshot: through}
		if s.bound, err = options.bind(fields); err != nil {
			return nil, err
		}
		s.changes = &changeRange{table: t, def: def, after: first.ID, through: through}
		return s, nil
	})
}

type changeRange struct {
	table          *Table
	def            *versioned
	after, through catalog.SnapshotID
}

func (r *changeRange) open(ctx context.Context, b bound) columnar.Stream {
	t, fields := r.table, len(r.def.Fields)
	rows := read.Ahead(ctx, t.folder.Pool, func(ctx context.Context, deliver changes.Deliver) error {
		for id := r.after + 1; id <= r.through; id++ {
			err := t.lake.do(ctx, func(ctx context.Context) error {
				return t.changesOf(ctx, id, r.def, func(s columnar.Stream) error {
					return deliver(columnar.Map(s, func(b *columnar.Batch) (*columnar.Batch, error) { return labelChanges(b, fields, id) }))
				})
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
	if b.filter != nil {
		rows = read.Where(t.folder.Resources, rows, b.filter, read.AllColumns(slices.Concat(r.def.Fields, changeFields)), 0)
	}
	return columnar.Map(rows, func(in *columnar.Batch) (*columnar.Batch, error) {
		out := in.Slice(0, in.Len)
		out.Columns = schema.At(out.Columns, b.columns)
		return out, nil
	})
}

// labelChanges replaces the column of changes by the two that users see.
func labelChanges(b *columnar.Batch, fields int, id catalog.SnapshotID) (*columnar.Batch, error) {
	names := columnar.FromValues(b.Arena, changeFields[0].Type, []byte("+I"), []byte("-U"), []byte("+U"), []byte("-D"))
	picks := make([]columnar.Pick, b.Len)
	snapshot, err := columnar.Repeat(b.Arena, columnar.FromValues(b.Arena, changeFields[1].Type, binary.LittleEndian.AppendUint64(nil, uint64(id))), b.Len)
	if err != nil {
		return nil, err
	}
	for row, change := range merge.Kinds(b, fields) {
		picks[row].Row = uint32(change)
	}
	types, err := columnar.Gather(b.Arena, []*columnar.Column{names}, picks)
	if err != nil {
		return nil, err
	}
	out := b.Slice(0, b.Len)
	out.Columns = append(out.Columns[:fields], types, snapshot)
	return out, nil
}

// changesOf delivers the changes of one commit, from its changelog files if it has some that fit.
func (t *Table) changesOf(ctx context.Context, id catalog.SnapshotID, def *versioned, deliver changes.Deliver) (err error) {
	defer func() { err = t.explain(ctx, id, t.explain(ctx, id-1, err)) }()
	c := t.lake.catalog
	delta, err := c.Delta(ctx, t.id(), id)
	if err != nil || delta.Snapshot.Operation == catalog.OperationCompact {
		return err
	}
	// Under another schema, a cached update might be one that changes no column.
	if def.Producer == definition.ProduceInput || def.Producer != definition.ProduceNone && delta.Snapshot.DefinitionVersion == def.version {
		files, found, err := c.Changelog(ctx, t.id(), id)
		if err != nil {
			return err
		}
		if found {
			return deliver(t.folder.Read(ctx, files, datafile.Projection{Fields: def.Stored, Rules: def.Rules, PrefetchBytes: datafile.RunPrefetch}))
		}
	}
	commit := changes.Commit{Added: delta.Added, Removed: delta.Removed}
	touched := read.PartitionsOf(slices.Concat(delta.Added, delta.Removed))
	if !def.Keyed() {
		touched.Exact = touched.Exact[:0] // the listings then only prove that both snapshots are kept
	}
	before, err := c.FilesIn(ctx, t.id(), id-1, touched)
	if err != nil {
		return err
	}
	after, err := c.FilesIn(ctx, t.id(), id, touched)
	if err != nil {
		return err
	}
	commit.Before, commit.After = before.Files, after.Files
	return changes.Compute(ctx, t.folder, def.Table, commit, deliver)
}

// cacheChanges stores the changes of the last commits that have none stored, if there are at least
// the given number, and reports whether there were. It looks back over at most extra more.
func (t *Table) cacheChanges(ctx context.Context, latest catalog.SnapshotID, least, extra int) (bool, error) {
	c := t.lake.catalog
	var missing []catalog.Snapshot
	for id := latest; id > 0 && len(missing) < least+extra; id-- {
		snapshot, err := c.Snapshot(ctx, t.id(), id)
		found := false
		if err == nil {
			_, found, err = c.Changelog(ctx, t.id(), id)
		}
		if found || overtaken(err) {
			break
		}
		if err != nil {
			return false, err
		}
		if snapshot.Operation != catalog.OperationCompact {
			missing = append(missing, snapshot)
		}
	}
	if len(missing) < least {
		return false, nil
	}
	for _, snapshot := range slices.Backward(missing) {
		if err := t.cache(ctx, snapshot); err != nil && !overtaken(err) {
			return true, err
		}
	}
	return true, nil
}

func (t *Table) cache(ctx context.Context, snapshot catalog.Snapshot) error {
	def, err := t.definitionAt(ctx, snapshot.DefinitionVersion)
	if err != nil {
		return err
	}
	output := t.newOutput(ctx)
	var mu sync.Mutex
	var files []catalog.File
	err = t.changesOf(ctx, snapshot.ID, def, func(s columnar.Stream) error {
		written, err := output.WriteRun(datafile.ChangelogLayout(def.Table), catalog.File{DefinitionVersion: def.version}, s)
		mu.Lock()
		defer mu.Unlock()
		files = append(files, written...)
		return err
	})
	if err == nil {
		err = output.Seal()
	}
	stored := false
	if err == nil {
		stored, err = t.lake.catalog.AddChangelog(ctx, t.id(), snapshot.ID, output.ID, files)
	}
	if !stored {
		t.discard(ctx, output)
	}
	return err
}
