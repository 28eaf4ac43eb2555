package store

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// startWriteBack is only a hint: the final fsync reports what fails.
func startWriteBack(file *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(file.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}

// renameNew has two ways, since some file systems lack hard links and others RENAME_NOREPLACE.
func renameNew(from, to string) error {
	err := unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE)
	if errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		return linkNew(from, to)
	}
	return err
}
