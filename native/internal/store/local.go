package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"lakeio/native/internal/errs"
)

// local is a folder on a disk. Symbolic links in it are followed: they are its owner's choice.
type local struct {
	uploadsAreFiles

	root   string   // absolute and clean
	synced sync.Map // the folders whose own names are durable
	links  Links
}

// Links says what List does with a symbolic link.
type Links int

// A lake has no use for links, a reader of someone's folder must not miss their files, and an
// overwrite must remove the link, not what it leads to.
const (
	SkipLinks Links = iota
	FollowLinks
	ListLinks
)

func (s *local) Location(path string) string { return filepath.Join(s.root, path) }

func (s *local) Close() {}

func (s *local) resolve(ctx context.Context, path string) (string, error) {
	if err := checkPath(path); err != nil {
		return "", err
	}
	return s.Location(path), cancelled(ctx)
}

func (s *local) Open(ctx context.Context, path string, size int64) (File, error) {
	name, err := s.resolve(ctx, path)
	if err != nil {
		return nil, err
	}
	// Without O_NONBLOCK, opening a named pipe would wait for a writer.
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if isMissing(err) {
		return nil, errs.New(errs.NotFound, "the file %s does not exist", name)
	} else if err != nil {
		return nil, diskError("read", name, err)
	}
	info, err := file.Stat()
	switch {
	case err != nil:
		err = diskError("read", name, err)
	case !info.Mode().IsRegular():
		err = notRegular(name)
	case size >= 0 && size != info.Size():
		err = wrongSize(name, info.Size(), size)
	default:
		return &localFile{file: file, size: info.Size()}, nil
	}
	_ = file.Close()
	return nil, err
}

func (s *local) Delete(ctx context.Context, path string) error {
	name, err := s.resolve(ctx, path)
	if err != nil {
		return err
	}
	if err := os.Remove(name); err != nil && !isMissing(err) {
		return diskError("delete", name, err)
	}
	return nil
}

func (s *local) DeleteAll(ctx context.Context, folder string) error {
	prefix, err := doomedPrefix(folder)
	if err != nil {
		return err
	}
	if err := cancelled(ctx); err != nil {
		return err
	}
	name := s.Location(prefix)
	if _, err := os.Stat(name + "/"); isMissing(err) { // a file is not a folder
		return nil
	}
	if err := os.RemoveAll(name); err != nil {
		return diskError("delete", name, err)
	}
	return nil
}

func (s *local) List(ctx context.Context, folder string, visit func(Entry) error) error {
	prefix, err := folderPrefix(folder)
	if err != nil {
		return err
	}
	return s.walk(ctx, prefix, visit)
}

// walk passes over what is deleted while it runs.
func (s *local) walk(ctx context.Context, prefix string, visit func(Entry) error) error {
	if err := cancelled(ctx); err != nil {
		return err
	}
	entries, err := os.ReadDir(s.Location(prefix))
	if err != nil && !isMissing(err) {
		return diskError("list", s.Location(prefix), err)
	}
	for _, entry := range entries {
		path := prefix + entry.Name()
		info, err := entry.Info()
		isLink := entry.Type()&fs.ModeSymlink != 0
		if isLink && s.links == FollowLinks {
			info, err = os.Stat(s.Location(path))
		}
		switch {
		case isMissing(err):
			continue
		case err != nil:
			err = diskError("list", s.Location(path), err)
		case info.IsDir():
			err = s.walk(ctx, path+"/", visit)
		case info.Mode().IsRegular(), isLink && s.links == ListLinks:
			err = visit(Entry{Path: path, Size: info.Size(), Modified: info.ModTime()})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type localFile struct {
	file *os.File
	size int64
}

func (f *localFile) Size() int64 { return f.size }

func (f *localFile) Remote() bool { return false }

func (f *localFile) ReadAt(ctx context.Context, p []byte, offset int64) error {
	name := f.file.Name()
	if err := checkRange(name, f.size, offset, len(p)); err != nil {
		return err
	}
	if err := cancelled(ctx); err != nil {
		return err
	}
	_, err := f.file.ReadAt(p, offset)
	if errors.Is(err, io.EOF) {
		return errs.New(errs.Corrupt, "%s was truncated while it was being read", name)
	}
	return diskError("read", name, err)
}

func (f *localFile) Close() error { return diskError("close", f.file.Name(), f.file.Close()) }

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func notRegular(name string) error {
	return errs.New(errs.InvalidInput, "%s is a folder, a pipe or a device; name a regular file", name)
}

// diskError classifies an error of the file system, and passes nil through.
func diskError(action, name string, err error) error {
	if err == nil {
		return nil
	}
	var errno syscall.Errno
	if errors.As(err, &errno) {
		err = errno // its wrapper may name a temporary file
	}
	class, remedy := errs.Storage, ""
	switch errno {
	case syscall.ENOSPC:
		remedy = "; the disk is full: free some space or use another disk"
	case syscall.EDQUOT:
		remedy = "; the disk quota is full: free some space or raise the quota"
	case syscall.EFBIG:
		remedy = "; raise the limit on file size (ulimit -f) or use another disk"
	case syscall.EACCES, syscall.EPERM, syscall.EROFS:
		remedy = "; give this user access to the folder, or use another"
	case syscall.EMFILE, syscall.ENFILE:
		remedy = "; raise the limit on open files (ulimit -n)"
	case syscall.ENOTDIR:
		remedy = "; a part of the path is a file: move it, or use another path"
	case syscall.ENAMETOOLONG:
		class, remedy = errs.InvalidInput, "; use a shorter name"
	default:
	}
	return errs.New(class, "cannot %s %s: %w%s", action, name, err, remedy)
}
