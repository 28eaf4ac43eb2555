package catalog

import (
	"cmp"
	"context"
	"io/fs"

	"lakeio/native/internal/errs"
)

// MaxPathBytes limits the path of a file.
const MaxPathBytes = 1024

// Position orders the runs of a bucket: the rows of a later run apply later.
type Position struct {
	// Snapshot committed the newest row of the run.
	Snapshot SnapshotID `json:"snapshot"`
	// Order counts the runs of that commit from 0.
	Order int64 `json:"order"`
}

// Compare returns a negative number if p is older than other, 0 if equal, else a positive one.
func (p Position) Compare(other Position) int {
	return cmp.Or(cmp.Compare(p.Snapshot, other.Snapshot), cmp.Compare(p.Order, other.Order))
}

// File describes a data file. Staged writes and splits carry its JSON form, and outlive releases
// in checkpoints, so the keys never change. An empty byte string reads back as nil.
type File struct {
	// Path is relative to the table's folder, with slashes.
	Path         string         `json:"path"`
	Partitioning PartitioningID `json:"partitioning,omitempty"`
	// Partition is empty in a table that has no partitions.
	Partition []byte `json:"partition,omitempty"`
	// Bucket is one of Buckets. Both are 0 in a table whose rows have no order.
	Bucket      int    `json:"bucket"`
	Buckets     int    `json:"buckets"`
	Rows        int64  `json:"rows"`
	Bytes       int64  `json:"bytes"`
	FooterBytes int64  `json:"footer_bytes"`
	FooterCRC   uint32 `json:"footer_crc"`
	Flags       int64  `json:"flags,omitempty"`
	MinKey      []byte `json:"min_key,omitempty"`
	MaxKey      []byte `json:"max_key,omitempty"`
	Statistics  []byte `json:"statistics,omitempty"`

	// DefinitionVersion is the one that the file was written under. Commit takes it from the
	// staged write; the outputs of a compaction must state it.
	DefinitionVersion DefinitionVersion `json:"definition_version,omitempty"`

	// The catalog sets the rest when it commits the file.

	Position Position `json:"position,omitzero"`
	// Index counts the files of a run from 0, in key order.
	Index int `json:"index,omitempty"`
	// Write is the write that made the file.
	Write WriteID `json:"write,omitempty"`
	// Added is the snapshot from which this row is live.
	Added SnapshotID `json:"added,omitempty"`
	// Epoch is set by a listing, so that a rewrite of the file can tell whether a rollback came
	// after it. It is 0 in a table that has had none.
	Epoch SnapshotID `json:"epoch,omitempty"`
}

// SameBucket reports whether two files are in one bucket of one partition.
func (f *File) SameBucket(other *File) bool { return f.compareBucket(other) == 0 }

func (f *File) partition() Partition { return Partition{f.Partitioning, f.Partition} }

func (f *File) compareBucket(other *File) int {
	return cmp.Or(
		f.partition().compare(other.partition()),
		cmp.Compare(f.Bucket, other.Bucket),
		cmp.Compare(f.Buckets, other.Buckets),
	)
}

func checkPathText(path string) error { return checkText("file path", path, MaxPathBytes) }

func (f *File) check() error {
	if err := checkPathText(f.Path); err != nil {
		return err
	}
	switch {
	case !fs.ValidPath(f.Path) || f.Path == ".":
		return errs.New(errs.InvalidInput, "the file path %q must lie inside the table's folder", f.Path)
	case f.Buckets < 0 || f.Bucket < 0 || f.Bucket >= max(f.Buckets, 1):
		return errs.New(errs.InvalidInput, "the file %q cannot be in bucket %d of %d", f.Path, f.Bucket, f.Buckets)
	case f.Rows < 0 || f.Bytes < 0 || f.FooterBytes < 0:
		return errs.New(errs.InvalidInput, "the file %q has a negative size", f.Path)
	default:
		return nil
	}
}

// pathSet catches a path that one commit names twice.
type pathSet map[string]bool

// add checks files, and adds their paths.
func (seen pathSet) add(files []File) error {
	for i := range files {
		file := &files[i]
		if err := file.check(); err != nil {
			return err
		}
		if seen[file.Path] {
			return errs.New(errs.InvalidInput, "the commit names the file %q twice", file.Path)
		}
		seen[file.Path] = true
	}
	return nil
}

// addBucket is add for files that must all share the bucket of like.
func (seen pathSet) addBucket(files []File, like *File) error {
	if err := seen.add(files); err != nil {
		return err
	}
	for i := range files {
		if !files[i].SameBucket(like) {
			return errs.New(errs.InvalidInput,
				"the files %q and %q must be in the same partition and bucket", like.Path, files[i].Path)
		}
	}
	return nil
}

// notNull keeps the drivers from storing an empty byte string as NULL.
func notNull(value []byte) []byte {
	if value == nil {
		return []byte{}
	}
	return value
}

const (
	fileColumns = `path, added_snapshot, partitioning_id, partition_value, bucket, buckets,
		run_snapshot, run_order, run_index, definition_version, write_id,
		row_count, file_bytes, footer_bytes, footer_crc, flags, min_key, max_key, statistics`
	insertFile = "INSERT INTO lakeio_files (table_id, partition_key, " + fileColumns + ") VALUES"
)

func (f *File) columns() []any {
	return []any{
		&f.Path, &f.Added, &f.Partitioning, &f.Partition, &f.Bucket, &f.Buckets,
		&f.Position.Snapshot, &f.Position.Order, &f.Index, &f.DefinitionVersion, &f.Write,
		&f.Rows, &f.Bytes, &f.FooterBytes, &f.FooterCRC, &f.Flags, &f.MinKey, &f.MaxKey, &f.Statistics,
	}
}

// appendValues appends the values of fileColumns, in types that the drivers take as they are.
func (f *File) appendValues(args []any) []any {
	return append(args,
		f.Path, int64(f.Added), int64(f.Partitioning), notNull(f.Partition), int64(f.Bucket), int64(f.Buckets),
		int64(f.Position.Snapshot), f.Position.Order, int64(f.Index), int64(f.DefinitionVersion), string(f.Write),
		f.Rows, f.Bytes, f.FooterBytes, int64(f.FooterCRC), f.Flags,
		notNull(f.MinKey), notNull(f.MaxKey), notNull(f.Statistics))
}

func (tx *transaction) insertFiles(ctx context.Context, table TableID, files []File) error {
	return insertRows(ctx, tx, insertFile, files, func(args []any, f *File) []any {
		return f.appendValues(append(args, string(table), partitionKey(f.Partition)))
	})
}

func (tx *transaction) appendFiles(ctx context.Context, files []File, query string, args ...any) ([]File, error) {
	var file File
	var invalid error
	err := tx.each(ctx, query, args, file.columns(), func() {
		invalid = cmp.Or(invalid, file.check())
		files = append(files, file)
	})
	if err == nil && invalid != nil {
		err = tx.corruptf("%s", invalid.Error())
	}
	return files, err
}
