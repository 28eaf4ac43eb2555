package lakeio

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"strings"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/columnar"
	"lakeio/native/internal/datafile"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/merge"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/read"
	"lakeio/native/internal/schema"
)

// ExplainKey streams the versions of one key that a snapshot's files hold, in the order in which they
// merge. The filter names the key, as in "region = 'eu' AND id = 7". Each row has:
//
//   - snapshot, time and operation: the commit that wrote the file, even if it has expired
//   - through: the last snapshot whose rows the version has, which is earlier if a compaction wrote it
//   - kind: "row", "accumulator", "retraction" or "tombstone"; with "reset " before it if an explicit
//     delete or update voids the earlier ones, and " continued" after it if the next could not be folded in
//   - stored: the version, as a struct of the table's columns
//   - merged: the row that a read would give if this version were the last, or NULL
//   - problem: NULL, or why that read would fail
//   - path: the file
func (t *Table) ExplainKey(ctx context.Context, key *Filter, version Version) (*Reader, error) {
	e, err := call(ctx, t.lake, func(ctx context.Context) (*explanation, error) {
		for {
			if e, err := t.planExplanation(ctx, key, version); !version.isLatest() || !overtaken(err) {
				return e, err
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return t.lake.stream(ctx, schema.ToArrow(e.fields), func(ctx context.Context) columnar.Stream {
		steps := make([]columnar.Opener, len(e.files))
		for i := range e.files {
			steps[i] = func() (columnar.Stream, error) { return e.stepsIn(ctx, i), nil }
		}
		return t.explaining(ctx, columnar.Finally(columnar.Chain(steps...), e.trace.Close), e.snapshot)
	})
}

type explanation struct {
	snapshot catalog.SnapshotID
	query    read.Query
	files    []catalog.File // oldest first
	commits  map[catalog.WriteID]catalog.Snapshot
	trace    merge.Trace
	fields   []schema.Field
}

func (t *Table) planExplanation(ctx context.Context, key *Filter, version Version) (*explanation, error) {
	id, def, err := t.resolve(ctx, version)
	if err != nil {
		return nil, err
	}
	if !def.Keyed() {
		return nil, errs.New(errs.InvalidInput, "the table has no primary key, so its rows have no versions; scan it with a filter")
	}
	b, err := Selection{Filter: key}.bind(def.Fields)
	if err != nil {
		return nil, err
	}
	keyColumns := slices.Sorted(slices.Values(schema.Positions(def.Fields, def.Key)))
	if key == nil || !slices.Equal(slices.Sorted(slices.Values(b.filter.Columns())), keyColumns) {
		return nil, errs.New(errs.InvalidInput, "name the key by a value for each of %s, and no other column", strings.Join(def.Names(def.Key), ", "))
	}
	partitions, _ := read.Partitions(t.folder.Budget, def.Table, b.filter)
	listing, err := t.lake.catalog.FilesIn(ctx, t.id(), id, partitions)
	if err != nil {
		return nil, err
	}
	e := &explanation{snapshot: id, query: b.query(t.folder, def.Table), fields: explanationFields(def.Stored)}
	e.trace.Spec = merge.Spec{Rules: def.Rules, Fields: def.Stored, Budget: t.folder.Budget, Pool: t.folder.Pool}
	for _, split := range e.query.Plan(listing.Files) {
		e.files = append(e.files, split.Files...)
	}
	e.files = datafile.OldestFirst(e.files)
	e.commits, err = t.lake.catalog.CommitsOf(ctx, t.id(), e.files)
	return e, err
}

func explanationFields(stored []schema.Field) []schema.Field {
	number, text := &schema.Type{Kind: schema.Int64}, &schema.Type{Kind: schema.String}
	row := &schema.Type{Kind: schema.Struct, Fields: stored}
	return []schema.Field{
		{Name: "snapshot", Type: number},
		{Name: "time", Type: &schema.Type{Kind: schema.Timestamp, Unit: schema.Micros, Zone: "UTC"}, Nullable: true},
		{Name: "operation", Type: text, Nullable: true},
		{Name: "through", Type: number},
		{Name: "kind", Type: text},
		{Name: "stored", Type: row},
		{Name: "merged", Type: row, Nullable: true},
		{Name: "problem", Type: text, Nullable: true},
		{Name: "path", Type: text},
	}
}

// stepsIn streams a row for each of the key's states in one file.
func (e *explanation) stepsIn(ctx context.Context, file int) columnar.Stream {
	q := &e.query
	states := q.Read(ctx, e.files[file:file+1], datafile.Projection{
		Fields: q.Table.Stored, Rules: q.Table.Rules, Keep: read.Keep(q.Filter, q.Columns), PrefetchBytes: datafile.RunPrefetch,
	})
	states = columnar.AtMost(read.Where(q.Resources, states, q.Filter, q.Columns, 0), 1)
	return columnar.Map(states, func(state *columnar.Batch) (*columnar.Batch, error) {
		// The copy holds none of the file's other rows, and starts at its own offset 0, as Arrow needs.
		state, err := columnar.Copy(q.Budget, q.Pool, state)
		if err != nil {
			return nil, err
		}
		defer state.Release()
		switch err := e.trace.Add(state); {
		case errors.Is(err, merge.ErrOtherKey):
			return nil, errs.New(errs.InvalidInput, "the filter matches more than one key; give each column of the key one value")
		case err != nil:
			return nil, err
		}
		merged, problem := e.trace.Row()
		if problem != nil && !errors.Is(problem, errs.InvalidInput) {
			return nil, problem
		}
		if merged != nil {
			defer merged.Release()
		}
		return e.step(&e.files[file], state, merged, problem), nil
	})
}

func (e *explanation) step(file *catalog.File, state, merged *columnar.Batch, problem error) *columnar.Batch {
	arena := e.query.Budget.NewArena()
	out := &columnar.Batch{Len: 1, Arena: arena}
	// add appends the next column, which is NULL unless it is known.
	add := func(known bool, value []byte) {
		column := columnar.Nulls(arena, e.fields[len(out.Columns)].Type, 1)
		if known {
			column = columnar.FromValues(arena, column.Type, value)
		}
		out.Columns = append(out.Columns, column)
	}
	number := func(n int64) []byte { return binary.LittleEndian.AppendUint64(nil, uint64(n)) }

	kind := merge.Row
	if kinds := merge.Kinds(state, len(e.query.Columns)); kinds != nil {
		kind = kinds[0]
	}
	commit, known := e.commits[file.Write]
	if !known {
		commit.ID = file.Added
	}
	add(true, number(int64(commit.ID)))
	add(known, number(commit.TimeMicros))
	add(known, []byte(commit.Operation))
	add(true, number(int64(file.Position.Snapshot)))
	add(true, []byte(e.kindName(kind)))
	out.Columns = append(out.Columns, e.asStruct(arena, state, kind&merge.Tombstone != 0), e.asStruct(arena, merged, false))
	if problem != nil {
		add(true, []byte(problem.Error()))
	} else {
		add(false, nil)
	}
	add(true, []byte(e.query.Store.Location(e.query.Path(file.Path))))
	return out
}

// asStruct makes a batch of one row, which may be nil, a column. Of a tombstone only the key means anything.
func (e *explanation) asStruct(arena *offheap.Arena, row *columnar.Batch, onlyKey bool) *columnar.Column {
	def := e.query.Table
	column := columnar.Nulls(arena, &schema.Type{Kind: schema.Struct, Fields: def.Stored}, 1)
	if row == nil {
		return column
	}
	arena.Hold(row.Arena)
	column.Valid = nil
	for i, field := range def.Stored {
		if !onlyKey || slices.Contains(def.Key, field.ID) {
			column.Children[i] = row.Columns[i]
		}
	}
	return column
}

func (e *explanation) kindName(kind merge.Kind) string {
	name := "row"
	switch {
	case kind&merge.Tombstone != 0:
		name = "tombstone"
	case kind&merge.Retraction != 0:
		name = "retraction"
	case e.query.Table.Rules.Engine == merge.Aggregation:
		name = "accumulator"
	}
	if kind&merge.Reset != 0 {
		name = "reset " + name
	}
	if kind&merge.Continued != 0 {
		name += " continued"
	}
	return name
}
