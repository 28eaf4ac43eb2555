//go:build !amd64

package columnar

func gatherLeading([]byte, []int32, []*Column, []Pick) int { return 0 }

func gatherEvenLeading([]byte, []*Column, []Pick) int { return 0 }
