package parallel

import (
	"errors"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/errs"
)

func TestAPanicOnAnyGoroutineBecomesAnError(t *testing.T) {
	require.ErrorIs(t, Go(func() error { panic("boom") }).Wait(), errs.Internal)
	require.ErrorContains(t, NewPool(4).For(8, func(int) error { panic("boom") }), "boom")
	require.ErrorContains(t, Each(8, 4, func(int) error { panic("boom") }), "boom")
}

func TestEveryIndexRunsOnceUnlessOneFails(t *testing.T) {
	var sum atomic.Int64
	require.NoError(t, NewPool(4).For(100, func(i int) error { sum.Add(int64(i)); return nil }))
	require.Equal(t, int64(4950), sum.Load())

	stop, ran := errors.New("stop"), 0
	require.ErrorIs(t, Each(100, 1, func(int) error { ran++; return stop }), stop)
	require.Equal(t, 1, ran)
}
