package lakeio

import (
	"regexp"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/merge"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
)

// Aggregate is an aggregate function of a program's own. It skips NULLs, and refuses retractions
// unless the column has ignore-retract.
type Aggregate struct {
	// Accepts says whether a column may have this type. If it is nil, any may.
	Accepts func(arrow.DataType) bool

	// Combine returns one value for each group: group i is values[offsets[i]:offsets[i+1]], oldest
	// first, with two or more values and no NULL. A lone value is its own result.
	//
	// Results are stored and combined again, so it must be associative. It may run on several
	// goroutines at once, and must not keep its arguments. lakeio releases the result.
	Combine func(values arrow.Array, offsets []int32) (arrow.Array, error)
}

var functionName = regexp.MustCompile(`^[a-z][a-z0-9_]{0,63}$`)

// RegisterAggregate adds a value for the option fields.F.aggregate-function. Only a process that has
// registered the function can open a table that uses it.
func RegisterAggregate(name string, a Aggregate) error {
	if !functionName.MatchString(name) || a.Combine == nil {
		return errs.New(errs.InvalidInput, "an aggregate function needs Combine, and a name of up to 64 lower-case letters, digits and underscores")
	}
	accepts := func(t *schema.Type) bool {
		return a.Accepts == nil || a.Accepts(schema.ToArrow([]schema.Field{{Type: t}}).Field(0).Type)
	}
	return merge.Register(name, accepts, func(arena *offheap.Arena, values *columnar.Column, offsets []int32) (*columnar.Column, error) {
		fields := []schema.Field{{Name: name, Type: values.Type}}
		input := columnar.ToArrow(&columnar.Batch{Len: values.Len, Columns: []*columnar.Column{values}, Arena: arena}, schema.ToArrow(fields))
		defer input.Release()
		result, err := a.Combine(input.Column(0), offsets)
		if err != nil {
			return nil, errs.New(errs.InvalidInput, "the aggregate function %s failed: %w", name, err)
		}
		defer result.Release()
		if result.Len() != len(offsets)-1 {
			return nil, errs.New(errs.InvalidInput, "the aggregate function %s gave %d values for %d groups", name, result.Len(), len(offsets)-1)
		}
		record := array.NewRecordBatch(arrow.NewSchema([]arrow.Field{{Name: name, Type: result.DataType(), Nullable: true}}, nil), []arrow.Array{result}, -1)
		defer record.Release()
		imported, err := columnar.FromArrow(arena, record, fields)
		if err != nil {
			return nil, err
		}
		return columnar.Concat(arena, imported.Columns[0])
	})
}
