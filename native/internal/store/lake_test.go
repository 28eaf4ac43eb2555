package store_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	lakeio "lakeio/native"
	"lakeio/native/internal/parallel"
	"lakeio/native/internal/store"
	"lakeio/native/internal/store/storetest"
)

var countsSchema = arrow.NewSchema([]arrow.Field{
	{Name: "id", Type: arrow.PrimitiveTypes.Int64},
	{Name: "n", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
}, nil)

// liveWholeLife commits a stream in which a lost or a repeated commit changes the sums, runs each
// disturbance in the middle of it, and then compacts, expires and vacuums.
func liveWholeLife(t *testing.T, s store.Store, access lakeio.Access, disturbances ...func()) {
	ctx := t.Context()
	lake, err := lakeio.Connect(ctx, lakeio.Config{Warehouse: s.Location(""), Catalog: "sqlite://" + t.TempDir() + "/c.db", Access: access})
	require.NoError(t, err)
	defer lake.Close()
	table, err := lake.CreateTable(ctx, "counts", countsSchema, lakeio.TableSpec{
		PrimaryKey: []string{"id"},
		Options: map[string]string{
			"bucket": "2", "write-only": "true", "merge-engine": "aggregation", "fields.n.aggregate-function": "sum",
		},
	})
	require.NoError(t, err)
	rows := func() array.RecordReader {
		return array.NewJSONReader(strings.NewReader(`{"id": 1, "n": 1} {"id": 2, "n": 1} {"id": 3, "n": 1}`), countsSchema)
	}

	var commits atomic.Int64
	var enough atomic.Bool
	stream := parallel.Go(func() error {
		for ; !enough.Load(); commits.Add(1) {
			if _, err := table.Write(ctx, rows(), lakeio.WriteOptions{}); err != nil {
				return err
			}
		}
		return nil
	})
	for _, disturb := range append(disturbances, func() { enough.Store(true) }) {
		for goal := commits.Load() + 2; commits.Load() < goal; {
			select {
			case <-stream.Done():
				t.Fatal(stream.Wait())
			case <-time.After(5 * time.Millisecond):
			}
		}
		disturb()
	}
	require.NoError(t, stream.Wait())

	_, err = table.Compact(ctx, lakeio.CompactOptions{Full: true})
	require.NoError(t, err)
	_, err = table.ExpireSnapshots(ctx, lakeio.ExpireOptions{RetainLast: new(1), OlderThan: new(time.Duration(0))})
	require.NoError(t, err)
	_, err = table.Vacuum(ctx, lakeio.VacuumOptions{OlderThan: new(time.Duration(0))})
	require.NoError(t, err)

	files, err := table.Files(ctx, nil)
	require.NoError(t, err)
	live, stored := []string{s.Location("lakeio.json")}, list(t, s, "")
	for _, file := range files {
		live = append(live, file.Path)
	}
	for i, path := range stored {
		stored[i] = s.Location(path)
	}
	require.ElementsMatch(t, live, stored)

	filter, err := lakeio.ParseFilter(fmt.Sprint("n = ", commits.Load()))
	require.NoError(t, err)
	scan, err := table.Scan(ctx, lakeio.ScanOptions{Selection: lakeio.Selection{Filter: filter}})
	require.NoError(t, err)
	count, err := scan.Count(ctx)
	require.NoError(t, err)
	require.EqualValues(t, 3, count)
}

func TestLakeOnS3(t *testing.T) {
	root, options := storetest.S3(t)
	liveWholeLife(t, open(t, root, store.Config{Options: options}), lakeio.Access{Options: options, Environment: storetest.Environment()})
}

func TestHDFSLakeFollowsFailovers(t *testing.T) {
	c := sharedHDFS(t)
	failOver := func() { c.do(t, "fail-over") }
	liveWholeLife(t, c.open(t), lakeio.Access{Environment: c.environment}, failOver, failOver, func() { c.do(t, "stop-namenode") })
	c.do(t, "start-namenode")
}
