package statuspage

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	lakeio "lakeio/native"
)

const (
	// A measurement is reused for this many times as long as it took, so a small lake is always shown
	// as it is, and a huge one costs the catalog a small share of one connection.
	restFactor = 10
	maxRest    = 5 * time.Minute

	measureTimeout = time.Minute
	maxMeasuring   = 2
)

// A survey keeps the health of tables, which costs a table's live files to measure. Measuring
// outlives the request that starts it: a page waits a little, and then shows what is known.
type survey struct {
	health   func(ctx context.Context, table string) (lakeio.Health, error)
	patience time.Duration
	flights  singleflight.Group
	slots    chan struct{}

	mu        sync.Mutex
	known     map[string]*measurement
	nextSweep time.Time
}

// A measurement is never changed.
type measurement struct {
	lakeio.Health
	Err      error
	At, next time.Time
}

func newSurvey(health func(context.Context, string) (lakeio.Health, error)) *survey {
	return &survey{health: health, patience: 2 * time.Second, slots: make(chan struct{}, maxMeasuring), known: map[string]*measurement{}}
}

func restAfter(start time.Time) time.Time {
	return time.Now().Add(min(restFactor*time.Since(start), maxRest))
}

// one returns the last measurement of a table, or nil if the first is still under way.
func (s *survey) one(ctx context.Context, table string) *measurement {
	s.await(ctx, s.measure(table))
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.known[table]
}

// all is one for every table of the lake. It forgets all others.
func (s *survey) all(ctx context.Context, tables []string) map[string]*measurement {
	// No table has this name.
	s.await(ctx, s.flights.DoChan("", func() (any, error) { s.sweep(tables); return nil, nil }))
	s.mu.Lock()
	defer s.mu.Unlock()
	known := make(map[string]*measurement, len(tables))
	for _, table := range tables {
		if m := s.known[table]; m != nil {
			known[table] = m
		}
	}
	s.known = known
	return maps.Clone(known)
}

func (s *survey) await(ctx context.Context, done <-chan singleflight.Result) {
	select {
	case <-done:
	case <-ctx.Done():
	case <-time.After(s.patience):
	}
}

// sweep measures new tables and, once it has rested, the others from the longest ago.
func (s *survey) sweep(tables []string) {
	start := time.Now()
	s.mu.Lock()
	known, rested := maps.Clone(s.known), start.After(s.nextSweep)
	s.mu.Unlock()
	var fresh, again []string
	for _, table := range tables {
		if known[table] == nil {
			fresh = append(fresh, table)
		} else if rested {
			again = append(again, table)
		}
	}
	slices.SortFunc(again, func(a, b string) int { return known[a].At.Compare(known[b].At) })
	for _, table := range append(fresh, again...) {
		// If the catalog is down, every other table would fail too.
		if result := <-s.measure(table); errors.Is(result.Err, lakeio.ErrStorage) {
			return
		}
	}
	if rested {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.nextSweep = restAfter(start)
	}
}

func (s *survey) measure(table string) <-chan singleflight.Result {
	return s.flights.DoChan(table, func() (any, error) {
		s.mu.Lock()
		last := s.known[table]
		s.mu.Unlock()
		if last != nil && time.Now().Before(last.next) {
			return nil, nil
		}
		s.slots <- struct{}{}
		defer func() { <-s.slots }()
		ctx, cancel := context.WithTimeout(context.Background(), measureTimeout)
		defer cancel()
		m := &measurement{At: time.Now()}
		if m.Health, m.Err = s.health(ctx, table); m.Err == nil || ctx.Err() != nil {
			m.next = restAfter(m.At)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.known[table] = m
		return nil, m.Err
	})
}
