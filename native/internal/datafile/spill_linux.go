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
