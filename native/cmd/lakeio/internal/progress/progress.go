// Package progress draws a bar for long work on a terminal.
package progress

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/mattn/go-runewidth"
)

// Unit is what a bar counts.
type Unit string

// The units.
const (
	Rows  Unit = "rows"
	Files Unit = "files"
	Bytes Unit = "bytes"
)

const (
	// Work that ends sooner shows no bar.
	delay    = 400 * time.Millisecond
	interval = 100 * time.Millisecond

	minCells, maxCells = 8, 30
	eraseToEnd         = "\x1b[K"
)

// Bar counts work. It is safe for concurrent use.
type Bar struct {
	label       string
	unit        Unit
	done, total atomic.Int64
	close       func()
}

// Start draws on a terminal of so many columns until Close. With 0 columns the bar only counts.
func Start(terminal io.Writer, columns int, label string, unit Unit) *Bar {
	b := &Bar{label: label, unit: unit, close: func() {}}
	if columns > 0 {
		stop := make(chan struct{})
		var drawing sync.WaitGroup
		drawing.Go(func() { b.draw(terminal, columns, stop) })
		b.close = sync.OnceFunc(func() {
			close(stop)
			drawing.Wait()
		})
	}
	return b
}

// Add counts more work as done.
func (b *Bar) Add(n int64) { b.done.Add(n) }

// SetTotal says how much work there is. Until then the bar shows only the count and the rate.
func (b *Bar) SetTotal(total int64) { b.total.Store(total) }

// Set replaces both numbers.
func (b *Bar) Set(done, total int64) {
	b.total.Store(total)
	b.done.Store(done)
}

// Done returns the count so far.
func (b *Bar) Done() int64 { return b.done.Load() }

// Close erases the bar. Closing twice does nothing.
func (b *Bar) Close() { b.close() }

func (b *Bar) draw(terminal io.Writer, columns int, stop <-chan struct{}) {
	start := time.Now()
	select {
	case <-stop:
		return
	case <-time.After(delay):
	}
	for {
		fmt.Fprint(terminal, "\r", b.line(columns, time.Since(start)), eraseToEnd)
		select {
		case <-stop:
			fmt.Fprint(terminal, "\r", eraseToEnd)
			return
		case <-time.After(interval):
		}
	}
}

// line leaves the last column free, since some terminals wrap when it is written.
func (b *Bar) line(columns int, elapsed time.Duration) string {
	done, total := b.done.Load(), b.total.Load()
	rate := b.amount(int64(float64(done)/elapsed.Seconds())) + "/s"
	line := fmt.Sprintf("%s  %s  %s  %s", b.label, b.amount(done), rate, elapsed.Round(time.Second))
	if total > 0 {
		share := min(float64(done)/float64(total), 1)
		figures := fmt.Sprintf("%3d%%  %s", int(share*100), b.amount(done))
		if done > 0 && done < total {
			figures += fmt.Sprintf("  %s left", time.Duration(float64(elapsed)*(1-share)/share).Round(time.Second))
		}
		// The bar's length must not follow that of the figures, or it would jitter.
		const roomForFigures = 40
		cells := min(max(columns-runewidth.StringWidth(b.label)-roomForFigures, minCells), maxCells)
		full := int(share * float64(cells))
		line = fmt.Sprintf("%s  %s%s %s", b.label, strings.Repeat("█", full), strings.Repeat("░", cells-full), figures)
	}
	return runewidth.Truncate(line, columns-1, "…")
}

func (b *Bar) amount(n int64) string {
	if b.unit == Bytes {
		return humanize.IBytes(uint64(max(n, 0)))
	}
	return humanize.Comma(n) + " " + string(b.unit)
}
