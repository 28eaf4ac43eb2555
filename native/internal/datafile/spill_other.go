//go:build !linux

package datafile

import "os"

func freeRange(*os.File, int64, int64) {}
