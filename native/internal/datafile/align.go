package datafile

import (
	"slices"

	"lakeio/native/internal/catalog"
)

// Align divides several lists of files alike, into groups that share no key: by bucket, or by
// partition where the files disagree on the number of buckets. A group has, for each list, its
// files oldest first. The lists may be in any order.
func Align(lists ...[]catalog.File) [][][]catalog.File {
	type partitionKey struct {
		partitioning catalog.PartitioningID
		value        string
	}
	type groupKey struct {
		partitionKey
		bucket int
	}
	const mixed = -1
	counts := map[partitionKey]int{}
	for _, f := range slices.Concat(lists...) {
		key := partitionKey{f.Partitioning, string(f.Partition)}
		if count, seen := counts[key]; !seen {
			counts[key] = f.Buckets
		} else if count != f.Buckets {
			counts[key] = mixed
		}
	}
	var groups [][][]catalog.File
	index := map[groupKey]int{}
	for i, list := range lists {
		for _, f := range OldestFirst(list) {
			key := groupKey{partitionKey{f.Partitioning, string(f.Partition)}, f.Bucket}
			if counts[key.partitionKey] == mixed {
				key.bucket = mixed
			}
			at, seen := index[key]
			if !seen {
				at, index[key] = len(groups), len(groups)
				groups = append(groups, make([][]catalog.File, len(lists)))
			}
			groups[at][i] = append(groups[at][i], f)
		}
	}
	return groups
}
