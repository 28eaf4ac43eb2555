package store_test

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFullDisk(t *testing.T) {
	folder := t.TempDir()
	if err := syscall.Mount("tmpfs", folder, "tmpfs", 0, "size=1m"); err != nil {
		t.Skipf("cannot mount a small disk (%v); TestFileSizeLimit covers the same failure of a write", err)
	}
	defer func() { require.NoError(t, syscall.Unmount(folder, 0)) }()
	requireNoRoom(t, folder, "the disk is full", "free some space")
}
