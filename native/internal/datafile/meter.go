package datafile

import (
	"context"
	"sync"

	"lakeio/native/internal/catalog"
)

// Meter counts the stored rows that the work under a context has got through. A nil one does nothing.
type Meter struct {
	mu          sync.Mutex
	done, total int64
	report      func(done, total int64)
}

type meterKey struct{}

// WithMeter returns a context with a new meter, which calls report on each change.
func WithMeter(ctx context.Context, report func(done, total int64)) context.Context {
	return context.WithValue(ctx, meterKey{}, &Meter{report: report})
}

// MeterOf returns the context's meter, or nil.
func MeterOf(ctx context.Context) *Meter {
	m, _ := ctx.Value(meterKey{}).(*Meter)
	return m
}

// Expect adds the rows of files that will be read to the total.
func (m *Meter) Expect(files []catalog.File) {
	if m == nil {
		return
	}
	var rows int64
	for i := range files {
		rows += files[i].Rows
	}
	m.add(0, rows)
}

// Advance counts rows that were read, or that turned out to need no reading.
func (m *Meter) Advance(rows int64) {
	if m != nil {
		m.add(rows, 0)
	}
}

func (m *Meter) add(done, total int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.done, m.total = m.done+done, m.total+total
	m.report(m.done, m.total)
}
