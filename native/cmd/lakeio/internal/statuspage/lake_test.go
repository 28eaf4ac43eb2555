package statuspage

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	lakeio "lakeio/native"
	"lakeio/native/internal/catalog"
)

const (
	markup = `<img src=x onerror="alert(1)"></td></title><script>alert(2)</script>`
	secret = "swordfish-7461"
)

var oddNames = []string{
	"odd." + markup, "odd.a/b?c=d&e#f %41+", "odd.'; DROP TABLE \"t\"; --", "données.注文 📦", "odd.طلبات\u202eabc\n",
	"odd." + strings.Repeat("long", 60),
}

var orders = arrow.NewSchema([]arrow.Field{
	{Name: "id", Type: arrow.PrimitiveTypes.Int64},
	{Name: "region", Type: arrow.BinaryTypes.String},
	{Name: "total", Type: arrow.PrimitiveTypes.Float64, Nullable: true, Metadata: arrow.MetadataFrom(map[string]string{"comment": "With tax"})},
}, nil)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type testLake struct {
	*lakeio.Lake
	t *testing.T
}

func connect(t *testing.T, config lakeio.Config) testLake {
	config.Warehouse = t.TempDir()
	config.Options = map[string]string{"s3.access-key-id": secret, "s3.secret-access-key": secret}
	lake := must(lakeio.Connect(t.Context(), config))
	t.Cleanup(func() { require.NoError(t, lake.Close()) })
	return testLake{lake, t}
}

// unreachableLake has its catalog on a server that hangs up on every caller.
func unreachableLake(t *testing.T) testLake {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			conn.Close()
		}
	}()
	return connect(t, lakeio.Config{Lazy: true, Catalog: fmt.Sprintf("postgresql://lakeio:%s@%s/lake?sslmode=disable", secret, listener.Addr())})
}

// create makes a table that only the service looks after.
func (l testLake) create(name string, spec lakeio.TableSpec) *lakeio.Table {
	if spec.Options == nil {
		spec.Options = map[string]string{}
	}
	spec.Options["write-only"] = "true"
	return must(l.CreateTable(l.t.Context(), name, orders, spec))
}

// write commits some rows for each region, several times.
func (l testLake) write(table *lakeio.Table, commits, rows int, regions ...string) {
	for commit := range commits {
		random := rand.New(rand.NewPCG(uint64(commit), 0))
		builder := array.NewRecordBuilder(memory.DefaultAllocator, orders)
		for i := range rows * len(regions) {
			builder.Field(0).(*array.Int64Builder).Append(int64(i))
			builder.Field(1).(*array.StringBuilder).Append(regions[i/rows])
			builder.Field(2).(*array.Float64Builder).Append(random.Float64())
		}
		reader := must(array.NewRecordReader(orders, []arrow.RecordBatch{builder.NewRecordBatch()}))
		must(table.Write(l.t.Context(), reader, lakeio.WriteOptions{}))
	}
}

// busyLake has a table in each condition, and some with odd names.
func busyLake(t *testing.T) testLake {
	address := "sqlite://" + filepath.Join(t.TempDir(), "catalog.db")
	l, ctx := connect(t, lakeio.Config{Catalog: address}), t.Context()
	customers := l.create("shop.customers", lakeio.TableSpec{PrimaryKey: []string{"id"}, Options: map[string]string{"bucket": "1"}})
	l.write(customers, 8, 100, "eu")
	broken := l.create("shop.payments", lakeio.TableSpec{})
	l.write(broken, 8, 10, "eu")
	require.NoError(t, os.Remove(must(broken.Files(ctx, nil))[0].Path))
	service := must(l.NewService(lakeio.ServiceOptions{Logger: slog.New(slog.DiscardHandler)}))
	require.Error(t, service.RunOnce(ctx))

	table := l.create("shop.orders", lakeio.TableSpec{
		PrimaryKey: []string{"region", "id"}, PartitionBy: []string{"region"}, Comment: "Orders from the web shop",
		Options:    map[string]string{"bucket": "2", "target-file-size": "1 MiB"},
		Properties: map[string]string{"password": secret},
	})
	l.write(table, 1, 40_000, "africa", "asia")
	must(table.CreateTag(ctx, "first-load", nil))
	l.write(table, 3, 20, "eu", "us", "oceania")
	l.write(table, 14, 20, "eu")
	require.NoError(t, table.SetConsumer(ctx, "billing", 4))
	require.NoError(t, table.SetConsumer(ctx, "search-index", 18))
	l.create("shop.returns", lakeio.TableSpec{})

	// A real instance would compact the table before the page could show its need. This one only holds the lease.
	leases := must(catalog.Open(ctx, address, catalog.Options{}))
	defer leases.Close()
	must(leases.Renew(ctx, "instance-1", "host-1", time.Hour, nil))
	task := catalog.TaskID{Table: catalog.TableID(must(table.Describe(ctx)).ID), Chore: "compact"}
	_, _, err := leases.Claim(ctx, task, catalog.Terms{Owner: "instance-1", Lease: time.Hour})
	require.NoError(t, err)

	for _, name := range oddNames {
		l.create(name, lakeio.TableSpec{Comment: markup, PartitionBy: []string{"region"}})
	}
	odd := must(l.Table(ctx, oddNames[0]))
	l.write(odd, 1, 1, markup)
	must(odd.CreateTag(ctx, markup, nil))
	require.NoError(t, odd.SetConsumer(ctx, markup, 0))
	nested := arrow.ListOf(arrow.StructOf(arrow.Field{Name: markup, Type: arrow.BinaryTypes.String, Nullable: true}))
	require.NoError(t, odd.Alter(ctx, lakeio.AddColumn(arrow.Field{
		Name: markup, Type: nested, Nullable: true, Metadata: arrow.MetadataFrom(map[string]string{"comment": markup}),
	})))
	return l
}
