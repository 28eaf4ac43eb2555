package progress

import (
	"bufio"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/mattn/go-runewidth"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLines(t *testing.T) {
	bar := Start(io.Discard, 0, "Reading", Rows)
	bar.Add(5000)
	assert.Equal(t, "Reading  5,000 rows  2,500 rows/s  2s", bar.line(80, 2*time.Second))
	bar.SetTotal(20_000)
	assert.Equal(t, "Reading  ██░░░░░░  25%  5,000 rows  6s left", bar.line(50, 2*time.Second))
	bar.Set(30_000, 20_000)
	assert.Equal(t, "Reading  ████████ 100%  30,000 rows", bar.line(50, 2*time.Second))
	for columns := 2; columns < 120; columns++ {
		require.Less(t, runewidth.StringWidth(bar.line(columns, time.Second)), columns)
	}
}

func TestABarIsDrawnAndErased(t *testing.T) {
	screen, terminal := io.Pipe()
	bar := Start(terminal, 80, "Exporting", Bytes)
	bar.Set(1<<20, 2<<20)
	frames := bufio.NewReader(screen)
	first, err := frames.ReadString('K')
	require.NoError(t, err)
	assert.Contains(t, first, " 50%  1.0 MiB")

	go func() {
		bar.Close()
		bar.Close()
		terminal.Close()
	}()
	rest, err := io.ReadAll(frames)
	require.NoError(t, err)
	assert.True(t, strings.HasSuffix(string(rest), "\r"+eraseToEnd), "%q", rest)
}
