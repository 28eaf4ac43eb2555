package merge

import (
	"bytes"
	"slices"
	"sync"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/keys"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
)

// A folder gives one column's result for each group of a fold.
type folder func(*columnFold) (*columnar.Column, error)

type columnFold struct {
	*fold
	column    int
	arena     *offheap.Arena // for the result
	temporary *offheap.Arena
	inexact   []int // the groups that have no exact result
}

// states returns the column's value for each pick.
func (j *columnFold) states() (*columnar.Column, error) {
	return columnar.Gather(j.temporary, j.columns[j.column], j.picks)
}

// The folders of this file choose one state of each group. Ingest has made NULL whatever does not
// count, so where no state counts, any will do.

func lastState(j *columnFold) (*columnar.Column, error) {
	return columnar.Gather(j.arena, j.columns[j.column], j.last)
}

// choose gathers, for each group, the pick whose index choice returns.
func (j *columnFold) choose(choice func(g group) int32) (*columnar.Column, error) {
	chosen := offheap.Make[columnar.Pick](j.temporary, len(j.groups))
	for i, g := range j.groups {
		chosen[i] = j.picks[choice(g)]
	}
	return columnar.Gather(j.arena, j.columns[j.column], chosen)
}

func lastValue(j *columnFold) (*columnar.Column, error) {
	if j.pickKinds == nil {
		return lastState(j)
	}
	return j.choose(func(g group) int32 {
		at := g.end - 1
		for at > g.start && j.pickKinds[at]&Retraction != 0 {
			at--
		}
		return at
	})
}

func firstValue(j *columnFold) (*columnar.Column, error) {
	return j.choose(func(g group) int32 {
		at := g.start
		for at < g.end-1 && j.kindOf(at)&Retraction != 0 {
			at++
		}
		return at
	})
}

func lastNonNull(j *columnFold) (*columnar.Column, error) {
	sources := j.columns[j.column]
	if !slices.ContainsFunc(sources, func(c *columnar.Column) bool { return c.Valid != nil }) {
		return lastState(j)
	}
	chosen := append(offheap.Make[columnar.Pick](j.temporary, len(j.last))[:0], j.last...)
	for i, g := range j.groups {
		for at := g.end - 1; at > g.start && sources[chosen[i].Source].IsNull(int(chosen[i].Row)); at-- {
			chosen[i] = j.picks[at-1]
		}
	}
	return columnar.Gather(j.arena, sources, chosen)
}

func firstNonNull(j *columnFold) (*columnar.Column, error) {
	sources := j.columns[j.column]
	return j.choose(func(g group) int32 {
		at := g.start
		for at < g.end-1 && sources[j.picks[at].Source].IsNull(int(j.picks[at].Row)) {
			at++
		}
		return at
	})
}

// extreme folds to the least (-1) or the greatest (+1) value, and to the first of equals.
func extreme(direction int) folder {
	return func(j *columnFold) (*columnar.Column, error) {
		order, valid, err := j.order(j.temporary, []int{j.column})
		if err != nil {
			return nil, err
		}
		return j.choose(func(g group) int32 {
			best := g.start
			for at := g.start + 1; at < g.end; at++ {
				if valid[at] == 1 && (valid[best] == 0 || compare(order, at, best) == direction) {
					best = at
				}
			}
			return best
		})
	}
}

// sequenceGroup returns the folder that all the group's columns share.
func (f *fold) sequenceGroup(sequence SequenceGroup) folder {
	winners := sync.OnceValues(func() ([]columnar.Pick, error) {
		order, valid, err := f.order(f.scratch, schema.Positions(f.Fields, sequence.Order))
		if err != nil {
			return nil, err
		}
		chosen := offheap.Make[columnar.Pick](f.scratch, len(f.groups))
		for i, g := range f.groups {
			chosen[i] = f.picks[greatest(order, valid, g)]
		}
		return chosen, nil
	})
	return func(j *columnFold) (*columnar.Column, error) {
		chosen, err := winners()
		if err != nil {
			return nil, err
		}
		return columnar.Gather(j.arena, j.columns[j.column], chosen)
	}
}

// order returns, for each pick, bytes that compare as the columns do with NULL least, and whether
// any of the columns has a value.
func (f *fold) order(arena *offheap.Arena, positions []int) (*columnar.Column, []byte, error) {
	columns := make([]*columnar.Column, len(positions))
	for i, c := range positions {
		var err error
		if columns[i], err = columnar.Gather(arena, f.columns[c], f.picks); err != nil {
			return nil, nil, err
		}
	}
	order, err := keys.EncodeNullable(arena, columns)
	return order, anyValid(arena, columns), err
}

// greatest returns the last of the group's greatest states. One that is not valid never replaces
// an earlier one; valid may be nil.
func greatest(order *columnar.Column, valid []byte, g group) int32 {
	best := g.start
	for at := g.start + 1; at < g.end; at++ {
		if (valid == nil || valid[at] == 1) && compare(order, at, best) >= 0 {
			best = at
		}
	}
	return best
}

func compare(order *columnar.Column, a, b int32) int {
	return bytes.Compare(order.Value(int(a)), order.Value(int(b)))
}
