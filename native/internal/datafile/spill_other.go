//go:build !linux

package datafile

import "os"

func freeRange(*os.File, int64, int64) {}

func createNameless(dir string) (*os.File, error) { return createAndUnlink(dir) }
