package store_test

import (
	"fmt"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/parallel"
	"lakeio/native/internal/store"
)

const benchSize = 128 << 20

// paced holds a stream to 80 MB/s.
type paced struct {
	io.Reader
	start time.Time
	bytes int64
}

func (p *paced) Read(b []byte) (int, error) {
	n, err := p.Reader.Read(b)
	p.bytes += int64(n)
	if ahead := time.Duration(p.bytes*1000/80) - time.Since(p.start); ahead > 2*time.Millisecond {
		time.Sleep(ahead)
	}
	return n, err
}

func far(p *proxy, w http.ResponseWriter, r *http.Request) {
	time.Sleep(30 * time.Millisecond)
	r.Body = io.NopCloser(&paced{Reader: r.Body, start: time.Now()})
	p.forward(w, r, func(body io.Reader) { _, _ = io.Copy(w, &paced{Reader: body, start: time.Now()}) })
}

func benchStores(b *testing.B, run func(b *testing.B, s store.Store)) {
	b.Run("local", func(b *testing.B) { run(b, open(b, b.TempDir(), store.Config{})) })
	b.Run("s3", func(b *testing.B) { run(b, newProxy(b, store.Config{}).direct) })
	b.Run("far", func(b *testing.B) {
		p := newProxy(b, store.Config{})
		for _, name := range []string{"GET", "begin", "part", "complete"} {
			p.spoilAll(name, far)
		}
		run(b, p)
	})
}

func BenchmarkWrite(b *testing.B) {
	data := noise(1, benchSize)
	benchStores(b, func(b *testing.B, s store.Store) {
		b.SetBytes(benchSize)
		for b.Loop() {
			require.NoError(b, write(b.Context(), s, "file", data))
		}
	})
}

func BenchmarkRead(b *testing.B) {
	const each = 4 << 20
	data := noise(1, benchSize)
	benchStores(b, func(b *testing.B, s store.Store) {
		require.NoError(b, write(b.Context(), s, "file", data))
		file, err := s.Open(b.Context(), "file", benchSize)
		require.NoError(b, err)
		defer file.Close()
		for _, callers := range []int{1, 4, 32} {
			b.Run(fmt.Sprintf("callers=%d", callers), func(b *testing.B) {
				b.SetBytes(benchSize)
				for b.Loop() {
					require.NoError(b, parallel.Each(benchSize/each, callers, func(i int) error {
						return file.ReadAt(b.Context(), data[i*each:][:each], int64(i)*each)
					}))
				}
			})
		}
	})
}
