// Package store reads and writes whole files on a disk, in an object store or in HDFS.
package store

import (
	"context"
	"io"
	"time"
)

// Store is a tree of files under one root. Paths are relative to it and use slashes. It is safe
// for concurrent use, and its errors have a class and never hold a secret.
type Store interface {
	// Open prepares to read a file. A size that is known saves a request; -1 asks the store.
	// A missing file gives errs.NotFound, here or on the first read.
	Open(ctx context.Context, path string, size int64) (File, error)

	// Create starts a file. It appears at path, whole, when the upload is finished, and replaces
	// any that was there. ctx governs the whole upload.
	Create(ctx context.Context, path string) (Upload, error)

	// PutNew writes a small file durably, or gives errs.AlreadyExists. Of racing callers one wins.
	PutNew(ctx context.Context, path string, data []byte) error

	// Delete removes a file. One that is missing is no error.
	Delete(ctx context.Context, path string) error

	// DeleteAll removes a folder and all that is under it.
	DeleteAll(ctx context.Context, folder string) error

	// List visits every file under a folder, in no fixed order. No read or commit may call it.
	List(ctx context.Context, folder string, visit func(Entry) error) error

	// ListUploads returns the uploads under a folder that have begun and not ended, of any process.
	// It leaves out those that List shows as temporary files, and those that it may not ask for.
	ListUploads(ctx context.Context, folder string) ([]Unfinished, error)

	// AbortUpload removes an upload that ListUploads found, and never a file of the same path. One
	// that has ended is no error.
	AbortUpload(ctx context.Context, upload Unfinished) error

	// Location returns the absolute path or the URI of a path, for users and for other tools.
	Location(path string) string

	// Close frees idle connections and buffers.
	Close()
}

// Entry is a file that List found.
type Entry struct {
	Path     string
	Size     int64
	Modified time.Time
}

// File is an open file. It is safe for concurrent use.
type File interface {
	Size() int64

	// ReadAt fills p, in parallel requests if it is large. A file that is too short gives
	// errs.Corrupt. Nothing touches p after the call returns.
	ReadAt(ctx context.Context, p []byte, offset int64) error

	// Remote reports whether a read has a latency that prefetching should hide.
	Remote() bool

	Close() error
}

// Upload is a file being written, by one goroutine at a time. Write keeps no reference to its
// argument, and may return before the bytes are stored.
type Upload interface {
	io.Writer

	// Finish returns when the file is durable. After an error nothing is left to abort.
	Finish() error

	// Abort removes what was written. After Finish it does nothing.
	Abort()
}
