package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	lakeio "lakeio/native"
)

func (s *shell) facts(name string) (facts tableFacts) {
	s.t.Helper()
	require.NoError(s.t, json.Unmarshal([]byte(s.ok("describe", name, "--format", "json")), &facts))
	return facts
}

func TestDefiningTables(t *testing.T) {
	s := newShell(t)
	assert.Contains(t, s.fails(exitInvalidInput, "create", "t", "id bigimt"), "the nearest is bigint")
	assert.NoDirExists(t, s.warehouse)

	create := []string{
		"create", "db.t", "id int, at date, tags list<string> comment 'free\x1btext'", "--primary-key", "id, at",
		"--partition-by", "bucket(2, id),month(at)", "--table-option", "bucket=3", "--comment", "A test",
	}
	assert.Equal(t, "Created db.t.\n", s.ok(create...))
	s.fails(exitAlreadyExists, create...)
	assert.JSONEq(t, `{"table": "db.t", "created": false}`, s.ok(append(create, "--if-not-exists", "-f", "json")...))
	assert.Equal(t, `Table         db.t
Comment       A test
Primary key   id, at
Merge engine  deduplicate
Partition by  bucket(2, id), month(at)
Buckets       3
Options       bucket = 3
Snapshot      0
Stored        0 rows in 0 files, 0 B

column  type          nullable  comment
──────  ────────────  ────────  ────────────
id      int           false
at      date          false
tags    list<string>  true      free\x1btext
`, s.ok("describe", "db.t"))

	s.ok("rename", "db.t", "other.u")
	assert.Equal(t, []string{"other.u"}, s.sortedCSV("list"))
	s.fails(exitNotFound, "drop", "db.t")
	s.ok("drop", "db.t", "--if-exists")
	s.ok("drop", "other.u")
	assert.Empty(t, s.sortedCSV("list"))
}

func TestAlterAppliesAllInOrderOrNone(t *testing.T) {
	s := newShop(t)
	s.fails(exitInvalidInput, "alter", "shop.orders")
	s.fails(exitInvalidInput, "alter", "shop.orders", "--rename-column", "status")
	s.fails(exitInvalidInput, "alter", "shop.orders", "--drop-column", "status", "--drop-column", "id")
	assert.EqualValues(t, 1, s.facts("shop.orders").SchemaVersion)

	s.ok("alter", "shop.orders", "--rename-column", "status=state", "--add-column", "status int, to struct<zip int>",
		"--add-column", "to.city string", "--widen-column", "total decimal(12, 2), to.zip bigint", "--drop-column", "customer",
		"--move-column", "total=", "--rename-column", "id=key", "--table-option", "write-only=true", "--comment", "Sales")
	assert.Equal(t, "total,key,state,status,to\n25.50,2,open,,\n", s.ok("get", "shop.orders", "key=2", "-f", "csv"))
	assert.Equal(t, []string{"1,north,open,10.00"}, s.sortedCSV("get", "shop.orders", "id=1", "--tag", "eod"))
	facts := s.facts("shop.orders")
	assert.Equal(t, "struct<zip bigint, city string>", facts.Columns[4].Type)
	assert.Equal(t, "Sales", facts.Comment)
	assert.Equal(t, "true", facts.Options["write-only"])

	s.ok("alter", "shop.orders", "--reset-table-option", "write-only")
	assert.NotContains(t, s.facts("shop.orders").Options, "write-only")
	s.ok("alter", "shop.events", "--partition-by", "")
	assert.Equal(t, []string{}, s.facts("shop.events").PartitionBy)
}

