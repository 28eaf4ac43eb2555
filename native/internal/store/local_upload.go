package store

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// writeBackStep is how many bytes gather in the page cache before the disk is told to start.
const writeBackStep = 4 << 20

// localUpload writes beside its target and renames. The temporary name starts with the final one,
// so whatever a crash leaves is found by the prefix that finds the write's other files.
type localUpload struct {
	ctx    context.Context
	store  *local
	file   *os.File
	target string
	top    string // the highest folder that Finish syncs

	written, flushed int64
	err              error // set once the upload has ended, in any way
}

func (s *local) Create(ctx context.Context, path string) (Upload, error) {
	upload, err := s.create(ctx, path)
	if err != nil {
		return nil, err
	}
	return upload, nil
}

func (s *local) PutNew(ctx context.Context, path string, data []byte) error {
	upload, err := s.create(ctx, path)
	if err != nil {
		return err
	}
	if _, err := upload.Write(data); err != nil {
		return err
	}
	return upload.publish(renameNew)
}

func (s *local) create(ctx context.Context, path string) (*localUpload, error) {
	return s.createAs(ctx, path, func(target string) string { return target + "." + rand.Text()[:10] + ".tmp" })
}

func (s *local) createAs(ctx context.Context, path string, temporary func(target string) string) (*localUpload, error) {
	target, err := s.resolve(ctx, path)
	if err != nil {
		return nil, err
	}
	mode := fs.FileMode(0o666)
	if info, err := os.Stat(target); err == nil {
		if !info.Mode().IsRegular() {
			return nil, notRegular(target) // the rename would replace even /dev/null
		}
		mode = info.Mode().Perm() // a private file stays private
	}
	top := s.highestToSync(filepath.Dir(target))
	if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
		return nil, diskError("create", target, err)
	}
	file, err := os.OpenFile(temporary(target), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return nil, diskError("create", target, err)
	}
	return &localUpload{ctx: ctx, store: s, file: file, target: target, top: top}, nil
}

// highestToSync returns the nearest folder that exists and is known to be reachable after a crash:
// one that this store has synced the way to, or its root, or a folder above that.
func (s *local) highestToSync(folder string) string {
	for ; ; folder = filepath.Dir(folder) {
		if _, synced := s.synced.Load(folder); synced || len(folder) <= len(s.root) {
			if _, err := os.Stat(folder); !isMissing(err) {
				return folder
			}
		}
	}
}

func (u *localUpload) Write(p []byte) (int, error) {
	if err := u.check(); err != nil {
		return 0, err
	}
	n, err := u.file.Write(p)
	if err != nil {
		return n, u.fail(diskError("write", u.target, err))
	}
	u.written += int64(n)
	// Only whole steps go out: a page that is being written back would block the next write to it.
	if ready := u.written - u.written%writeBackStep; ready > u.flushed {
		startWriteBack(u.file, u.flushed, ready-u.flushed)
		u.flushed = ready
	}
	return n, nil
}

func (u *localUpload) Finish() error { return u.publish(os.Rename) }

func (u *localUpload) Abort() {
	if u.err == nil {
		_ = u.fail(errUploadEnded)
	}
}

func (u *localUpload) publish(rename func(from, to string) error) error {
	if err := u.check(); err != nil {
		return err
	}
	if err := errors.Join(u.file.Sync(), u.file.Close()); err != nil {
		return u.fail(diskError("write", u.target, err))
	}
	if err := rename(u.file.Name(), u.target); errors.Is(err, fs.ErrExist) {
		return u.fail(alreadyExists(u.target))
	} else if err != nil {
		return u.fail(diskError("write", u.target, err))
	}
	u.err = errUploadEnded
	// Folders that were already there are synced too: another writer may have only just made them.
	var folders []string
	for folder := u.target; folder != u.top; folders = append(folders, folder) {
		folder = filepath.Dir(folder)
		if err := syncFolder(folder); err != nil {
			return diskError("sync", folder, err)
		}
	}
	for _, folder := range folders {
		u.store.synced.Store(folder, nil)
	}
	return nil
}

func (u *localUpload) check() error {
	if err := cancelled(u.ctx); err != nil && u.err == nil {
		return u.fail(err)
	}
	return u.err
}

func (u *localUpload) fail(err error) error {
	u.err = err
	_ = u.file.Close()
	_ = os.Remove(u.file.Name())
	return err
}

func syncFolder(name string) error {
	folder, err := os.Open(name)
	if err != nil {
		return err
	}
	err = folder.Sync()
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		err = nil // some network file systems have nothing to sync in a folder
	}
	return errors.Join(err, folder.Close())
}

// linkNew is a rename that gives fs.ErrExist rather than replace a file.
func linkNew(from, to string) error {
	if err := os.Link(from, to); err != nil {
		return err
	}
	return os.Remove(from)
}
