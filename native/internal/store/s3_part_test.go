package store

import (
	"bytes"
	"io"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/offheap"
)

func TestPartSizesReachTheLargestObject(t *testing.T) {
	var total int64
	for n := range maxParts {
		require.GreaterOrEqual(t, partSize(n), int64(5<<20))
		require.LessOrEqual(t, partSize(n), int64(5<<30))
		total += partSize(n)
	}
	require.Greater(t, total, int64(5<<40))
}

func TestPartReaderSeeksAndDetaches(t *testing.T) {
	data := bytes.Repeat([]byte("0123456789a"), 3*minChunk/10)
	p := newPart(offheap.NewBudget(0))
	p.append(data[:7])
	p.append(data[7:])
	reader := &partReader{part: p}
	require.NoError(t, iotest.TestReader(reader, data))

	_, err := reader.Seek(0, io.SeekStart)
	require.NoError(t, err)
	reader.detach()
	p.release()
	_, err = reader.Read(make([]byte, 1))
	require.ErrorIs(t, err, errRequestEnded)
}

func TestChecksumIsCRC32C(t *testing.T) {
	p := newPart(offheap.NewBudget(0))
	defer p.release()
	p.append([]byte("123456789"))
	require.Equal(t, "4waSgw==", p.checksum()) // the standard check value, 0xE3069283
}
