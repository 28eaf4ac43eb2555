package lakeio

import (
	"context"

	"lakeio/native/internal/datafile"
)

// WithProgress returns a context under which Scan.Read, Compact and Rescale report how many stored
// rows they have got through, and how many they expect. The total is 0 where it is unknown, as it
// is for changes, and grows if work is redone. Calls of report take turns, and must be quick.
func WithProgress(ctx context.Context, report func(done, total int64)) context.Context {
	return datafile.WithMeter(ctx, report)
}
