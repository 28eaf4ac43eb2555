package verify

import (
	"bytes"
	"slices"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/columnar"
	"lakeio/native/internal/datafile"
	"lakeio/native/internal/keys"
	"lakeio/native/internal/merge"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/partition"
	"lakeio/native/internal/schema"
)

// rows checks the batches of one file as they pass.
type rows struct {
	budget *offheap.Budget
	meta   *catalog.File
	fields []schema.Field
	stats  []columnar.Stats

	// Positions in fields. Each is empty, or -1, if there is nothing to check.
	key, hashed, sources []int
	kind                 int
	partitioning         partition.Spec

	count       int64
	nulls       []int64
	flags       merge.Kind
	first, last []byte
	continued   bool // the last row said that the next has its key
}

func newRows(budget *offheap.Budget, r Request, fields []schema.Field) (*rows, error) {
	c := &rows{
		budget: budget, meta: r.File, fields: fields,
		kind: schema.Position(fields, merge.KindField.ID), nulls: make([]int64, len(fields)),
	}
	for _, field := range fields {
		c.stats = append(c.stats, datafile.Statistics(budget, r.File, field))
	}
	if r.Changelog {
		return c, nil
	}
	if c.key = schema.Positions(fields, r.Table.Key); slices.Contains(c.key, -1) {
		return nil, flaw(Catalog, "it lacks a column of the primary key")
	}
	if r.File.Buckets > 1 {
		if c.hashed = schema.Positions(fields, r.Table.HashBy); slices.Contains(c.hashed, -1) {
			return nil, flaw(Catalog, "it lacks a column that chooses its bucket")
		}
	}
	if id := r.File.Partitioning; id < 0 || int(id) >= len(r.Table.Partitionings) {
		return nil, flaw(Catalog, "the catalog gives it the partitioning %d, which the table never had", id)
	}
	// A file that was rewritten after a column of its former partitioning was dropped cannot be placed.
	c.partitioning = r.Table.Partitionings[r.File.Partitioning]
	if c.sources = schema.Positions(fields, c.partitioning.Sources()); slices.Contains(c.sources, -1) {
		c.sources = nil
	}
	return c, nil
}

func (c *rows) add(b *columnar.Batch) error {
	arena := c.budget.NewArena()
	defer arena.Release()
	var kinds []merge.Kind
	if c.kind >= 0 {
		kinds = b.Columns[c.kind].Data[:b.Len]
	}
	for _, kind := range kinds {
		c.flags |= kind
	}
	if err := c.checkOrder(arena, b, kinds); err != nil {
		return err
	}
	if err := c.checkPlace(arena, b); err != nil {
		return err
	}
	for i, column := range b.Columns {
		c.nulls[i] += int64(column.NullCount())
		if row := firstOutside(arena, column, c.stats[i]); row >= 0 {
			return flaw(Statistics, "row %d has a value of %q outside the bounds that the catalog holds",
				c.number(row), c.fields[i].Name)
		}
	}
	c.count += int64(b.Len)
	return nil
}

// number counts a row of the present batch from 1 in its file.
func (c *rows) number(row int) int64 { return c.count + int64(row) + 1 }

func (c *rows) checkOrder(arena *offheap.Arena, b *columnar.Batch, kinds []merge.Kind) error {
	if len(c.key) == 0 {
		return nil
	}
	encoded, err := keys.Encode(arena, schema.At(b.Columns, c.key))
	if err != nil {
		return err
	}
	if c.count == 0 {
		c.first = append([]byte{}, encoded.Value(0)...)
	}
	previous := c.last
	for row := range b.Len {
		key := encoded.Value(row)
		if row > 0 || c.count > 0 {
			switch order := bytes.Compare(previous, key); {
			case order > 0:
				return flaw(Order, "row %d has a smaller key than the row before it", c.number(row))
			case order == 0 && !c.continued:
				return flaw(Order, "row %d repeats the key of the row before it", c.number(row))
			}
		}
		previous, c.continued = key, kinds != nil && kinds[row]&merge.Continued != 0
	}
	c.last = append([]byte{}, previous...)
	return nil
}

func (c *rows) checkPlace(arena *offheap.Arena, b *columnar.Batch) error {
	if len(c.hashed) > 0 {
		for row, hash := range keys.Hash(arena, schema.At(b.Columns, c.hashed)) {
			if bucket := keys.Bucket(hash, c.meta.Buckets); bucket != c.meta.Bucket {
				return flaw(Placement, "row %d belongs in bucket %d of %d, and the file is in bucket %d",
					c.number(row), bucket, c.meta.Buckets, c.meta.Bucket)
			}
		}
	}
	if len(c.sources) == 0 {
		return nil
	}
	values, err := c.partitioning.Values(arena, schema.At(b.Columns, c.sources))
	if err != nil {
		return err
	}
	for row := range b.Len {
		if !bytes.Equal(values.Value(row), c.meta.Partition) {
			return flaw(Placement, "row %d belongs in another partition than the file", c.number(row))
		}
	}
	return nil
}

func (c *rows) finish() error {
	if int64(c.flags) != c.meta.Flags {
		return flaw(Statistics, "its rows have the kinds %04b, and the catalog says %04b", c.flags, c.meta.Flags)
	}
	if len(c.key) > 0 && (bytes.Compare(c.first, c.meta.MinKey) < 0 || bytes.Compare(c.last, c.meta.MaxKey) > 0) {
		return flaw(Statistics, "it has keys outside the range that the catalog holds")
	}
	for i, stats := range c.stats {
		if stats.Nulls >= 0 && stats.Nulls != c.nulls[i] {
			return flaw(Statistics, "%q has %d NULLs, and the catalog counts %d", c.fields[i].Name, c.nulls[i], stats.Nulls)
		}
	}
	return nil
}
