package lakeio_test

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	lakeio "lakeio/native"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func Example() {
	ctx, folder := context.Background(), must(os.MkdirTemp("", "lake"))
	defer func() { _ = os.RemoveAll(folder) }()
	lake := must(lakeio.Connect(ctx, lakeio.Config{Warehouse: folder}))
	defer func() { _ = lake.Close() }()

	schema := arrow.NewSchema([]arrow.Field{
		{Name: "item", Type: arrow.BinaryTypes.String},
		{Name: "sold", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
	}, nil)
	table := must(lake.CreateTable(ctx, "shop.sales", schema, lakeio.TableSpec{
		PrimaryKey: []string{"item"},
		Options:    map[string]string{"merge-engine": "aggregation", "fields.sold.aggregate-function": "sum"},
	}))
	for _, rows := range []string{`{"item": "tea", "sold": 2} {"item": "jam", "sold": 1}`, `{"item": "tea", "sold": 3}`} {
		must(table.Write(ctx, array.NewJSONReader(strings.NewReader(rows), schema), lakeio.WriteOptions{}))
	}

	selection := lakeio.Selection{Filter: must(lakeio.ParseFilter("sold > 4"))}
	reader := must(must(table.Scan(ctx, lakeio.ScanOptions{Selection: selection})).Read(ctx))
	defer reader.Release()
	for reader.Next() {
		fmt.Println(reader.RecordBatch().Columns())
	}
	fmt.Println(reader.Err())
	// Output:
	// [["tea"] [5]]
	// <nil>
}
