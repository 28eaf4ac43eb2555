package plain

import (
	"context"
	"fmt"
	"io"
	"slices"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/expr"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/parallel"
	"lakeio/native/internal/parquetio"
	"lakeio/native/internal/read"
	"lakeio/native/internal/schema"
)

const (
	// So many files are opened ahead of the one that is being read, as long as they are small.
	filesAhead     = 8
	smallFileBytes = 4 << 20

	// Decoding runs as far ahead of the caller as this many threads would, however many there are:
	// a host runs a split on each.
	threadsAhead = 4
)

// Validate refuses a split that has been damaged on its way.
func (s *Split) Validate() error {
	if s.Outputs < 0 || s.Outputs > len(s.Fields) || !wellFormed(s.Fields) {
		return errs.New(errs.InvalidInput, "the split is not one that a plan gave; pass it unchanged")
	}
	return nil
}

// Read streams a valid split. It decodes beside its caller.
func (s *Session) Read(ctx context.Context, split *Split) (columnar.Stream, error) {
	filter, err := split.bind()
	if err != nil {
		return nil, err
	}
	limit := int64(-1)
	if split.Limit != nil {
		limit = *split.Limit
	}
	return read.Ahead(ctx, parallel.NewPool(threadsAhead), func(ctx context.Context, deliver func(columnar.Stream) error) error {
		return deliver(columnar.Range(read.Busy(s.Pool, s.chain(ctx, split, filter)), 0, limit))
	}), nil
}

func wellFormed(fields []schema.Field) bool {
	return !slices.ContainsFunc(fields, func(f schema.Field) bool { return f.Type == nil || !wellFormed(f.Type.Fields) })
}

// chain streams the parts in order.
func (s *Session) chain(ctx context.Context, split *Split, filter *expr.Filter) columnar.Stream {
	type opening struct {
		task *parallel.Task
		rows columnar.Stream
	}
	var queue []*opening
	parts := split.Parts
	ctx, cancel := context.WithCancel(ctx)
	return columnar.Generate(func() (columnar.Stream, error) {
		for len(parts) > 0 && (len(queue) == 0 || len(queue) <= filesAhead && parts[0].Bytes <= smallFileBytes) {
			next, p := new(opening), parts[0]
			next.task = parallel.Go(func() (err error) {
				next.rows, err = s.readPart(ctx, &split.Query, filter, p)
				return err
			})
			queue, parts = append(queue, next), parts[1:]
		}
		if len(queue) == 0 {
			return nil, io.EOF
		}
		first := queue[0]
		queue = queue[1:]
		err := first.task.Wait()
		return first.rows, err
	}, func() {
		cancel()
		for _, next := range queue {
			if next.task.Wait() == nil {
				next.rows.Close()
			}
		}
	})
}

// partReader turns the batches of one file into those of the query.
type partReader struct {
	*Session
	converter
	fields    []schema.Field
	file      *File
	constants []*columnar.Stats // for each field that a folder sets
	stored    []int             // the file's columns that are read
	inputs    []int             // for each field: its place in stored, or -1
}

func (s *Session) readPart(ctx context.Context, q *Query, filter *expr.Filter, p part) (_ columnar.Stream, err error) {
	r := partReader{Session: s, fields: q.Fields, converter: converter{match: matcher(q.IgnoreCase)}}
	if r.constants, err = p.constants(q.Fields, r.match); err != nil {
		return nil, err
	}
	if r.file, err = s.openListed(ctx, p.listed); err != nil {
		return nil, err
	}
	r.julian = r.file.Julian()
	explain := func(err error) error {
		if err != nil {
			err = fmt.Errorf("cannot read the Parquet file %s: %w", p.URI, err)
		}
		return err
	}
	if err := r.choose(); err != nil {
		r.file.Close()
		return nil, explain(err)
	}
	options := parquetio.ReadOptions{Columns: r.stored, Rows: &parquetio.RowRange{From: p.From, To: p.To}}
	var condition read.Condition
	if filter != nil {
		condition = filter
		options.Keep = func(stats func(int) columnar.Stats) bool {
			return filter.MayMatch(func(i int) columnar.Stats { return r.stats(i, stats) })
		}
	}
	rows := columnar.Map(r.file.Read(ctx, options), func(b *columnar.Batch) (*columnar.Batch, error) {
		out, err := r.conform(b)
		return out, explain(err)
	})
	rows = read.Where(s.Resources, rows, condition, read.AllColumns(q.Fields), len(q.Fields)-q.Outputs)
	return columnar.Finally(rows, r.file.Close), nil
}

func (r *partReader) choose() error {
	have := r.file.Fields()
	names := schema.Names(have)
	r.inputs = slices.Repeat([]int{-1}, len(r.fields))
	for i, f := range r.fields {
		at := r.match.find(names, f.Name)
		if at < 0 || r.constants[i] != nil {
			continue
		}
		if err := r.check(have[at].Type, f.Type, f.Name); err != nil {
			return err
		}
		if r.inputs[i] = slices.Index(r.stored, at); r.inputs[i] < 0 {
			r.inputs[i], r.stored = len(r.stored), append(r.stored, at)
		}
	}
	return nil
}

// stats describes a field, given the statistics of the file's columns.
func (r *partReader) stats(i int, stored func(int) columnar.Stats) columnar.Stats {
	switch {
	case r.constants[i] != nil:
		return *r.constants[i]
	case r.inputs[i] < 0:
		return columnar.Stats{Rows: 1, Nulls: 1}
	}
	at := r.stored[r.inputs[i]]
	have, want := r.file.Fields()[at].Type, r.fields[i].Type
	if r.julian && (have.Kind == schema.Date || have.Kind == schema.Timestamp) {
		return columnar.UnknownStats(1)
	}
	return stored(at).Evolve(r.Budget, have, want)
}

func (r *partReader) conform(b *columnar.Batch) (*columnar.Batch, error) {
	out := &columnar.Batch{Len: b.Len, Columns: make([]*columnar.Column, len(r.fields)), Arena: r.Budget.NewArena()}
	out.Arena.Hold(b.Arena)
	for i := range r.fields {
		var err error
		if out.Columns[i], err = r.column(out.Arena, b, i); err != nil {
			out.Release()
			return nil, err
		}
	}
	return out, nil
}

func (r *partReader) column(arena *offheap.Arena, b *columnar.Batch, i int) (*columnar.Column, error) {
	switch f, constant := r.fields[i], r.constants[i]; {
	case r.inputs[i] >= 0:
		return r.convert(arena, b.Columns[r.inputs[i]], f.Type, f.Name)
	case constant != nil && constant.Nulls == 0:
		return columnar.Repeat(arena, columnar.FromValues(arena, f.Type, constant.Min), b.Len)
	default:
		return columnar.Nulls(arena, f.Type, b.Len), nil
	}
}
