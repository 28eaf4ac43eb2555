package merge

import (
	"maps"
	"slices"
	"sync"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
)

// What a function does with a retraction.
type onRetraction int

const (
	refuses onRetraction = iota
	ignores
	subtracts
)

// Function is an aggregate function.
type Function struct {
	Name       string
	Accepts    func(*schema.Type) bool
	retraction onRetraction
	fold       folder
}

func anyType(*schema.Type) bool     { return true }
func isFlat(t *schema.Type) bool    { return !t.IsNested() }
func isBool(t *schema.Type) bool    { return t.Kind == schema.Bool }
func isString(t *schema.Type) bool  { return t.Kind == schema.String }
func isNumeric(t *schema.Type) bool { return t.IsSigned() || t.IsFloat() || t.Kind == schema.Decimal }

// The states of count are counts, which Ingest makes from the inputs.
var count = &Function{"count", (*schema.Type).IsSigned, subtracts, sum}

var registry = struct {
	sync.RWMutex
	byName map[string]*Function
}{byName: byName(
	count,
	&Function{"sum", isNumeric, subtracts, sum},
	&Function{"product", isNumeric, refuses, product},
	&Function{"min", isFlat, refuses, extreme(-1)},
	&Function{"max", isFlat, refuses, extreme(+1)},
	&Function{"bool_and", isBool, refuses, extreme(-1)},
	&Function{"bool_or", isBool, refuses, extreme(+1)},
	&Function{"listagg", isString, refuses, listagg},
	&Function{"first_value", anyType, ignores, firstValue},
	&Function{"first_non_null_value", anyType, ignores, firstNonNull},
	&Function{"last_value", anyType, ignores, lastValue},
	&Function{"last_non_null_value", anyType, ignores, lastNonNull},
)}

func byName(functions ...*Function) map[string]*Function {
	named := make(map[string]*Function, len(functions))
	for _, f := range functions {
		named[f.Name] = f
	}
	return named
}

// Lookup returns the function of this name, or nil.
func Lookup(name string) *Function {
	registry.RLock()
	defer registry.RUnlock()
	return registry.byName[name]
}

// FunctionNames lists the functions in order.
func FunctionNames() []string {
	registry.RLock()
	defer registry.RUnlock()
	return slices.Sorted(maps.Keys(registry.byName))
}

// Combiner folds values[offsets[i]:offsets[i+1]], two or more with no NULL, into row i of a result
// in the arena.
type Combiner func(arena *offheap.Arena, values *columnar.Column, offsets []int32) (*columnar.Column, error)

// Register adds a function, which refuses retractions.
func Register(name string, accepts func(*schema.Type) bool, combine Combiner) error {
	registry.Lock()
	defer registry.Unlock()
	if registry.byName[name] != nil {
		return errs.New(errs.AlreadyExists, "there is already an aggregate function %q; choose another name", name)
	}
	registry.byName[name] = &Function{name, accepts, refuses, combine.fold}
	return nil
}

func (combine Combiner) fold(j *columnFold) (*columnar.Column, error) {
	states, err := j.states()
	if err != nil {
		return nil, err
	}
	var inputs []columnar.Pick
	offsets := []int32{0}
	results := make([]columnar.Pick, len(j.groups))
	for i, g := range j.groups {
		first := len(inputs)
		results[i].Row = uint32(g.start)
		for at := g.start; at < g.end; at++ {
			if !states.IsNull(int(at)) {
				results[i].Row = uint32(at)
				inputs = append(inputs, results[i])
			}
		}
		if len(inputs)-first < 2 {
			inputs = inputs[:first]
			continue
		}
		results[i] = columnar.Pick{Source: 1, Row: uint32(len(offsets) - 1)}
		offsets = append(offsets, int32(len(inputs)))
	}
	sources := []*columnar.Column{states}
	if len(inputs) > 0 {
		values, err := columnar.Gather(j.temporary, sources, inputs)
		if err != nil {
			return nil, err
		}
		combined, err := combine(j.temporary, values, offsets)
		if err != nil {
			return nil, err
		}
		sources = append(sources, combined)
	}
	return columnar.Gather(j.arena, sources, results)
}
