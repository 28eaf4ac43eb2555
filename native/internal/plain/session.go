// Package plain treats Parquet files and folders that belong to no lake as one set of rows.
//
// Reading: paths become files (listing.go), their footers and the names of their folders give the
// columns (columns.go, partitions.go), the files are packed into splits (plan.go), and a split
// reads its files as those columns (split.go, convert.go).
//
// Writing: each task stages one file (writer.go), and the job publishes them (publish.go).
package plain

import (
	"context"
	"sync"

	"lakeio/native/internal/datafile"
	"lakeio/native/internal/parquetio"
	"lakeio/native/internal/store"
)

// requestWorkers is how many listings, footers or completions are awaited at once.
const requestWorkers = 32

// Session reaches files under one set of options. It is safe for concurrent use.
type Session struct {
	*datafile.Resources
	config store.Config

	mu      sync.Mutex
	buckets map[string]store.Stager
}

// NewSession returns a session, which must be closed.
func NewSession(resources *datafile.Resources, config store.Config) *Session {
	return &Session{Resources: resources, config: config, buckets: map[string]store.Stager{}}
}

// Close frees the idle connections.
func (s *Session) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, bucket := range s.buckets {
		bucket.Close()
	}
}

// place is a file or a folder in a store. An empty path is the store's root.
type place struct {
	store store.Stager
	path  string
}

func (p place) String() string { return p.store.Location(p.path) }

func (p place) child(name string) place {
	if p.path != "" {
		name = p.path + "/" + name
	}
	return place{p.store, name}
}

func (s *Session) locate(ctx context.Context, uri string, links store.Links) (p place, err error) {
	var root string
	if root, p.path, err = store.Top(uri); err != nil {
		return p, err
	}
	if _, local := store.IsLocal(root); local {
		p.store, err = store.Open(ctx, root, store.Config{Links: links})
		return p, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if p.store = s.buckets[root]; p.store == nil {
		if p.store, err = store.Open(ctx, root, s.config); err == nil {
			s.buckets[root] = p.store
		}
	}
	return p, err
}

// File is a Parquet file that is open.
type File struct {
	*parquetio.File
	source store.File
}

// Close follows the closing of the file's streams.
func (f *File) Close() { _ = f.source.Close() } // it was only read

// Open reads the footer of a file. Its size is -1 if unknown.
func (s *Session) Open(ctx context.Context, uri string, size int64, o parquetio.OpenOptions) (_ *File, err error) {
	at, err := s.locateFile(ctx, uri)
	if err != nil {
		return nil, err
	}
	f := new(File)
	if f.source, err = at.store.Open(ctx, at.path, size); err != nil {
		return nil, err
	}
	o.Budget, o.Pool, o.Name = s.Budget, s.Pool, at.String()
	if f.File, err = parquetio.Open(ctx, f.source, o); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (s *Session) locateFile(ctx context.Context, uri string) (place, error) {
	if _, _, err := store.Split(uri); err != nil {
		return place{}, err
	}
	return s.locate(ctx, uri, store.FollowLinks)
}

func (s *Session) openListed(ctx context.Context, f listed) (*File, error) {
	return s.Open(ctx, f.URI, f.Bytes, parquetio.OpenOptions{Int96Instants: true, ExactInt96: f.ExactInt96})
}
