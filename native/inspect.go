package lakeio

import (
	"context"
	"encoding/binary"
	"maps"
	"slices"
	"time"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/options"
	"lakeio/native/internal/schema"
)

// InspectOptions say which facts about a table to stream.
type InspectOptions struct {
	// What is "snapshots", "files", "partitions", "tags" or "consumers".
	What string `json:"what"`
	// Snapshot is the one whose files or partitions to list. By default it is the latest.
	Snapshot *SnapshotID `json:"snapshot"`
}

// Inspect streams, as records, what methods such as Snapshots and Files return.
func (t *Table) Inspect(ctx context.Context, o InspectOptions) (*Reader, error) {
	views := map[string]func() (*Reader, error){
		"snapshots": func() (*Reader, error) {
			snapshots, err := t.Snapshots(ctx)
			return tabulate(ctx, t.lake, snapshots, err,
				number("id", func(s Snapshot) int64 { return int64(s.ID) }),
				instant("time", func(s Snapshot) time.Time { return s.Time }),
				text("operation", func(s Snapshot) string { return s.Operation }),
				number("added_files", func(s Snapshot) int64 { return s.AddedFiles }),
				number("removed_files", func(s Snapshot) int64 { return s.RemovedFiles }),
				number("added_rows", func(s Snapshot) int64 { return s.AddedRows }))
		},
		"files": func() (*Reader, error) {
			files, err := t.Files(ctx, o.Snapshot)
			return tabulate(ctx, t.lake, files, err,
				text("path", func(f File) string { return f.Path }),
				number("rows", func(f File) int64 { return f.Rows }),
				number("bytes", func(f File) int64 { return f.Bytes }),
				number("bucket", func(f File) int64 { return int64(f.Bucket) }),
				number("run", func(f File) int64 { return int64(f.Run) }),
				number("snapshot", func(f File) int64 { return int64(f.Snapshot) }),
				text("partition", func(f File) string { return f.Partition }))
		},
		"partitions": func() (*Reader, error) {
			partitions, err := t.Partitions(ctx, o.Snapshot)
			return tabulate(ctx, t.lake, partitions, err,
				text("partition", func(p Partition) string { return p.Name }),
				number("rows", func(p Partition) int64 { return p.Rows }),
				number("bytes", func(p Partition) int64 { return p.Bytes }),
				number("files", func(p Partition) int64 { return p.Files }),
				number("snapshot", func(p Partition) int64 { return int64(p.Snapshot) }))
		},
		"tags": func() (*Reader, error) {
			tags, err := t.Tags(ctx)
			return tabulate(ctx, t.lake, tags, err,
				text("name", func(t Tag) string { return t.Name }),
				number("snapshot", func(t Tag) int64 { return int64(t.Snapshot) }),
				instant("created", func(t Tag) time.Time { return t.Created }))
		},
		"consumers": func() (*Reader, error) {
			consumers, err := t.Consumers(ctx)
			return tabulate(ctx, t.lake, consumers, err,
				text("name", func(c Consumer) string { return c.Name }),
				number("snapshot", func(c Consumer) int64 { return int64(c.Snapshot) }),
				instant("updated", func(c Consumer) time.Time { return c.Updated }))
		},
	}
	var what string
	if err := options.OneOf(&what, slices.Sorted(maps.Keys(views))...).Parse("what", o.What); err != nil {
		return nil, err
	}
	return views[what]()
}

// A fact is one column of a view of values of T.
type fact[T any] struct {
	field schema.Field
	value func(T) []byte
}

func text[T any](name string, get func(T) string) fact[T] {
	return fact[T]{schema.Field{Name: name, Type: &schema.Type{Kind: schema.String}}, func(v T) []byte { return []byte(get(v)) }}
}

func number[T any](name string, get func(T) int64) fact[T] {
	return fact[T]{schema.Field{Name: name, Type: &schema.Type{Kind: schema.Int64}}, func(v T) []byte {
		return binary.LittleEndian.AppendUint64(nil, uint64(get(v)))
	}}
}

func instant[T any](name string, get func(T) time.Time) fact[T] {
	f := number(name, func(v T) int64 { return get(v).UnixMicro() })
	f.field.Type = &schema.Type{Kind: schema.Timestamp, Unit: schema.Micros, Zone: "UTC"}
	return f
}

// tabulate streams the rows, or returns the error that came with them.
func tabulate[T any](ctx context.Context, l *Lake, rows []T, err error, facts ...fact[T]) (*Reader, error) {
	const batchRows = 8192
	if err != nil {
		return nil, err
	}
	fields := make([]schema.Field, len(facts))
	for i, f := range facts {
		fields[i] = f.field
	}
	var batches []columnar.Opener
	for some := range slices.Chunk(rows, batchRows) {
		batches = append(batches, func() (columnar.Stream, error) {
			r := l.resources
			b, err := columnar.Build(r.Budget, r.Pool, len(some), len(facts), func(arena *offheap.Arena, c int) (*columnar.Column, error) {
				values := make([][]byte, len(some))
				for i, row := range some {
					values[i] = facts[c].value(row)
				}
				return columnar.FromValues(arena, fields[c].Type, values...), nil
			})
			return columnar.Of(b), err
		})
	}
	return l.stream(context.WithoutCancel(ctx), schema.ToArrow(fields), func(context.Context) columnar.Stream {
		return columnar.Chain(batches...)
	})
}
