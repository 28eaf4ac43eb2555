package offheap

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/errs"
)

func TestBlocksNeverOverlapAndAllComeBack(t *testing.T) {
	type allocation struct {
		arena *Arena
		bytes []byte
		mark  byte
	}
	rng, budget := rand.New(rand.NewPCG(1, 1)), NewBudget(1<<20)
	var live []allocation
	for step := 0; step < 3000 || len(live) > 0; step++ {
		if step < 3000 && rng.IntN(5) < 3 {
			a := allocation{arena: budget.NewArena(), mark: byte(step)}
			a.bytes = a.arena.Bytes(rng.IntN(1 << rng.IntN(18)))
			require.GreaterOrEqual(t, cap(a.bytes)-len(a.bytes), Slack)
			a.bytes = a.bytes[:cap(a.bytes)]
			copy(a.bytes, bytes.Repeat([]byte{a.mark}, len(a.bytes)))
			live = append(live, a)
		} else if len(live) > 0 {
			i := rng.IntN(len(live))
			require.Equal(t, len(live[i].bytes), bytes.Count(live[i].bytes, []byte{live[i].mark}))
			live[i].arena.Release()
			live = slices.Delete(live, i, i+1)
		}
	}
	require.Zero(t, InUse())
	require.Equal(t, budget.Limit(), budget.Free())
	global.trim()
	global.trim() // the first spares what was needed since the timer was set
	require.Empty(t, append(global.small.regions, global.large.regions...))
}

func TestAHeldArenaLivesAsLongAsItsHolder(t *testing.T) {
	budget := NewBudget(1 << 20)
	holder, held := budget.NewArena(), budget.NewArena()
	held.Bytes(2 * largeRegion)
	holder.Hold(held)
	held.Release()
	require.Negative(t, budget.Free())

	holder.Detach()
	require.Equal(t, budget.Limit(), budget.Free())
	require.Greater(t, InUse(), int64(2*largeRegion))

	holder.Release()
	require.Equal(t, budget.Limit(), budget.Free())
	require.Zero(t, InUse())
	require.Panics(t, holder.Release)
}

func TestAnImpossibleAllocationIsAnError(t *testing.T) {
	allocate := func() (err error) {
		defer errs.Recover(&err)
		NewBudget(1).NewArena().Bytes(1 << 60)
		return nil
	}
	require.ErrorIs(t, allocate(), errs.Storage)
	require.Zero(t, InUse())
}

func TestCastRoundsDown(t *testing.T) {
	words := Cast[uint32]([]byte{1, 0, 0, 0, 2, 0, 0, 0, 3})
	require.Equal(t, []uint32{1, 2}, words)
	require.Equal(t, []byte{1, 0, 0, 0}, Cast[byte](words[:1]))
	require.Empty(t, Cast[uint64]([]byte{1}))
}