func TestScan(t *testing.T) {
	s := newShop(t)
	assert.Equal(t, shopOrders, s.sortedCSV("scan", "shop.orders"))
	assert.Equal(t, "[\n{\"total\":25.50,\"id\":2}\n]\n", s.ok("scan", "shop.orders", "-c", "total,id", "--filter", "total > 20", "-f", "json"))
	assert.Len(t, s.sortedCSV("scan", "shop.orders", "--limit", "2"), 2)
	assert.Empty(t, s.sortedCSV("scan", "shop.orders", "--limit", "0"))
	assert.Equal(t, "3\n", s.ok("scan", "shop.orders", "--count"))

	var history []struct{ Time time.Time }
	require.NoError(t, json.Unmarshal([]byte(s.ok("history", "shop.orders", "-f", "json")), &history))
	first := history[0].Time
	for _, version := range []string{
		"--snapshot=1", "--tag=eod", "--as-of=" + first.Format("2006-01-02 15:04:05.999999"),
		"--as-of=" + first.In(time.FixedZone("", -7200)).Format(time.RFC3339Nano),
	} {
		assert.Equal(t, []string{"1,north,open,10.00", "2,south,open,25.50"}, s.sortedCSV("scan", "shop.orders", version))
	}

	for _, bad := range []string{"--filter=", "--filter=total >", "--columns=", "--columns=nope", "--limit=-1", "--as-of=noon", "--tag=", "--format=xml"} {
		s.fails(exitInvalidInput, "scan", "shop.orders", bad)
	}
	s.fails(exitInvalidInput, "scan", "shop.orders", "--tag=eod", "--snapshot=1")
	s.fails(exitNotFound, "scan", "shop.orders", "--tag=eom")

	s.width = 20
	assert.Contains(t, s.ok("scan", "shop.orders"), "(3 rows; 3 of 4 columns shown")
	assert.Contains(t, s.ok("scan", "shop.orders", "--wide"), "25.50")
}

func TestAFailedScanIsNotValidJSON(t *testing.T) {
	s := newShop(t)
	var files []struct{ Path string }
	require.NoError(t, json.Unmarshal([]byte(s.ok("files", "shop.events", "-f", "json")), &files))
	require.NoError(t, os.Remove(files[1].Path))
	got := s.run("scan", "shop.events", "-f", "json")
	assert.Equal(t, exitCorrupt, got.code)
	assert.Contains(t, got.stderr, files[1].Path)
	assert.False(t, json.Valid([]byte(got.stdout)), got.stdout)
}

func TestGet(t *testing.T) {
	s := newShell(t)
	s.ok("create", "t", "name string, n bigint, day date, flag boolean, raw binary, v int", "--primary-key", "name,n,day,flag,raw")
	s.insert("t", `[{"name": "it's=1", "n": -9007199254740993, "day": "2025-06-30", "flag": true, "raw": "AP8=", "v": 1},
		{"name": "it's=1", "n": -9007199254740992, "day": "2025-06-30", "flag": true, "raw": "AP8=", "v": 2},
		{"name": "007", "n": 1, "day": "2025-07-01", "flag": false, "raw": "", "v": 3}]`)
	get := []string{"get", "t", "-c", "v", "-f", "csv", "--"}
	assert.Equal(t, []string{"1", "3"}, sortedLines(s.ok(append(get,
		"it's=1", "-9007199254740993", "2025-06-30", "true", "0x00ff",
		"raw=", "flag=false", "day=2025-07-01", "n=1", "name=007")...)))
	s.fails(exitNotFound, append(get, "7", "1", "2025-07-01", "false", "")...)
	assert.Contains(t, s.fails(exitInvalidInput, append(get, "007", "1")...), "one value for each of name, n, day, flag, raw")
	assert.Contains(t, s.fails(exitInvalidInput, append(get, "007", "one", "2025-07-01", "false", "")...), `the key column "n"`)
	s.fails(exitInvalidInput, append(get, "007", "name=007", "2025-07-01", "false", "")...)
	s.ok("create", "keyless", "v int")
	assert.Contains(t, s.fails(exitInvalidInput, "get", "keyless", "1"), "no primary key")
}

func TestHistoryTagsAndExpiry(t *testing.T) {
	s := newShop(t)
	s.fails(exitInvalidInput, "rollback", "shop.orders")
	assert.Equal(t, "Snapshot 3 has the rows of snapshot 1.\n", s.ok("rollback", "shop.orders", "--tag", "eod"))
	assert.Len(t, s.sortedCSV("scan", "shop.orders"), 2)
	assert.Regexp(t, `^3,.*Z,rollback,`, s.sortedCSV("history", "shop.orders", "--last", "1")[0])

	assert.Regexp(t, `^eod,1,`, s.sortedCSV("tags", "shop.orders")[0])
	assert.Regexp(t, `^billing,1,2,`, s.sortedCSV("consumers", "list", "shop.orders")[0])
	s.fails(exitAlreadyExists, "tags", "create", "shop.orders", "eod")
	expire := []string{"expire", "shop.orders", "--retain-last", "1"}
	assert.Contains(t, s.ok(expire...), "Expired 0 snapshots. Recent ones are kept too")
	s.ok("tags", "drop", "shop.orders", "eod")
	s.ok("consumers", "drop", "shop.orders", "billing")
	assert.Equal(t, "Expired 2 snapshots.\n", s.ok(append(expire, "--older-than", "0")...))
	s.fails(exitSnapshotExpired, "scan", "shop.orders", "--snapshot", "2")
	s.fails(exitInvalidInput, append(expire, "--older-than", "soon")...)
}

