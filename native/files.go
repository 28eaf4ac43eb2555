package lakeio

import (
	"context"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/datafile"
)

// File is a data file of a snapshot.
type File struct {
	// Path is absolute, or a URI.
	Path        string
	Rows, Bytes int64
	// Partition spells the file's partition for people. It is empty if there is none.
	Partition string
	Bucket    int
	// Run counts the sorted runs of the bucket from 0, oldest first.
	Run int
	// Snapshot added the file.
	Snapshot SnapshotID
}

// Files lists the data files of a snapshot, or of the latest if it is nil.
func (t *Table) Files(ctx context.Context, snapshot *SnapshotID) ([]File, error) {
	return call(ctx, t.lake, func(ctx context.Context) ([]File, error) {
		listing, def, err := t.listAll(ctx, snapshot)
		if err != nil {
			return nil, err
		}
		var files []File
		for _, bucket := range datafile.Buckets(listing.Files) {
			partition := t.partitionName(def, &bucket[0])
			for run, members := range datafile.Runs(bucket) {
				for _, f := range members {
					files = append(files, File{
						Path: t.folder.Store.Location(t.folder.Path(f.Path)), Rows: f.Rows, Bytes: f.Bytes,
						Partition: partition, Bucket: f.Bucket, Run: run, Snapshot: SnapshotID(f.Added),
					})
				}
			}
		}
		return files, nil
	})
}

func (t *Table) partitionName(def *versioned, f *catalog.File) string {
	if bound, ok := def.Partitionings[f.Partitioning].Bind(def.Fields); ok {
		return bound.Describe(t.folder.Budget, f.Partition)
	}
	return ""
}

// Partition totals the files of one partition.
type Partition struct {
	// Name is as File.Partition spells it.
	Name string
	// Rows are as stored, before the merge.
	Rows, Bytes, Files int64
	// Snapshot is the last that added one of the files.
	Snapshot SnapshotID
}

// Partitions lists those that have files in a snapshot, or in the latest if it is nil.
func (t *Table) Partitions(ctx context.Context, snapshot *SnapshotID) ([]Partition, error) {
	return call(ctx, t.lake, func(ctx context.Context) ([]Partition, error) {
		listing, def, err := t.listAll(ctx, snapshot)
		var partitions []Partition
		for _, files := range datafile.Partitions(listing.Files) {
			p := Partition{Name: t.partitionName(def, &files[0]), Files: int64(len(files))}
			p.Rows, p.Bytes = datafile.Size(files)
			for i := range files {
				p.Snapshot = max(p.Snapshot, SnapshotID(files[i].Added))
			}
			partitions = append(partitions, p)
		}
		return partitions, err
	})
}

func (t *Table) listAll(ctx context.Context, snapshot *SnapshotID) (catalog.Listing, *versioned, error) {
	id, err := snapshot.orLatest()
	if err != nil {
		return catalog.Listing{}, nil, err
	}
	listing, def, err := t.list(ctx, id, catalog.Selector{})
	if err != nil {
		return catalog.Listing{}, nil, err
	}
	return listing, def, nil
}
