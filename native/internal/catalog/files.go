package catalog

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"io/fs"
	"slices"
	"strings"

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
}

// SameBucket reports whether two files are in one bucket of one partition.
func (f *File) SameBucket(other *File) bool { return f.compareBucket(other) == 0 }

func (f *File) compareBucket(other *File) int {
	return cmp.Or(
		cmp.Compare(f.Partitioning, other.Partitioning),
		bytes.Compare(f.Partition, other.Partition),
		cmp.Compare(f.Bucket, other.Bucket),
		cmp.Compare(f.Buckets, other.Buckets),
	)
}

func (f *File) check() error {
	if err := checkText("file path", f.Path, MaxPathBytes); err != nil {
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

// addBucket checks files that must all share the bucket of like, and adds their paths.
func (seen pathSet) addBucket(files []File, like *File) error {
	for i := range files {
		file := &files[i]
		if err := file.check(); err != nil {
			return err
		}
		if !file.SameBucket(like) {
			return errs.New(errs.InvalidInput,
				"the files %q and %q must be in the same partition and bucket", like.Path, file.Path)
		}
		if seen[file.Path] {
			return errs.New(errs.InvalidInput, "the commit names the file %q twice", file.Path)
		}
		seen[file.Path] = true
	}
	return nil
}

// partitionKey stands for a partition value in the index, where PostgreSQL limits an entry's size.
// Keys are equal only if the values are, and sort as they do up to the prefix.
func partitionKey(partition []byte) []byte {
	const prefix = 96
	if len(partition) <= prefix {
		return notNull(partition)
	}
	digest := sha256.Sum256(partition)
	return slices.Concat(partition[:prefix], digest[:])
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
	insertFile = "INSERT INTO lakeio_files (table_id, partition_key, " + fileColumns + ") VALUES "

	selectFiles = "SELECT " + fileColumns + " FROM lakeio_files WHERE table_id = $1 AND added_snapshot <= $2"
	// The files of a snapshot are those of these two queries.
	selectLiveFiles    = selectFiles + " AND removed_snapshot IS NULL"
	selectRemovedFiles = selectFiles + " AND removed_snapshot > $2"
)

func (f *File) columns() []any {
	return []any{
		&f.Path, &f.Added, &f.Partitioning, &f.Partition, &f.Bucket, &f.Buckets,
		&f.Position.Snapshot, &f.Position.Order, &f.Index, &f.DefinitionVersion, &f.Write,
		&f.Rows, &f.Bytes, &f.FooterBytes, &f.FooterCRC, &f.Flags, &f.MinKey, &f.MaxKey, &f.Statistics,
	}
}

func (tx *transaction) insertFiles(ctx context.Context, table TableID, files []File) error {
	for batch := range slices.Chunk(files, tx.dialect.batch) {
		var args []any
		rows := make([]string, len(batch))
		for i := range batch {
			f, before := &batch[i], len(args)
			args = append(args, table, partitionKey(f.Partition),
				f.Path, f.Added, f.Partitioning, notNull(f.Partition), f.Bucket, f.Buckets,
				f.Position.Snapshot, f.Position.Order, f.Index, f.DefinitionVersion, f.Write,
				f.Rows, f.Bytes, f.FooterBytes, f.FooterCRC, f.Flags,
				notNull(f.MinKey), notNull(f.MaxKey), notNull(f.Statistics))
			rows[i] = placeholders(before+1, len(args)-before)
		}
		if err := tx.exec(ctx, insertFile+strings.Join(rows, ", "), args...); err != nil {
			return err
		}
	}
	return nil
}

// Listing is a snapshot with all that is needed to read it.
type Listing struct {
	// Table is the table's present state.
	Table    Table
	Snapshot Snapshot
	// Definition is the current one for Latest and for snapshot 0, and otherwise the snapshot's.
	Definition Definition
	// Files are ordered by partitioning, partition, bucket, position and index.
	Files []File
}

// Files lists the files of a snapshot, which may be Latest or 0, from one consistent read. It
// costs the live files, plus those removed since the snapshot. Its errors are those of Snapshot.
func (c *Catalog) Files(ctx context.Context, table TableID, id SnapshotID) (listing Listing, err error) {
	err = c.read(ctx, func(tx *transaction) error {
		listing, err = tx.listing(ctx, table, id)
		return err
	})
	if err != nil {
		return Listing{}, err
	}
	slices.SortFunc(listing.Files, func(a, b File) int {
		return cmp.Or(a.compareBucket(&b), a.Position.Compare(b.Position), cmp.Compare(a.Index, b.Index))
	})
	return listing, nil
}

func (tx *transaction) listing(ctx context.Context, table TableID, id SnapshotID) (l Listing, err error) {
	if l.Table, err = tx.tableByID(ctx, table, ""); err != nil {
		return l, err
	}
	if l.Snapshot, err = tx.snapshot(ctx, l.Table, id); err != nil {
		return l, err
	}
	if err = tx.loadDefinition(ctx, table, &l.Table.Definition); err != nil {
		return l, err
	}
	l.Definition = l.Table.Definition
	if id > 0 && l.Snapshot.DefinitionVersion != l.Definition.Version {
		l.Definition = Definition{Version: l.Snapshot.DefinitionVersion}
		if err = tx.loadDefinition(ctx, table, &l.Definition); err != nil {
			return l, err
		}
	}
	if l.Snapshot.ID == 0 {
		return l, nil
	}
	l.Files, err = tx.appendFiles(ctx, nil, selectLiveFiles, table, l.Snapshot.ID)
	if err == nil && l.Snapshot.ID < l.Table.LastSnapshot {
		l.Files, err = tx.appendFiles(ctx, l.Files, selectRemovedFiles, table, l.Snapshot.ID)
	}
	return l, err
}

func (tx *transaction) appendFiles(ctx context.Context, files []File, query string, args ...any) ([]File, error) {
	var file File
	var invalid error
	err := tx.each(ctx, query, args, file.columns(), func() {
		for _, value := range [...]*[]byte{&file.Partition, &file.MinKey, &file.MaxKey, &file.Statistics} {
			if len(*value) == 0 {
				*value = nil
			}
		}
		invalid = cmp.Or(invalid, file.check())
		files = append(files, file)
	})
	if err == nil && invalid != nil {
		err = tx.corruptf("%s", invalid.Error())
	}
	return files, err
}
