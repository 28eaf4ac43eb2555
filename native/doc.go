// Package lakeio reads and writes streaming lakehouse tables: Parquet files in a warehouse, with a
// SQL catalog that says which of them make up each snapshot.
//
// Connect opens a Lake, which creates and opens each Table. A Writer adds rows and commits them, at
// once or in two phases. A Scan reads the merged rows of one snapshot. Rows are Arrow records.
//
// A Lake, a Table and a Scan are safe for concurrent use. Every error has a Class.
package lakeio

import (
	"lakeio/native/internal/catalog"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/offheap"
)

// Release is the version of the library.
const Release = "0.5.0"

// FormatVersion is the format that this release writes, and the newest that it reads.
const FormatVersion = catalog.FormatVersion

// Class is a kind of failure. Test for one with errors.Is. Its number is the code of the C API.
type Class = errs.Class

// The classes of error.
const (
	// ErrInvalidInput is a bad argument, option or row, or something that is closed.
	ErrInvalidInput = errs.InvalidInput
	// ErrNotFound says that there is no such database, table, snapshot or file.
	ErrNotFound = errs.NotFound
	// ErrAlreadyExists says that a name is taken.
	ErrAlreadyExists = errs.AlreadyExists
	// ErrConflict says that another operation came first, and that nothing was committed.
	ErrConflict = errs.Conflict
	// ErrCommitUnknown says that a commit may have landed. Committing the same write again is safe.
	ErrCommitUnknown = errs.CommitUnknown
	// ErrSnapshotExpired says that a snapshot is no longer kept.
	ErrSnapshotExpired = errs.SnapshotExpired
	// ErrCorrupt says that a file or the catalog is damaged.
	ErrCorrupt = errs.Corrupt
	// ErrStorage says that the disk, the object store or the database failed or refused.
	ErrStorage = errs.Storage
	// ErrCancelled says that a context, or closing the lake, ended the call.
	ErrCancelled = errs.Cancelled
	// ErrInternal is a bug in lakeio.
	ErrInternal = errs.Internal
)

// ClassOf returns the class of an error of this package.
func ClassOf(err error) Class { return errs.ClassOf(err) }

// Errorf formats an error of a class. A write whose input fails with one keeps that class.
func Errorf(class Class, format string, args ...any) error { return errs.New(class, format, args...) }

// MemoryInUse returns the off-heap bytes that the process holds, in unreleased records too.
func MemoryInUse() int64 { return offheap.InUse() }