func TestCompactAndRescale(t *testing.T) {
	s := newShell(t)
	s.fill("t", 100)
	rows := s.sortedCSV("scan", "t")
	require.Len(t, s.sortedCSV("files", "t"), 8)
	assert.Equal(t, "Rewrote default.t as snapshot 3.\n", s.ok("compact", "t", "--full"))
	assert.Len(t, s.sortedCSV("files", "t"), 4)
	assert.Len(t, s.sortedCSV("files", "t", "--snapshot", "2"), 8)
	assert.Equal(t, "There was nothing to rewrite.\n", s.ok("compact", "t", "--purge"))

	assert.JSONEq(t, `{"buckets": 2, "snapshot": 4}`, s.ok("rescale", "t", "2", "-f", "json"))
	assert.Len(t, s.sortedCSV("files", "t"), 2)
	assert.Equal(t, rows, s.sortedCSV("scan", "t"))
	s.fails(exitInvalidInput, "rescale", "t", "0")
}

func TestProgressReachesItsTotal(t *testing.T) {
	s := newShell(t)
	s.fill("t", 100)
	table, err := s.lake().Table(t.Context(), "t")
	require.NoError(t, err)
	var last [2]int64
	report := func(done, total int64) { last = [2]int64{done, total} }

	scan, err := table.Scan(t.Context(), lakeio.ScanOptions{})
	require.NoError(t, err)
	_, err = copyRows(lakeio.WithProgress(t.Context(), report), s.app().rowWriter(scan), scan)
	require.NoError(t, err)
	assert.Equal(t, [2]int64{100, 100}, last)

	last = [2]int64{}
	_, err = table.Compact(lakeio.WithProgress(t.Context(), report), lakeio.CompactOptions{Full: true})
	require.NoError(t, err)
	assert.Equal(t, [2]int64{100, 100}, last)

	last = [2]int64{}
	_, err = table.Rescale(lakeio.WithProgress(t.Context(), report), 3)
	require.NoError(t, err)
	assert.Equal(t, [2]int64{100, 100}, last)
}

func TestVacuum(t *testing.T) {
	s := newShop(t)
	table, err := s.lake().Table(t.Context(), "shop.events")
	require.NoError(t, err)
	scan, err := table.Scan(t.Context(), lakeio.ScanOptions{Selection: lakeio.Selection{Limit: new(int64(1))}})
	require.NoError(t, err)
	rows, err := scan.Read(t.Context())
	require.NoError(t, err)
	defer rows.Release()
	writer, err := table.NewWriter(t.Context(), lakeio.WriteOptions{})
	require.NoError(t, err)
	defer writer.Close()
	require.NoError(t, writer.WriteAll(t.Context(), rows))
	_, err = writer.Prepare(t.Context())
	require.NoError(t, err)

	assert.Equal(t, "Deleted 0 files.\n", s.ok("vacuum"))
	stray := s.sortedCSV("vacuum", "--older-than", "0", "--dry-run")
	require.Len(t, stray, 1)
	assert.FileExists(t, stray[0])
	assert.Equal(t, ".parquet", filepath.Ext(stray[0]))
	assert.Equal(t, "Deleted 0 files.\n", s.ok("vacuum", "shop.orders", "--older-than", "0"))
	assert.Equal(t, stray[0]+"\nDeleted 1 file.\n", s.ok("vacuum", "--older-than", "0"))
	assert.NoFileExists(t, stray[0])
	assert.Len(t, s.sortedCSV("scan", "shop.events"), 2)
}
