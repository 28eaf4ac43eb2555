package datafile

import (
	"os"

	"golang.org/x/sys/unix"
)

// freeRange gives back the disk and the page cache of a run that has been read, for the files that
// are being written. Where it fails, they come back when the file is closed.
func freeRange(file *os.File, offset, size int64) {
	_ = unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, offset, size)
}

// createNameless returns a file that goes with its process, however that ends.
func createNameless(dir string) (*os.File, error) {
	if file, err := os.OpenFile(dir, os.O_RDWR|unix.O_TMPFILE, 0o600); err == nil {
		return file, nil
	}
	return createAndUnlink(dir) // not every file system has such files
}
