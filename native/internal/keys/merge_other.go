//go:build !amd64

package keys

func mergeWithKernel(_, _ []Entry, _ int) bool { return false }

func (s *Sorter) compareTies(entries []Entry, ties []uint32, depth int) (settled bool) {
	return s.compareTiesPortable(entries, ties, depth)
}
