package catalog

import (
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/catalog/internal/testdb"
	"lakeio/native/internal/errs"
)

const testBuckets = 4

var (
	testDocument = json.RawMessage(`{"fields":  ["id", "größe"]}`)
	errLost      = errors.New("the connection broke")
)

// onBoth runs a test on an empty database of each kind.
func onBoth(t *testing.T, test func(t *testing.T, uri string)) {
	t.Run("sqlite", func(t *testing.T) { test(t, testdb.SQLite(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, testdb.Postgres(t)) })
}

// onBothLakes runs a test on a catalog of each kind that holds one empty table.
func onBothLakes(t *testing.T, test func(t *testing.T, l *lake)) {
	onBoth(t, func(t *testing.T, uri string) { test(t, newLake(t, uri)) })
}

// lake is a catalog with a table, and with a clock and faults that the test controls.
type lake struct {
	*Catalog
	t     testing.TB
	uri   string
	table TableID

	mutex  sync.Mutex
	now    time.Time
	faults []func(commit func() error) error
}

func open(t testing.TB, uri string, options Options) *Catalog {
	t.Helper()
	c, err := Open(t.Context(), uri, options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, c.Close()) })
	return c
}

func newLake(t testing.TB, uri string) *lake {
	l := &lake{t: t, uri: uri, now: time.UnixMicro(1000)}
	l.Catalog = open(t, uri, Options{Clock: l.clock, AroundCommit: l.aroundCommit})
	l.table = l.create("orders")
	return l
}

func (l *lake) clock() time.Time {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.now
}

func (l *lake) setClock(micros int64) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.now = time.UnixMicro(micros)
}

// inject runs each fault in place of one of the next SQL COMMITs.
func (l *lake) inject(faults ...func(commit func() error) error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.faults = faults
}

func (l *lake) aroundCommit(commit func() error) error {
	l.mutex.Lock()
	fault := func(commit func() error) error { return commit() }
	if len(l.faults) > 0 {
		fault, l.faults = l.faults[0], l.faults[1:]
	}
	l.mutex.Unlock()
	return fault(commit)
}

func loseReply(commit func() error) error { return errors.Join(commit(), errLost) }

func loseRequest(func() error) error { return errLost }

func (l *lake) create(name string) TableID {
	table, err := l.CreateTable(l.t.Context(), Name{"shop", name}, testDocument, testBuckets)
	require.NoError(l.t, err)
	return table.ID
}

// run makes the files of a run in bucket 0.
func run(paths ...string) []File {
	files := make([]File, len(paths))
	for i, path := range paths {
		files[i] = File{Path: path, Buckets: testBuckets, Rows: 10, Bytes: 100, DefinitionVersion: 1}
	}
	return files
}

func (l *lake) register(table TableID) WriteID {
	id := NewWriteID()
	require.NoError(l.t, l.RegisterWrite(l.t.Context(), table, id))
	return id
}

func stagedAs(table TableID, id WriteID, runs ...[]File) StagedWrite {
	return StagedWrite{Table: table, Write: id, DefinitionVersion: 1, Runs: runs}
}

func (l *lake) stageIn(table TableID, runs ...[]File) StagedWrite {
	return stagedAs(table, l.register(table), runs...)
}

func (l *lake) stage(runs ...[]File) StagedWrite { return l.stageIn(l.table, runs...) }

func (l *lake) commit(writes ...StagedWrite) []Snapshot {
	snapshots, err := l.Commit(l.t.Context(), writes)
	require.NoError(l.t, err)
	return snapshots
}

// commitEach commits one snapshot of one file for each path, and returns the live files.
func (l *lake) commitEach(paths ...string) []File {
	for _, path := range paths {
		l.commit(l.stage(run(path)))
	}
	return l.files(Latest)
}

func (l *lake) compact(groups ...CompactionGroup) (Snapshot, error) {
	return l.CommitCompaction(l.t.Context(), l.table, l.register(l.table), groups)
}

func (l *lake) files(snapshot SnapshotID) []File {
	listing, err := l.Files(l.t.Context(), l.table, snapshot)
	require.NoError(l.t, err)
	return listing.Files
}

// layout gives each file as path@snapshot.order.index.
func (l *lake) layout(snapshot SnapshotID) []string {
	var layout []string
	for _, f := range l.files(snapshot) {
		layout = append(layout, fmt.Sprintf("%s@%d.%d.%d", f.Path, f.Position.Snapshot, f.Position.Order, f.Index))
	}
	return layout
}

// sql changes the catalog behind its back, as a later release or damage would.
func (l *lake) sql(statement string, args ...any) {
	_, err := l.db.ExecContext(l.t.Context(), statement, args...)
	require.NoError(l.t, err)
}

func requireClass(t testing.TB, err error, class errs.Class, phrases ...string) {
	t.Helper()
	require.Error(t, err)
	require.Equal(t, class, errs.ClassOf(err), "%v", err)
	for _, phrase := range phrases {
		require.ErrorContains(t, err, phrase)
	}
}

// failure drops a call's result.
func failure[T any](_ T, err error) error { return err }

// must drops the error of a call that has no reason to fail.
func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

// apply commits a change to the lake's table, under a new write if it has none.
func (l *lake) apply(change Change) (Snapshot, error) {
	if change.Table = l.table; change.Writes == nil {
		change.Writes = []StagedWrite{l.stage()}
	}
	snapshots, err := l.Apply(l.t.Context(), []Change{change})
	if err != nil {
		return Snapshot{}, err
	}
	return snapshots[0][0], nil
}

func (l *lake) rollback(to SnapshotID) Snapshot {
	return must(l.Rollback(l.t.Context(), l.table, to, NewWriteID()))
}

// changelog gives the paths of a snapshot's changelog, and nil if it has none.
func (l *lake) changelog(snapshot SnapshotID) []string {
	files, found, err := l.Changelog(l.t.Context(), l.table, snapshot)
	require.NoError(l.t, err)
	if !found {
		return nil
	}
	return appendPaths([]string{}, files)
}

// expire calls Expire until it has no more to do, and sums up the calls.
func (l *lake) expire(retention Retention) (all Expired) {
	for more := true; more; {
		expired := must(l.Expire(l.t.Context(), l.table, retention))
		all.Snapshots, all.Paths, more = all.Snapshots+expired.Snapshots, append(all.Paths, expired.Paths...), expired.More
	}
	return all
}

func (l *lake) kept() (ids []SnapshotID) {
	for _, snapshot := range must(l.Snapshots(l.t.Context(), l.table)) {
		ids = append(ids, snapshot.ID)
	}
	return ids
}

// in puts files in a partition and a bucket.
func in(partition string, bucket, buckets int, files []File) []File {
	for i := range files {
		files[i].Partition, files[i].Bucket, files[i].Buckets = []byte(partition), bucket, buckets
	}
	return files
}

func exactly(values ...string) *Selector {
	selector := &Selector{Exact: []Partition{}}
	for _, value := range values {
		selector.Exact = append(selector.Exact, Partition{Value: []byte(value)})
	}
	return selector
}
