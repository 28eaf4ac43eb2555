package lakeio

import (
	"context"
	"maps"

	"github.com/apache/arrow-go/v18/arrow"

	"lakeio/native/internal/schema"
)

// Description is what a table is now.
type Description struct {
	ID     string        `json:"id"`
	Name   string        `json:"name"`
	Schema *arrow.Schema `json:"-"`
	TableSpec
	// SchemaVersion counts the changes to the columns and the TableSpec, from 1.
	SchemaVersion int64 `json:"schema_version"`
	// Partitions is PartitionBy, parsed.
	Partitions []PartitionField `json:"partitions"`
	// BucketKey are the columns that are hashed to choose a bucket.
	BucketKey []string `json:"bucket_key"`
	// Snapshot is the latest.
	Snapshot SnapshotID `json:"snapshot"`
	// Buckets is 0 if rows are unordered.
	Buckets int `json:"buckets"`
	// MergeEngine is empty for a keyless table.
	MergeEngine string `json:"merge_engine"`
	// UsesUpdateBefore says whether a -U that its +U follows affects the result.
	UsesUpdateBefore bool `json:"uses_update_before"`
}

// PartitionField is one term of a partitioning.
type PartitionField struct {
	// Transform is "identity", "year", "month", "day", "hour", "bucket" or "truncate".
	Transform string `json:"transform"`
	Parameter int    `json:"parameter,omitempty"`
	Column    string `json:"column"`
}

// Describe returns the table's columns, options and state.
func (t *Table) Describe(ctx context.Context) (Description, error) {
	return call(ctx, t.lake, func(ctx context.Context) (Description, error) {
		s, err := t.loadKept(ctx)
		if err != nil {
			return Description{}, err
		}
		d := Description{
			ID:     string(s.record.ID),
			Name:   s.record.Name.String(),
			Schema: schema.ToArrow(s.def.Fields),
			TableSpec: TableSpec{
				PrimaryKey:  s.def.Names(s.def.Key),
				PartitionBy: s.def.Partitioning().Terms(s.def.Fields),
				Options:     map[string]string{},
				Properties:  map[string]string{},
				Comment:     s.def.Comment,
			},
			SchemaVersion: int64(s.def.version),
			Partitions:    []PartitionField{},
			BucketKey:     s.def.Names(s.def.HashBy),
			Snapshot:      SnapshotID(s.record.LastSnapshot),
			Buckets:       s.record.Buckets,
		}
		maps.Copy(d.Options, s.def.Options)
		maps.Copy(d.Properties, s.def.Properties)
		for _, f := range s.def.Partitioning() {
			d.Partitions = append(d.Partitions, PartitionField{string(f.Transform), f.Parameter, s.def.Names([]schema.FieldID{f.Source})[0]})
		}
		if s.def.Keyed() {
			d.MergeEngine, d.UsesUpdateBefore = string(s.def.Rules.Engine), s.def.Rules.UsesUpdateBefore()
		}
		return d, nil
	})
}
