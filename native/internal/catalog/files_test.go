package catalog

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/errs"
)

// fullFile has every field set as the first commit of the write "w" would leave it.
var fullFile = File{
	Path: "bucket-3/größe.parquet", Partitioning: 2, Partition: []byte{0, 255}, Bucket: 3, Buckets: testBuckets,
	Rows: 1 << 40, Bytes: 1 << 50, FooterBytes: 77, FooterCRC: math.MaxUint32, Flags: math.MinInt64,
	MinKey: []byte{0}, MaxKey: []byte{255, 0}, Statistics: []byte("stats"),
	DefinitionVersion: 1, Position: Position{Snapshot: 1, Order: 1}, Index: 1, Write: "w", Added: 1,
}

func TestEveryFieldOfAFileIsStored(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		given := fullFile
		given.DefinitionVersion, given.Position, given.Index, given.Write, given.Added = 9, Position{9, 9}, 9, "x", 9
		first := given
		first.Path = "first"
		require.NoError(t, l.RegisterWrite(t.Context(), l.table, "w"))
		l.commit(stagedAs(l.table, "w", run("plain"), []File{first, given}))

		plain := run("plain")[0]
		plain.Position, plain.Write, plain.Added = Position{Snapshot: 1}, "w", 1
		files := l.files(Latest)
		require.Len(t, files, 3)
		require.Equal(t, plain, files[0])
		require.Equal(t, fullFile, files[2])
	})
}

// Checkpoints hold this text, so every later release must read it.
func TestTheJSONOfAStagedWriteIsStable(t *testing.T) {
	const text = `{"table": "t", "write": "w", "definition_version": 1, "runs": [[{
		"path": "bucket-3/größe.parquet", "partitioning": 2, "partition": "AP8=", "bucket": 3, "buckets": 4,
		"rows": 1099511627776, "bytes": 1125899906842624, "footer_bytes": 77, "footer_crc": 4294967295,
		"flags": -9223372036854775808, "min_key": "AA==", "max_key": "/wA=", "statistics": "c3RhdHM=",
		"definition_version": 1, "position": {"snapshot": 1, "order": 1}, "index": 1, "write": "w", "added": 1}]]}`
	var staged StagedWrite
	require.NoError(t, json.Unmarshal([]byte(text), &staged))
	require.Equal(t, stagedAs("t", "w", []File{fullFile}), staged)
	written, err := json.Marshal(staged)
	require.NoError(t, err)
	require.JSONEq(t, text, string(written))
}

func TestFilesAreOrderedAndLongPartitionsStayApart(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		long := make([]byte, 100_000)
		_, _ = rand.NewChaCha8([32]byte{}).Read(long) // Random bytes defeat the index's compression.
		in := func(partition []byte, bucket int, path string) []File {
			return []File{{Path: path, Partition: partition, Bucket: bucket, Buckets: testBuckets, DefinitionVersion: 1}}
		}
		low, high := slices.Concat(long, []byte{1}), slices.Concat(long, []byte{2})
		l.commit(l.stage(in(low, 0, "low1"), in(high, 0, "high"), in(nil, 1, "one"), run("z", "y")))
		l.commit(l.stage(in(low, 0, "low2"), run("a")))
		require.Equal(t,
			[]string{"z@1.3.0", "y@1.3.1", "a@2.1.0", "one@1.2.0", "low1@1.0.0", "low2@2.0.0", "high@1.1.0"},
			l.layout(Latest))

		files := l.files(Latest)
		require.Equal(t, high, files[6].Partition)
		_, err := l.compact(CompactionGroup{Inputs: files[4:6], Outputs: in(low, 0, "low")})
		require.NoError(t, err, "the run of the other partition is not between these")
	})
}

func TestSnapshotsAndTheirDefinitions(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		ctx := t.Context()
		empty, err := l.Files(ctx, l.table, Latest)
		require.NoError(t, err)
		require.Equal(t, Listing{Table: empty.Table, Definition: Definition{1, testDocument}}, empty)

		l.commitEach("a")
		older := l.stage(run("b"))
		l.sql("INSERT INTO lakeio_definitions VALUES ($1, 2, '{}')", l.table)
		l.sql("UPDATE lakeio_tables SET definition_version = 2")
		for id, want := range map[SnapshotID]Definition{1: {1, testDocument}, Latest: {2, json.RawMessage("{}")}} {
			listing, err := l.Files(ctx, l.table, id)
			require.NoError(t, err)
			require.Equal(t, want, listing.Definition)
			require.Equal(t, SnapshotID(1), listing.Snapshot.ID)
		}
		require.Equal(t, DefinitionVersion(2), l.commit(older)[0].DefinitionVersion)
		require.Equal(t, DefinitionVersion(1), l.files(Latest)[1].DefinitionVersion)

		require.Empty(t, l.files(0))
		requireClass(t, failure(l.Snapshot(ctx, l.table, 3)), errs.NotFound, "latest is 2")
		requireClass(t, failure(l.Files(ctx, l.table, -2)), errs.NotFound)
		l.sql("DELETE FROM lakeio_snapshots WHERE id = 1")
		requireClass(t, failure(l.Files(ctx, l.table, 1)), errs.SnapshotExpired)
	})
}

func TestCommitsLargerThanABatch(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		var writes []StagedWrite
		var want []string
		for i := range 2*postgresDialect.batch + 1 {
			path := strconv.Itoa(i)
			writes = append(writes, l.stage(run(path)))
			want = append(want, path+"@1."+path+".0")
		}
		first := l.commit(writes...)
		require.Equal(t, first, l.commit(writes...))
		require.Equal(t, want, l.layout(Latest))
		_, err := l.compact(CompactionGroup{Inputs: l.files(Latest)})
		require.NoError(t, err)
		require.Empty(t, l.files(Latest))
	})
}
