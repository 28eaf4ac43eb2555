// Package verify compares a data file with what the catalog says of it.
//
// Readers trust a file's row in the catalog without opening the file: its partition, bucket, key
// range, statistics and flags decide what is pruned and what is merged. So each is derived again
// from the rows, in the types that the file was written with, which widening never reorders.
package verify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/columnar"
	"lakeio/native/internal/datafile"
	"lakeio/native/internal/definition"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/parquetio"
)

// Kind is a class of damage.
type Kind string

// The kinds.
const (
	Missing    Kind = "missing"
	Size       Kind = "size"
	Checksum   Kind = "checksum"
	RowCount   Kind = "row-count"
	Order      Kind = "order"
	Placement  Kind = "placement"
	Statistics Kind = "statistics"
	Catalog    Kind = "catalog"
)

// Flaw is the first thing found wrong with a file.
type Flaw struct {
	Kind  Kind
	Cause string
}

func (f *Flaw) Error() string { return f.Cause }

func flaw(kind Kind, format string, args ...any) *Flaw {
	return &Flaw{kind, fmt.Sprintf(format, args...)}
}

// Request is a file to verify.
type Request struct {
	File *catalog.File
	// Table is the definition that the file was written under.
	Table *definition.Table
	// Changelog files are neither sorted nor pruned by their place.
	Changelog bool
	// Quick reads only the footer.
	Quick bool
}

// Result is what is known of a file.
type Result struct {
	// Flaw is nil if the file is sound.
	Flaw *Flaw
	// First and Last are its encoded keys, or nil if they are unknown.
	First, Last []byte
}

// File verifies one file. An error means that it could not be judged.
func File(ctx context.Context, folder *datafile.Folder, r Request) (Result, error) {
	result, err := inspect(ctx, folder, r)
	if found, ok := errors.AsType[*Flaw](err); ok {
		return Result{Flaw: found}, nil
	}
	switch {
	case errors.Is(err, errs.NotFound):
		return Result{Flaw: flaw(Missing, "the file is not in the store")}, nil
	case errors.Is(err, errs.Corrupt):
		return Result{Flaw: flaw(Checksum, "%s", bareCause(err))}, nil
	default:
		return result, err
	}
}

// bareCause leaves out the file's name and the remedy, which a report gives apart.
func bareCause(err error) string {
	cause := err.Error()
	if _, rest, found := strings.Cut(cause, " is damaged: "); found {
		cause = rest
	}
	return strings.TrimSuffix(cause, "; restore it from a copy")
}

func inspect(ctx context.Context, folder *datafile.Folder, r Request) (Result, error) {
	meta, path := r.File, folder.Path(r.File.Path)
	source, err := folder.Store.Open(ctx, path, -1)
	if err != nil {
		return Result{}, err
	}
	defer func() { _ = source.Close() }() // it was only read
	if source.Size() != meta.Bytes {
		return Result{}, flaw(Size, "it has %d bytes, and was written with %d", source.Size(), meta.Bytes)
	}
	file, err := parquetio.Open(ctx, source, parquetio.OpenOptions{
		Budget: folder.Budget, Pool: folder.Pool, Name: folder.Store.Location(path),
		FooterBytes: meta.FooterBytes, FooterCRC: meta.FooterCRC,
	})
	if err != nil {
		return Result{}, err
	}
	if file.Rows() != meta.Rows {
		return Result{}, flaw(RowCount, "it has %d rows, and the catalog counts %d", file.Rows(), meta.Rows)
	}
	if r.Quick {
		return boundsOf(meta), nil
	}
	if err := file.VerifyUnread(ctx); err != nil {
		return Result{}, err
	}
	rows, err := newRows(folder.Budget, r, file.Fields())
	if err != nil {
		return Result{}, err
	}
	options := parquetio.ReadOptions{Columns: make([]int, len(file.Fields())), PrefetchBytes: datafile.RunPrefetch}
	for i := range options.Columns {
		options.Columns[i] = i
	}
	if err := columnar.Each(file.Read(ctx, options), rows.add); err != nil {
		return Result{}, err
	}
	return Result{First: rows.first, Last: rows.last}, rows.finish()
}

// boundsOf takes the keys from the catalog, where they are too short to have been cut.
func boundsOf(meta *catalog.File) Result {
	const surelyWhole = 128
	if len(meta.MinKey) > surelyWhole || len(meta.MaxKey) > surelyWhole {
		return Result{}
	}
	return Result{First: meta.MinKey, Last: meta.MaxKey}
}

// Follows returns a flaw unless a file's keys come after those of the one before it in its run.
func Follows(before, after Result, beforePath string) *Flaw {
	if before.Last == nil || after.First == nil || bytes.Compare(before.Last, after.First) < 0 {
		return nil
	}
	return flaw(Order, "its keys do not follow those of %s, which comes before it in its run", beforePath)
}
