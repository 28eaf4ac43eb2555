//go:build linux

package chaos

// The stream's files are small. The bulk table gets one that needs an upload in parts, and a read
// in several requests.

import (
	"bytes"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	lakeio "lakeio/native"
)

const (
	bulkTable = "bulk"
	bulkBytes = 9 << 20
)

var bulkSchema = arrow.NewSchema([]arrow.Field{{Name: "noise", Type: arrow.BinaryTypes.Binary}}, nil)

func noise() []byte {
	data := make([]byte, bulkBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // it cannot fail
	return data
}

func writeBulk(ctx context.Context, lake *lakeio.Lake) error {
	table, err := lake.Table(ctx, bulkTable)
	if err != nil {
		return err
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, bulkSchema)
	builder.Field(0).(*array.BinaryBuilder).AppendValues(slices.Collect(slices.Chunk(noise(), 1<<10)), nil)
	rows, _ := array.NewRecordReader(bulkSchema, []arrow.RecordBatch{builder.NewRecordBatch()}) // the schemas match
	_, err = table.Write(ctx, rows, lakeio.WriteOptions{})
	return err
}

func (w *world) requireBulk(want []byte) {
	scan, err := w.tables[bulkTable].Scan(w.t.Context(), lakeio.ScanOptions{})
	require.NoError(w.t, err)
	reader, err := scan.Read(w.t.Context())
	require.NoError(w.t, err)
	defer reader.Release()
	var got []byte
	for reader.Next() {
		got = append(got, reader.RecordBatch().Column(0).(*array.Binary).ValueBytes()...)
	}
	require.NoError(w.t, reader.Err())
	require.True(w.t, bytes.Equal(want, got), "the bulk table's %d bytes are not the %d expected", len(got), len(want))
}
