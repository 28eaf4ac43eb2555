//go:build !amd64

package parquetio

func sumGroups([]int32, int32, int32) (done int, bound uint32) { return 0, 0 }

func readNarrowBlocks([]int32, []byte, int32) (done, taken int) { return 0, 0 }
