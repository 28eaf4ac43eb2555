package catalog

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"math"
	"slices"
)

// Partition is one value of one of a table's partitionings.
type Partition struct {
	Partitioning PartitioningID
	Value        []byte
}

// Selector chooses partitions. The zero value chooses all.
type Selector struct {
	// Exact, if not nil, limits the choice to these, which are found by index.
	Exact []Partition
	// Keep, if not nil, is asked once for each distinct partition before its files are read: those
	// of Exact, or else those that the index has. It runs inside a transaction, so it must be quick
	// and must not call the catalog. It is asked again if the transaction has to start over.
	Keep func(Partition) bool
}

func (p Partition) compare(other Partition) int {
	return cmp.Or(cmp.Compare(p.Partitioning, other.Partitioning), bytes.Compare(p.Value, other.Value))
}

// partitionID is a partition as the indexes know it.
type partitionID struct {
	partitioning PartitioningID
	key          string
}

func (p Partition) id() partitionID {
	return partitionID{p.Partitioning, string(partitionKey(p.Value))}
}

func (id partitionID) compare(other partitionID) int {
	return cmp.Or(cmp.Compare(id.partitioning, other.partitioning), cmp.Compare(id.key, other.key))
}

const keyPrefixBytes = 96

// partitionKey stands for a partition value in the index, where PostgreSQL limits an entry's size.
// Keys are equal only if the values are, and sort as they do up to the prefix.
func partitionKey(partition []byte) []byte {
	if len(partition) <= keyPrefixBytes {
		return notNull(partition)
	}
	digest := sha256.Sum256(partition)
	return slices.Concat(partition[:keyPrefixBytes], digest[:])
}

const (
	// These conditions end a statement on lakeio_files that has two arguments of its own.
	inPartition  = " AND partitioning_id = $3 AND partition_key = $4"
	inPartitions = " AND partitioning_id = $3 AND partition_key BETWEEN $4 AND $5"

	selectNextPartitioning = `SELECT partitioning_id FROM lakeio_files
		WHERE table_id = $1 AND partitioning_id > $2 AND removed_snapshot IS NULL ORDER BY partitioning_id LIMIT 1`
	liveKeys = `SELECT partition_key FROM lakeio_files
		WHERE table_id = $1 AND partitioning_id = $2 AND removed_snapshot IS NULL`
	// Each step seeks the next key, so this costs the partitions and not their files.
	selectLiveKeys = `WITH RECURSIVE steps (step) AS (
		SELECT (` + liveKeys + ` ORDER BY partition_key LIMIT 1) UNION ALL
		SELECT (` + liveKeys + ` AND partition_key > step ORDER BY partition_key LIMIT 1)
		FROM steps WHERE step IS NOT NULL) SELECT step FROM steps WHERE step IS NOT NULL`
	// The sum keeps the planners from walking all of lakeio_files_past for its order.
	selectRemovedKeys = `SELECT DISTINCT partitioning_id + 0, partition_key FROM lakeio_files
		WHERE table_id = $1 AND added_snapshot <= $2 AND removed_snapshot > $2`
	partitionValue = `SELECT partition_value FROM lakeio_files
		WHERE table_id = $1 AND partitioning_id = $2 AND partition_key = $3 AND removed_snapshot IS`
	selectPartitionValue = "SELECT COALESCE((" + partitionValue + " NULL LIMIT 1), (" + partitionValue + " NOT NULL LIMIT 1))"
)

// eachSelected calls run with conditions that, together and without overlap, match the chosen
// partitions of a snapshot.
func (tx *transaction) eachSelected(
	ctx context.Context, table *Table, snapshot SnapshotID, selector Selector, run func(condition string, args ...any) error,
) error {
	if selector.Exact != nil {
		exact := slices.SortedFunc(slices.Values(selector.Exact), Partition.compare)
		for _, p := range slices.CompactFunc(exact, func(a, b Partition) bool { return a.compare(b) == 0 }) {
			if selector.Keep != nil && !selector.Keep(p) {
				continue
			}
			if err := run(inPartition, p.Partitioning, partitionKey(p.Value)); err != nil {
				return err
			}
		}
		return nil
	}
	if selector.Keep == nil {
		return run("")
	}
	ranges, err := tx.keptRanges(ctx, table, snapshot, selector.Keep)
	for _, r := range ranges {
		if r.first.key == r.lastKey {
			err = run(inPartition, r.first.partitioning, []byte(r.first.key))
		} else {
			err = run(inPartitions, r.first.partitioning, []byte(r.first.key), []byte(r.lastKey))
		}
		if err != nil {
			break
		}
	}
	return err
}

// keyRange is neighbouring partitions of one partitioning, which one statement can cover.
type keyRange struct {
	first   partitionID
	lastKey string
}

func (tx *transaction) keptRanges(
	ctx context.Context, table *Table, snapshot SnapshotID, keep func(Partition) bool,
) (ranges []keyRange, err error) {
	ids, err := tx.partitions(ctx, table, snapshot)
	if err != nil {
		return nil, err
	}
	open := false
	for i, id := range ids {
		partition := Partition{Partitioning: id.partitioning}
		if id.key != "" {
			partition.Value = []byte(id.key)
		}
		if len(id.key) > keyPrefixBytes {
			args := []any{table.ID, id.partitioning, []byte(id.key)}
			if _, err := tx.one(ctx, selectPartitionValue, args, &partition.Value); err != nil {
				return nil, err
			}
		}
		switch {
		case !keep(partition):
			open = false
		case open && ids[i-1].partitioning == id.partitioning:
			ranges[len(ranges)-1].lastKey = id.key
		default:
			ranges, open = append(ranges, keyRange{id, id.key}), true
		}
	}
	return ranges, nil
}

// partitions returns, in the order of the index, those that have a file in the snapshot or the latest.
func (tx *transaction) partitions(ctx context.Context, table *Table, snapshot SnapshotID) (ids []partitionID, err error) {
	id := partitionID{partitioning: math.MinInt64}
	collect := func() { ids = append(ids, id) }
	for {
		found, err := tx.one(ctx, selectNextPartitioning, []any{table.ID, id.partitioning}, &id.partitioning)
		if err != nil {
			return nil, err
		}
		if !found {
			break
		}
		if err := tx.each(ctx, selectLiveKeys, []any{table.ID, id.partitioning}, []any{&id.key}, collect); err != nil {
			return nil, err
		}
	}
	if snapshot < table.LastSnapshot {
		err = tx.each(ctx, selectRemovedKeys, []any{table.ID, snapshot}, []any{&id.partitioning, &id.key}, collect)
	}
	slices.SortFunc(ids, partitionID.compare)
	return slices.Compact(ids), err
}
