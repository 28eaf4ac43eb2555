package parquetio

import (
	"bytes"
	"context"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/stretchr/testify/require"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/columnar/columnartest"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/parallel"
	"lakeio/native/internal/schema"
)

const testLimit = 1 << 30

var testPool = parallel.NewPool(3)

// memoryFile is a store.File that records its reads, and can delay or fail them.
type memoryFile struct {
	data   []byte
	remote bool
	before func(ctx context.Context, at span) error

	mu    sync.Mutex
	reads []span
}

func (f *memoryFile) Size() int64  { return int64(len(f.data)) }
func (f *memoryFile) Remote() bool { return f.remote }
func (f *memoryFile) Close() error { return nil }

func (f *memoryFile) ReadAt(ctx context.Context, p []byte, offset int64) error {
	at := span{offset, offset + int64(len(p))}
	f.mu.Lock()
	f.reads = append(f.reads, at)
	f.mu.Unlock()
	if f.before != nil {
		if err := f.before(ctx, at); err != nil {
			return err
		}
	}
	if !(span{0, f.Size()}).contains(at) {
		return errs.New(errs.Internal, "read of %v outside the file", at)
	}
	copy(p, f.data[offset:])
	return nil
}

// takeReads returns the number of reads since the last call, and their bytes.
func (f *memoryFile) takeReads() (count int, size int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, at := range f.reads {
		size += at.size()
	}
	count, f.reads = len(f.reads), nil
	return count, size
}

// newBudget returns a budget that must be whole again when the test ends.
func newBudget(t testing.TB) *offheap.Budget {
	budget, before := offheap.NewBudget(testLimit), offheap.InUse()
	t.Cleanup(func() {
		require.EqualValues(t, testLimit, budget.Free())
		require.Equal(t, before, offheap.InUse())
	})
	return budget
}

func newRand(t testing.TB) *rand.Rand {
	seed := uint64(time.Now().UnixNano())
	t.Logf("seed %d", seed)
	return rand.New(rand.NewPCG(seed, 0))
}

func column(name string, kind schema.Kind, members ...schema.Field) schema.Field {
	return schema.Field{Name: name, Type: &schema.Type{Kind: kind, Fields: members}, Nullable: true}
}

// cell spells a value of fixed width as columnartest does.
func cell[T any](value T) string { return string(offheap.Cast[byte]([]T{value})) }

func listOf(elements ...any) (list []any) {
	for _, element := range elements {
		list = append(list, []any{element})
	}
	return list
}

func makeRows(n int, row func(i int) []any) [][]any {
	rows := make([][]any, n)
	for i := range rows {
		rows[i] = row(i)
	}
	return rows
}

func randomRows(rng *rand.Rand, fields []schema.Field, n int) [][]any {
	b := columnartest.Batch(rng, offheap.NewBudget(testLimit), fields, n)
	defer b.Release()
	return columnartest.Rows(b)
}

// write makes a file of rows, in batches whose sizes cycle through sizes, or else in one.
func write(t testing.TB, fields []schema.Field, rows [][]any, o WriterOptions, sizes ...int) ([]byte, Summary) {
	t.Helper()
	o.Budget, o.Pool = offheap.NewBudget(testLimit), testPool
	all := columnartest.FromRows(o.Budget, fields, rows)
	var out bytes.Buffer
	w, err := NewWriter(&out, fields, o)
	require.NoError(t, err)
	defer w.Close()
	for from, i := 0, 0; from < all.Len; i++ {
		to := all.Len
		if sizes != nil {
			to = min(to, from+sizes[i%len(sizes)])
		}
		b := all.Slice(from, to)
		require.NoError(t, w.Write(b))
		b.Release()
		from = to
	}
	all.Release()
	summary, err := w.Finish()
	require.NoError(t, err)
	require.EqualValues(t, out.Len(), summary.Bytes)
	require.EqualValues(t, testLimit, o.Budget.Free())
	return out.Bytes(), summary
}

// open opens a file as ours, or with the zero Summary as anyone's.
func open(budget *offheap.Budget, file *memoryFile, s Summary) (*File, error) {
	o := OpenOptions{Budget: budget, Pool: testPool, Name: "test.parquet", FooterBytes: s.FooterBytes, FooterCRC: s.FooterCRC}
	return Open(context.Background(), file, o)
}

func allColumns(f *File) []int {
	columns := make([]int, len(f.Fields()))
	for i := range columns {
		columns[i] = i
	}
	return columns
}

