package datafile

import (
	"bytes"
	"cmp"
	"slices"

	"lakeio/native/internal/catalog"
)

// divide cuts files wherever together is false for two neighbours.
func divide(files []catalog.File, together func(a, b *catalog.File) bool) [][]catalog.File {
	var groups [][]catalog.File
	for start, end := 0, 1; start < len(files); end++ {
		if end == len(files) || !together(&files[end-1], &files[end]) {
			groups, start = append(groups, files[start:end:end]), end
		}
	}
	return groups
}

// Partitions divides files, in the order of a listing, by partition.
func Partitions(files []catalog.File) [][]catalog.File {
	return divide(files, func(a, b *catalog.File) bool {
		return a.Partitioning == b.Partitioning && bytes.Equal(a.Partition, b.Partition)
	})
}

// Buckets divides files, in the order of a listing, into groups that share no key, each oldest
// first. A group is a bucket, or a whole partition whose files disagree on the number of buckets.
func Buckets(files []catalog.File) [][]catalog.File {
	var buckets [][]catalog.File
	for _, partition := range Partitions(files) {
		if HasBuckets(partition, partition[0].Buckets) {
			buckets = append(buckets, divide(partition, (*catalog.File).SameBucket)...)
		} else {
			buckets = append(buckets, OldestFirst(partition))
		}
	}
	return buckets
}

// HasBuckets reports whether all the files were written for n buckets.
func HasBuckets(files []catalog.File, n int) bool {
	return !slices.ContainsFunc(files, func(f catalog.File) bool { return f.Buckets != n })
}

// OldestFirst returns a copy of one partition's files in the order in which their rows apply.
func OldestFirst(files []catalog.File) []catalog.File {
	return slices.SortedFunc(slices.Values(files), func(a, b catalog.File) int {
		return cmp.Or(a.Position.Compare(b.Position), a.Buckets-b.Buckets, a.Bucket-b.Bucket, a.Index-b.Index)
	})
}

// Runs divides files, oldest first, into their runs.
func Runs(files []catalog.File) [][]catalog.File {
	return divide(files, func(a, b *catalog.File) bool { return a.Position == b.Position && a.SameBucket(b) })
}

// Sections divides the files of a keyed bucket into ranges of keys that do not overlap, in key
// order. The files of each are oldest first.
func Sections(files []catalog.File) [][]catalog.File {
	byKey := slices.SortedFunc(slices.Values(files), func(a, b catalog.File) int { return bytes.Compare(a.MinKey, b.MinKey) })
	var reach []byte
	sections := divide(byKey, func(a, b *catalog.File) bool {
		if bytes.Compare(a.MaxKey, reach) > 0 {
			reach = a.MaxKey
		}
		return bytes.Compare(b.MinKey, reach) <= 0
	})
	for i := range sections {
		sections[i] = OldestFirst(sections[i])
	}
	return sections
}

// Flags returns every flag of merge.Kind that a row of the files has.
func Flags(files []catalog.File) byte {
	var flags int64
	for i := range files {
		flags |= files[i].Flags
	}
	return byte(flags)
}

// Size totals the files.
func Size(files []catalog.File) (rows, bytes int64) {
	for i := range files {
		rows, bytes = rows+files[i].Rows, bytes+files[i].Bytes
	}
	return rows, bytes
}

// Paths lists the paths of the files.
func Paths(files []catalog.File) []string {
	paths := make([]string, len(files))
	for i := range files {
		paths[i] = files[i].Path
	}
	return paths
}
