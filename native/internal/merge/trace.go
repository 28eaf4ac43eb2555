package merge

import (
	"bytes"
	"errors"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/errs"
)

// Trace merges the states of one key a step at a time, with Runs, and so as a read would.
type Trace struct {
	// Spec has all the table's fields. Its goal is not used.
	Spec Spec

	key    []byte
	folded *columnar.Batch // the states so far, or nil
}

// ErrOtherKey says that a state does not have the key of those before it.
var ErrOtherKey = errors.New("the states have different keys")

// Add applies a batch of one state, which it only borrows.
func (t *Trace) Add(state *columnar.Batch) error {
	own, err := columnar.Copy(t.Spec.Budget, t.Spec.Pool, state)
	if err != nil {
		return err
	}
	// It is now the last of its run.
	if kinds := Kinds(own, len(t.Spec.Fields)); kinds != nil {
		kinds[0] &^= Continued
	}
	key, err := t.Spec.Keys(own)
	if err == nil && t.key != nil && !bytes.Equal(t.key, key.Value(0)) {
		err = ErrOtherKey
	}
	if err != nil {
		own.Release()
		return err
	}
	t.key = append([]byte{}, key.Value(0)...)
	runs := []columnar.Stream{columnar.Of(own)}
	if t.folded != nil {
		runs = []columnar.Stream{columnar.Of(t.folded), runs[0]}
	}
	t.folded, err = t.merge(States, runs...)
	return err
}

// Row returns what a read would give after the states so far, or nil if the key has no row. An
// error of the class errs.InvalidInput says that a value does not fit its column.
func (t *Trace) Row() (*columnar.Batch, error) {
	if t.folded == nil {
		return nil, nil
	}
	return t.merge(Rows, columnar.Of(t.folded.Slice(0, t.folded.Len)))
}

func (t *Trace) merge(goal Goal, runs ...columnar.Stream) (merged *columnar.Batch, err error) {
	spec := t.Spec
	spec.Goal, spec.Outputs = goal, len(spec.Fields)
	err = columnar.Each(Runs(&spec, runs), func(b *columnar.Batch) (err error) {
		if merged != nil {
			return errs.New(errs.Internal, "a merge divided the states of one key")
		}
		merged, err = columnar.Copy(spec.Budget, spec.Pool, b)
		return err
	})
	if err != nil && merged != nil {
		merged.Release()
		merged = nil
	}
	return merged, err
}

// Close frees the states.
func (t *Trace) Close() {
	if t.folded != nil {
		t.folded.Release()
		t.folded = nil
	}
}
