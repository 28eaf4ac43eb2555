package lakeio

import (
	"testing"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/compact"
)

func (f *fixture) health() Health { return must(f.Health(f.t.Context())) }

func TestHealth(t *testing.T) {
	onBothCatalogs(t, func(t *testing.T, config Config) {
		f := create(t, connect(t, config), "id int64, p string", TableSpec{
			PrimaryKey: []string{"id", "p"}, PartitionBy: []string{"p"}, Options: opts{"write-only": "true", "bucket": "1"},
		})
		require.Zero(t, f.health().Files)
		f.write(row{1, "a"}, row{1, "b"}, row{1, "c"})
		for range compact.Trigger {
			f.write(row{1, "b"})
		}
		require.NoError(t, f.SetConsumer(t.Context(), "behind", 6))
		require.NoError(t, f.SetConsumer(t.Context(), "level", 9))

		h := f.health()
		require.Equal(t, []int64{9, 3, 11, 11, 11, 11, 1}, []int64{h.Snapshots, h.Partitions, h.Files, h.Rows, h.SmallFiles, h.FileSizes[0].Files, h.DueBuckets})
		require.Equal(t, map[int]int64{1: 2, 9: 1}, h.BucketsByRuns)
		require.Equal(t, f.files()[1].Partition, h.Deepest[0].Partition)
		require.Equal(t, []SnapshotID{1, 9}, []SnapshotID{h.Oldest.ID, h.Latest.ID})
		require.EqualValues(t, 3, h.Consumers[0].Snapshots)

		f.compactFully()
		level := f.health().Consumers[1]
		require.Equal(t, ConsumerLag{Consumer: level.Consumer}, level, "a compaction is nothing to consume")
	})
}
