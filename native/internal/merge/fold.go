package merge

import (
	"slices"
	"sync"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/keys"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/parallel"
	"lakeio/native/internal/schema"
)

// Goal says what a merge produces.
type Goal int

const (
	// States must still combine with older runs.
	States Goal = iota
	// OldestStates have nothing before them, so explicit deletes can go.
	OldestStates
	// PurgedStates are OldestStates without the retractions that hold back late rows.
	PurgedStates
	// Rows are what a reader sees.
	Rows
)

// Spec describes one merge.
type Spec struct {
	Rules *Rules
	Goal  Goal

	// Fields are the columns of the input, among them all that Rules.Needs. The first Outputs are
	// produced; unless the goal is Rows, that is all of them.
	Fields  []schema.Field
	Outputs int

	Budget *offheap.Budget
	Pool   *parallel.Pool
}

// Keys encodes the keys of a batch of states, in its arena.
func (s *Spec) Keys(b *columnar.Batch) (*columnar.Column, error) {
	return keys.Encode(b.Arena, schema.At(b.Columns, schema.Positions(s.Fields, s.Rules.Key)))
}

// A group is the states of one key that count: a range of a fold's picks, oldest first.
type group struct{ start, end int32 }

// sources is a list of batches of states, arranged for gathering.
type sources struct {
	columns [][]*columnar.Column
	kinds   [][]Kind // nil if no batch has any, and nil for each batch that has none
}

func arrange(batches []*columnar.Batch, fields int) sources {
	s := sources{columns: columnar.Transpose(batches, fields)}
	for i, b := range batches {
		if kinds := Kinds(b, fields); kinds != nil {
			if s.kinds == nil {
				s.kinds = make([][]Kind, len(batches))
			}
			s.kinds[i] = kinds
		}
	}
	return s
}

// A fold collects states in key order, and turns them into a batch. It is reused for the next.
type fold struct {
	*Spec
	sources
	picks  []columnar.Pick
	starts []int32         // of each key in picks
	last   []columnar.Pick // of each key, and during run of each group

	// The rest is valid during run.
	groups     []group
	pickKinds  []Kind // of each pick; empty if all are Row
	groupKinds []Kind // of each result
	scratch    *offheap.Arena
}

// add appends sorted entries, which end with the end of a key.
func (f *fold) add(entries []keys.Entry) {
	base, n := len(f.picks), len(f.starts)
	f.picks = slices.Grow(f.picks, len(entries))[:base+len(entries)]
	starts := slices.Grow(f.starts, len(entries)+1)[:n+len(entries)+1]
	last, picks := slices.Grow(f.last, len(entries)+1)[:len(starts)], f.picks[base:][:len(entries)]
	n-- // the key that the entry belongs to
	for i, e := range entries {
		starts[n+1] = int32(base + i)
		n += int(e.Word)
		picks[i], last[n] = e.Pick, e.Pick
	}
	f.starts, f.last = starts[:n+1], last[:n+1]
}

// run folds what was added. It returns nil if no row is left.
func (f *fold) run(from sources) (*columnar.Batch, error) {
	f.sources, f.scratch = from, f.Budget.NewArena()
	defer f.scratch.Release()
	defer func() { f.picks, f.starts, f.last = f.picks[:0], f.starts[:0], f.last[:0] }()
	if f.kinds == nil && f.Rules.Engine == Deduplicate && len(f.Rules.Sequence) == 0 {
		return columnar.GatherBatch(f.Budget, f.Pool, f.columns[:f.Outputs], f.last)
	}
	f.findGroups()
	if len(f.Rules.Sequence) > 0 {
		if err := f.keepLatest(); err != nil {
			return nil, err
		}
	}
	for whole := f.kinds == nil && len(f.Rules.Sequence) == 0; len(f.groups) > 0; whole = false {
		if !whole {
			f.findLast()
		}
		out, inexact, err := f.build()
		if len(inexact) == 0 {
			return out, err
		}
		f.keepApart(inexact)
	}
	return nil, nil
}

// findGroups leaves out, for each key, what came before its last explicit delete.
func (f *fold) findGroups() {
	bounds := append(f.starts, int32(len(f.picks)))
	f.groups = slices.Grow(f.groups[:0], len(f.starts))[:len(f.starts)]
	for i := range f.groups {
		f.groups[i] = group{bounds[i], bounds[i+1]}
	}
	f.groupKinds, f.pickKinds = f.scratch.Zeroed(len(f.groups)), nil
	if f.kinds == nil {
		return
	}
	f.pickKinds = f.scratch.Zeroed(len(f.picks))
	for i, p := range f.picks {
		if kinds := f.kinds[p.Source]; kinds != nil {
			f.pickKinds[i] = kinds[p.Row] &^ Continued
		}
	}
	// These flags of a result can still matter.
	keep := Retraction
	if f.Goal == Rows {
		keep = Row
	} else if f.Goal == States && (f.Rules.Engine != Deduplicate || len(f.Rules.Sequence) > 0) {
		keep |= Reset
	}
	n := 0
	for _, g := range f.groups {
		start, kind := g.end, Retraction
		for start > g.start && kind&Reset == 0 {
			if previous := f.pickKinds[start-1]; previous == Tombstone {
				kind |= Reset
			} else {
				start--
				kind = kind&previous | previous&Reset
			}
		}
		kind &= keep
		if start == g.end {
			if f.Goal != States {
				continue
			}
			start, kind = start-1, Tombstone
		}
		f.groups[n], f.groupKinds[n] = group{start, g.end}, kind
		n++
	}
	f.groups, f.groupKinds = f.groups[:n], f.groupKinds[:n]
}

