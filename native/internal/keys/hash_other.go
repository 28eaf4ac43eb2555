//go:build !amd64

package keys

func hashGroups([]uint32, []byte, int) (done int) { return 0 }
