package parquetio

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"runtime/metrics"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/klauspost/compress/s2"
	"github.com/stretchr/testify/require"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/columnar/columnartest"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
)

// seedFiles returns small files of both writers, with every codec and encoding between them.
func seedFiles(t testing.TB) (files [][]byte) {
	rng := rand.New(rand.NewPCG(1, 1))
	for i := range 15 {
		fields := columnartest.Fields(rng, 1+i%2, i%4)
		if i == 0 {
			fields[0].Type = &schema.Type{Kind: schema.Timestamp, Unit: schema.Micros, Zone: "Asia/Tokyo"}
		}
		rows := randomRows(rng, fields, 30)
		ours, _ := write(t, fields, rows, WriterOptions{Codec: Codec(i % len(CodecNames))})
		files = append(files, ours, arrowWrite(t, fields, rows,
			parquet.WithCompression(oneOf(rng, compress.Codecs.Uncompressed, compress.Codecs.Uncompressed, compress.Codecs.Brotli)),
			parquet.WithDictionaryDefault(i%2 == 0), parquet.WithPageIndexEnabled(true),
			parquet.WithDataPageSize(64), parquet.WithBatchSize(8)))
	}
	for _, encoding := range slices.Sorted(maps.Keys(encodingCases)) {
		for _, kind := range encodingCases[encoding] {
			data, _ := encodedFile(t, rng, encoding, kind, 40)
			files = append(files, data)
		}
	}
	return files
}

func splitFooter(data []byte) (body, footer []byte) {
	end := len(data) - trailerBytes
	start := end - int(binary.LittleEndian.Uint32(data[end:]))
	return data[:start], data[start:end]
}

func joinFooter(body, footer []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(slices.Concat(body, footer), uint32(len(footer))), magic...)
}

func heapAllocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// readUnchecked reads the start of a file with its checksums ignored, whole and then skipping pages.
func readUnchecked(t *testing.T, data []byte) {
	budget, before := newBudget(t), heapAllocated()
	refused := func(err error) bool {
		if err != nil && !errors.Is(err, io.EOF) {
			require.Contains(t, []errs.Class{errs.Corrupt, errs.InvalidInput}, errs.ClassOf(err), "%v", err)
		}
		return err != nil
	}
	f, err := Open(context.Background(), &memoryFile{data: data, remote: true}, OpenOptions{Budget: budget})
	if refused(err) {
		return
	}
	f.ignoreChecksums = true
	asked := 0
	someRanges := func(stats func(int) columnar.Stats) bool {
		for c := range f.Fields() {
			stats(c)
		}
		asked++
		return asked%3 != 2
	}
	for _, keep := range []keepFunc{nil, someRanges} {
		if keep != nil {
			f.whole = nil
		}
		s := checkedStream{f.Read(context.Background(), ReadOptions{Columns: allColumns(f), BatchRows: 19, Keep: keep}), t}
		for range 8 {
			b, err := s.Next()
			if refused(err) {
				break
			}
			require.Less(t, testLimit-budget.Free(), int64(4*maxPieceBytes))
			b.Release()
		}
		s.Close()
	}
	// The constant is for a codec's window.
	require.Less(t, heapAllocated()-before, uint64(48<<20+2000*len(data)))
}

func FuzzFooter(f *testing.F) {
	var bodies [][]byte
	for i, data := range seedFiles(f)[:30] {
		body, footer := splitFooter(data)
		bodies = append(bodies, append(slices.Clone(body), 0)) // which parts the seal from the footer
		f.Add(uint8(i), footer)
	}
	f.Fuzz(func(t *testing.T, which uint8, footer []byte) {
		readUnchecked(t, joinFooter(bodies[int(which)%len(bodies)], footer))
	})
}

func FuzzPages(f *testing.F) {
	files := seedFiles(f)
	for i, data := range files {
		body, _ := splitFooter(data)
		f.Add(uint8(i), body)
	}
	f.Fuzz(func(t *testing.T, which uint8, pages []byte) {
		data := slices.Clone(files[int(which)%len(files)])
		body, _ := splitFooter(data)
		copy(body, pages)
		readUnchecked(t, data)
	})
}

// FuzzSnappy holds our decoder to the library's, and its assembly to its Go.
func FuzzSnappy(f *testing.F) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, size := range []int{1, 20, 300, 2000} {
		f.Add(s2.EncodeSnappy(nil, repetitiveBytes(rng, size)))
	}
	f.Add([]byte{8, 3 << 2, 'a', 'b', 'c', 'd', 3<<2 | 3, 4, 0, 0, 0})
	f.Add([]byte{70, 0, 'a', 63<<2 | 2, 1, 0, 1<<2 | 1, 65})
	f.Fuzz(func(t *testing.T, compressed []byte) {
		size, start := binary.Uvarint(compressed)
		if start <= 0 || size > 1<<20 {
			return
		}
		arena := newBudget(t).NewArena()
		defer arena.Release()
		src := offHeap(arena, compressed)
		dst, portable := arena.Zeroed(int(size)), arena.Zeroed(int(size))
		in, out := moveSnappy(dst, src, start, 0)
		wantIn, wantOut := moveSnappyPortable(portable, src, start, 0)
		require.Equal(t, []int{wantIn, wantOut}, []int{in, out})
		require.Equal(t, portable[:min(out, len(dst))], dst[:min(out, len(dst))])
		if decompressSnappy(dst, src) == nil {
			want, err := s2.Decode(nil, compressed)
			require.NoError(t, err)
			require.Equal(t, string(want), string(dst))
		}
	})
}

// repetitiveBytes mixes noise with near and far repeats of any length.
func repetitiveBytes(rng *rand.Rand, size int) []byte {
	data := []byte{byte(rng.Uint32())}
	for len(data) < size {
		from := len(data) - 1 - rng.IntN(min(len(data), oneOf(rng, 3, 40, 1<<20)))
		noise := rng.IntN(2) == 0
		for i := range rng.IntN(oneOf(rng, 8, 20, 70, 400)) {
			if data = append(data, data[from+i]); noise {
				data[len(data)-1] = byte(rng.Uint32())
			}
		}
	}
	return data[:size]
}

func offHeap(arena *offheap.Arena, data []byte) []byte {
	return append(arena.Bytes(len(data))[:0], data...)
}
