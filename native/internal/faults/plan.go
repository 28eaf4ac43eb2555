// Package faults lets a test count the calls that an operation makes to its catalog and its store,
// and then spoil each in turn.
package faults

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
)

// Layer is where calls are caught.
type Layer string

// The layers.
const (
	SQL   Layer = "sql"
	Store Layer = "store"
	HTTP  Layer = "http"
)

// Call is the Nth, from 1, of the calls with one label. Goroutines may interleave in any way without
// changing which calls there are.
type Call struct {
	Layer Layer
	Label string
	N     int
}

// Point is a call that an operation made.
type Point struct {
	Call
	// Divisible says that the call moves several bytes, rows or names, and so can fall short.
	Divisible bool
}

// Kind says how far a spoilt call gets.
type Kind string

// The kinds.
const (
	Before Kind = "before" // it has no effect
	After  Kind = "after"  // it has its whole effect
	Short  Kind = "short"  // it moves a part of its data
)

// Reach says what follows a fault.
type Reach string

// The reaches.
const (
	Once    Reach = "once"    // the error is one that is not retried
	Passing Reach = "passing" // the error is one that is retried; the SQL and HTTP layers have such
	Crash   Reach = "crash"   // every later call fails too, in all layers
)

// Fault is one way to spoil one call.
type Fault struct {
	Call
	Kind  Kind
	Reach Reach
}

func (f Fault) String() string {
	return fmt.Sprintf("%s %s %s %.60s #%d", f.Kind, f.Reach, f.Layer, f.Label, f.N)
}

// Plan decides the fate of each call. The zero value, and nil, let all pass.
type Plan struct {
	mu      sync.Mutex
	running bool
	fault   Fault
	struck  bool
	counts  map[Call]int
	points  []*Point
}

// Start counts calls afresh, and waits for that of the fault. The zero Fault spoils none.
func (p *Plan) Start(fault Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running, p.fault, p.struck, p.counts, p.points = true, fault, false, map[Call]int{}, nil
}

// Stop ends a crash. It returns the calls since Start in a fixed order, and whether the fault's was one.
func (p *Plan) Stop() (points []Point, struck bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running = false
	for _, point := range p.points {
		points = append(points, *point)
	}
	slices.SortFunc(points, func(a, b Point) int {
		return cmp.Or(cmp.Compare(a.Layer, b.Layer), cmp.Compare(a.Label, b.Label), cmp.Compare(a.N, b.N))
	})
	return points, p.struck
}

// Crashed reports whether every call now fails.
func (p *Plan) Crashed() bool {
	if p == nil {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.crashed()
}

func (p *Plan) crashed() bool { return p.running && p.struck && p.fault.Reach == Crash }

// Step is the fate of one call. Its Kind is empty if the call is left alone.
type Step struct {
	Kind  Kind
	Reach Reach

	plan  *Plan
	point *Point
}

// Enter counts a call that is about to be made.
func (p *Plan) Enter(layer Layer, label string) Step {
	if p == nil {
		return Step{}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case !p.running:
		return Step{}
	case p.crashed():
		return Step{Kind: Before, Reach: Crash}
	}
	call := Call{Layer: layer, Label: label}
	p.counts[call]++
	call.N = p.counts[call]
	step := Step{plan: p, point: &Point{Call: call}}
	p.points = append(p.points, step.point)
	if call == p.fault.Call {
		p.struck, step.Kind, step.Reach = true, p.fault.Kind, p.fault.Reach
	}
	return step
}

// Share returns how many of the call's n units of data it is to move.
func (s Step) Share(n int) int {
	if s.plan != nil && n > 1 {
		s.plan.mu.Lock()
		defer s.plan.mu.Unlock()
		s.point.Divisible = true
	}
	if s.Kind == Short {
		return n / 2
	}
	return n
}

// Run makes the call unless the fault comes before it, and gives the failure if it is spoilt.
func (s Step) Run(failure error, call func() error) error {
	if s.Kind != Before {
		if err := call(); err != nil || s.Kind == "" {
			return err
		}
	}
	return failure
}