// keepLatest narrows each group to the state with the greatest sequence.
func (f *fold) keepLatest() error {
	order, _, err := f.order(f.scratch, schema.Positions(f.Fields, f.Rules.Sequence))
	if err != nil {
		return err
	}
	n := 0
	for i, g := range f.groups {
		winner := greatest(order, nil, g)
		kind := f.groupKinds[i]&^Retraction | f.kindOf(winner)&Retraction
		if kind&Retraction == 0 || f.Goal < PurgedStates {
			f.groups[n], f.groupKinds[n] = group{winner, winner + 1}, kind
			n++
		}
	}
	f.groups, f.groupKinds = f.groups[:n], f.groupKinds[:n]
	return nil
}

func (f *fold) kindOf(pick int32) Kind {
	if f.pickKinds == nil {
		return Row
	}
	return f.pickKinds[pick]
}

func (f *fold) findLast() {
	f.last = slices.Grow(f.last[:0], len(f.groups))[:len(f.groups)]
	for i, g := range f.groups {
		f.last[i] = f.picks[g.end-1]
	}
}

// build folds every output column. If some groups have no exact result, it lists them instead.
func (f *fold) build() (*columnar.Batch, []int, error) {
	folders := f.columnFolders()
	var (
		mu      sync.Mutex
		inexact []int
	)
	out, err := columnar.Build(f.Budget, f.Pool, len(f.groups), f.Outputs, func(arena *offheap.Arena, c int) (*columnar.Column, error) {
		job := &columnFold{fold: f, column: c, arena: arena, temporary: f.Budget.NewArena()}
		defer job.temporary.Release()
		column, err := folders[c](job)
		if len(job.inexact) > 0 && f.Goal == Rows {
			field := f.Fields[c]
			return nil, errs.New(errs.InvalidInput, "the %s of a key does not fit column %q, which is %s; widen the column",
				f.Rules.Aggregates[field.ID].Function.Name, field.Name, field.Type)
		}
		mu.Lock()
		defer mu.Unlock()
		inexact = append(inexact, job.inexact...)
		return column, err
	})
	switch {
	case err != nil:
		return nil, nil, err
	case len(inexact) > 0:
		out.Release()
		return nil, inexact, nil
	case !allRows(f.groupKinds):
		out.Columns = append(out.Columns, kindColumn(append(out.Arena.Bytes(out.Len)[:0], f.groupKinds...)))
	}
	return out, nil, nil
}

// keepApart replaces each of the groups by one for each of its states.
func (f *fold) keepApart(inexact []int) {
	slices.Sort(inexact)
	var groups []group
	var kinds []Kind
	for i, g := range f.groups {
		if _, found := slices.BinarySearch(inexact, i); !found {
			groups, kinds = append(groups, g), append(kinds, f.groupKinds[i])
			continue
		}
		if g.end-g.start == 1 {
			panic("merge: a single state has no exact result")
		}
		for pick := g.start; pick < g.end; pick++ {
			groups, kinds = append(groups, group{pick, pick + 1}), append(kinds, f.kindOf(pick)&Retraction|Continued)
		}
		kinds[len(kinds)-int(g.end-g.start)] |= f.groupKinds[i] & Reset
		kinds[len(kinds)-1] &^= Continued
	}
	f.groups, f.groupKinds = groups, kinds
}

// columnFolders says how each output column folds.
func (f *fold) columnFolders() []folder {
	r := f.Rules
	groups := make([]folder, len(r.Groups))
	for i, g := range r.Groups {
		groups[i] = f.sequenceGroup(g)
	}
	folders := make([]folder, f.Outputs)
	for c, field := range f.Fields[:f.Outputs] {
		group := slices.IndexFunc(r.Groups, func(g SequenceGroup) bool { return g.has(field.ID) })
		switch {
		case r.Engine == FirstRow:
			folders[c] = firstValue
		case r.Engine == Deduplicate, slices.Contains(r.Key, field.ID):
			folders[c] = lastState
		case r.Engine == Aggregation:
			folders[c] = r.Aggregates[field.ID].Function.fold
		case group >= 0:
			folders[c] = groups[group]
		default:
			folders[c] = lastNonNull
		}
	}
	return folders
}
