package plain

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"lakeio/native/internal/errs"
	"lakeio/native/internal/parallel"
	"lakeio/native/internal/schema"
	"lakeio/native/internal/store"
)

// Source names a set of files.
type Source struct {
	// URIs are files, folders, or patterns of them in the syntax of path.Match.
	URIs []string `json:"uris"`

	// Recursive takes the files of all subfolders, and no columns from their names.
	Recursive bool `json:"recursive"`

	// IgnoreCase lets columns match whose names differ only in case.
	IgnoreCase bool `json:"ignore_case"`
}

// listed is a file that a Source names.
type listed struct {
	URI       string    `json:"uri"`
	Bytes     int64     `json:"bytes"`
	Partition []setting `json:"partition,omitempty"`

	// ExactInt96 is as in parquetio.OpenOptions. No plan sets it.
	ExactInt96 schema.Unit `json:"-"`
}

// list returns the files in the order of the URIs, and under one URI in the order of their paths.
func (s *Session) list(ctx context.Context, source Source) ([]listed, error) {
	if len(source.URIs) == 0 {
		return nil, errs.New(errs.InvalidInput, "no path was given; name a Parquet file or a folder of them")
	}
	found := make([][]listed, len(source.URIs))
	err := parallel.Each(len(found), requestWorkers, func(i int) (err error) {
		found[i], err = s.listURI(ctx, source.URIs[i], source.Recursive)
		return err
	})
	if err != nil {
		return nil, err
	}
	files := slices.Concat(found...)
	return files, checkPartitions(files)
}

func (s *Session) listURI(ctx context.Context, uri string, recursive bool) ([]listed, error) {
	at, err := s.locate(ctx, uri, store.FollowLinks)
	if err != nil {
		return nil, err
	}
	size, entries, err := at.inspect(ctx)
	if err != nil || size >= 0 {
		return []listed{{URI: at.String(), Bytes: size}}, err
	}
	var pattern []string
	if wild := strings.IndexAny(uri, "*?["); len(entries) == 0 && wild >= 0 {
		fixed := strings.LastIndexByte(uri[:wild], '/') + 1
		pattern = strings.Split(strings.TrimSuffix(uri[fixed:], "/"), "/")
		if at, err = s.locate(ctx, cmp.Or(uri[:fixed], "."), store.FollowLinks); err != nil {
			return nil, err
		}
		if entries, err = at.entries(ctx); err != nil {
			return nil, err
		}
		entries = slices.DeleteFunc(entries, func(e store.Entry) bool { return !matches(pattern, e.Path) })
	}
	if len(entries) == 0 {
		return nil, errs.New(errs.NotFound, "there is no file at or under %s; check the path", uri)
	}
	var files []listed
	for _, entry := range entries {
		if !holdsRows(entry) {
			continue
		}
		file := listed{URI: at.child(entry.Path).String(), Bytes: entry.Size}
		if below := strings.Split(entry.Path, "/")[len(pattern):]; !recursive && len(below) > 1 {
			if file.Partition, err = parseFolders(below[:len(below)-1], file.URI); err != nil {
				return nil, err
			}
		}
		files = append(files, file)
	}
	return files, nil
}

// inspect returns the size of the file at a place, or else -1 and the files under it. It asks both
// questions at once, since each takes a round trip.
func (p place) inspect(ctx context.Context) (size int64, entries []store.Entry, err error) {
	size = -1
	asFile := parallel.Go(func() error {
		if p.path == "" {
			return nil
		}
		file, err := p.store.Open(ctx, p.path, -1)
		if err != nil {
			return err
		}
		size = file.Size()
		return file.Close()
	})
	entries, err = p.entries(ctx)
	switch fileErr := asFile.Wait(); {
	case len(entries) > 0 && size <= 0: // some tools mark a folder with an empty object
		return -1, entries, err
	case size >= 0:
		return size, nil, nil
	case err != nil || errors.Is(fileErr, errs.NotFound) || errors.Is(fileErr, errs.InvalidInput):
		return -1, nil, err
	default:
		return -1, nil, fileErr
	}
}

// entries returns all files under a folder, in order, with paths relative to it.
func (p place) entries(ctx context.Context) (entries []store.Entry, err error) {
	prefix := p.child("").path
	err = p.store.List(ctx, p.path, func(e store.Entry) error {
		e.Path = strings.TrimPrefix(e.Path, prefix)
		entries = append(entries, e)
		return nil
	})
	slices.SortFunc(entries, func(a, b store.Entry) int { return strings.Compare(a.Path, b.Path) })
	return entries, err
}

// matches reports whether the pattern names a file, or a folder that it is under.
func matches(pattern []string, file string) bool {
	segments := strings.Split(file, "/")
	return len(segments) >= len(pattern) && slices.EqualFunc(pattern, segments[:len(pattern)], func(want, name string) bool {
		matched, _ := path.Match(want, name)
		return matched
	})
}

// holdsRows leaves out what Hadoop's tools hide or use as markers.
func holdsRows(e store.Entry) bool {
	return e.Size > 0 && !strings.HasSuffix(e.Path, "._COPYING_") && !slices.ContainsFunc(strings.Split(e.Path, "/"), func(name string) bool {
		return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && !strings.Contains(name, "=")
	})
}