// checkedStream holds each batch to the invariants of columnar.Column.
type checkedStream struct {
	columnar.Stream
	t testing.TB
}

func (s checkedStream) Next() (*columnar.Batch, error) {
	b, err := s.Stream.Next()
	if err == nil {
		require.Positive(s.t, b.Len)
		for _, c := range b.Columns {
			require.Equal(s.t, b.Len, c.Len)
			checkColumn(s.t, c)
		}
	}
	return b, err
}

func checkColumn(t testing.TB, c *columnar.Column) {
	require.Len(t, c.Children, len(c.Type.Fields))
	if !c.Type.IsNested() {
		require.GreaterOrEqual(t, cap(c.Data)-len(c.Data), offheap.Slack)
	}
	if c.Type.Kind == schema.String {
		require.True(t, columnar.ValidUTF8(c))
	}
	sound := c.Valid == nil || len(c.Valid) == c.Len
	for i := range c.Len {
		sound = sound && (c.Valid == nil || c.Valid[i] <= 1) && (c.Type.Kind != schema.Bool || c.Data[i] <= 1)
		if c.Offsets != nil {
			sound = sound && c.Offsets[i] <= c.Offsets[i+1] && (!c.IsNull(i) || c.Offsets[i] == c.Offsets[i+1])
		}
		for _, child := range c.Children {
			sound = sound && (c.Offsets != nil || !c.IsNull(i) || child.IsNull(i))
		}
	}
	require.True(t, sound, "a column of %s breaks an invariant", c.Type)
	for _, child := range c.Children {
		if c.Offsets == nil {
			require.Equal(t, c.Len, child.Len)
		} else {
			require.LessOrEqual(t, int(c.Offsets[c.Len]), child.Len)
		}
		checkColumn(t, child)
	}
}

func read(t testing.TB, f *File, o ReadOptions) ([][]any, error) {
	if o.Columns == nil {
		o.Columns = allColumns(f)
	}
	return columnartest.Drain(checkedStream{f.Read(context.Background(), o), t})
}

func readBytes(t testing.TB, budget *offheap.Budget, data []byte, s Summary, o ReadOptions) ([][]any, error) {
	f, err := open(budget, &memoryFile{data: data}, s)
	if err != nil {
		return nil, err
	}
	return read(t, f, o)
}

// requireRows names the first row that differs, where require.Equal would print them all.
func requireRows(t testing.TB, want, got [][]any) {
	t.Helper()
	require.Len(t, make([]struct{}, len(got)), len(want))
	for i := range want {
		require.Equal(t, want[i], got[i], "row %d", i)
	}
}

// arrowRead reads a file with arrow-go.
func arrowRead(t testing.TB, data []byte) ([]schema.Field, [][]any) {
	t.Helper()
	table, err := pqarrow.ReadTable(context.Background(), bytes.NewReader(data), nil,
		pqarrow.ArrowReadProperties{BatchSize: 1 << 16}, memory.DefaultAllocator)
	require.NoError(t, err)
	defer table.Release()
	fields, err := schema.FromArrow(table.Schema())
	require.NoError(t, err)
	records := array.NewTableReader(table, 0)
	defer records.Release()
	return fields, recordRows(t, records, fields)
}

func recordRows(t testing.TB, records array.RecordReader, fields []schema.Field) [][]any {
	arena := offheap.NewBudget(testLimit).NewArena()
	defer arena.Release()
	rows := [][]any{}
	for records.Next() {
		b, err := columnar.FromArrow(arena, records.RecordBatch(), fields)
		require.NoError(t, err)
		rows = append(rows, columnartest.Rows(b)...)
	}
	require.NoError(t, records.Err())
	return rows
}

// arrowWrite writes a file with arrow-go.
func arrowWrite(t testing.TB, fields []schema.Field, rows [][]any, properties ...parquet.WriterProperty) []byte {
	t.Helper()
	b := columnartest.FromRows(offheap.NewBudget(testLimit), fields, rows)
	defer b.Release()
	record := columnar.ToArrow(b, schema.ToArrow(fields))
	defer record.Release()
	table := array.NewTableFromRecords(record.Schema(), []arrow.RecordBatch{record})
	defer table.Release()
	var out bytes.Buffer
	require.NoError(t, pqarrow.WriteTable(table, &out, int64(max(1, len(rows))), parquet.NewWriterProperties(properties...),
		pqarrow.NewArrowWriterProperties(pqarrow.WithStoreSchema())))
	return out.Bytes()
}
