package columnar_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/columnar/columnartest"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
	"lakeio/native/internal/simd/simdtest"
)

func scratchArena(t testing.TB) *offheap.Arena {
	arena := budget.NewArena()
	t.Cleanup(arena.Release)
	return arena
}

// randomText makes values of shortest to longest bytes, with slack after them.
func randomText(rng *rand.Rand, arena *offheap.Arena, rows, shortest, longest int) *columnar.Column {
	c := &columnar.Column{Type: &schema.Type{Kind: schema.String}, Len: rows, Offsets: make([]int32, rows+1)}
	for row := range rows {
		c.Offsets[row+1] = c.Offsets[row] + int32(shortest+rng.IntN(longest-shortest+1))
	}
	c.Data = arena.Bytes(int(c.Offsets[rows]))
	for i := range c.Data {
		c.Data[i] = byte(rng.IntN(128))
	}
	c.Stride = columnar.StrideOf(c.Offsets)
	return c
}

// mergePicks takes every row of the sources, each from front to back, as a merge does.
func mergePicks(rng *rand.Rand, sources, rows int) (picks []columnar.Pick) {
	for row := range rows {
		for _, source := range rng.Perm(sources) {
			picks = append(picks, columnar.Pick{Source: uint32(source), Row: uint32(row)})
		}
	}
	return picks
}

func requireGathered(t *testing.T, arena *offheap.Arena, sources []*columnar.Column, picks []columnar.Pick) *columnar.Column {
	out := must(columnar.Gather(arena, sources, picks))
	require.Equal(t, len(picks), out.Len)
	require.Len(t, out.Data, int(out.Offsets[out.Len]))
	require.GreaterOrEqual(t, cap(out.Data)-len(out.Data), offheap.Slack)
	for i, p := range picks {
		require.Equal(t, sources[p.Source].Value(int(p.Row)), out.Value(i))
		require.Contains(t, []int{0, len(out.Value(i))}, out.Stride)
	}
	return out
}

func TestGatherOfStringsOfEveryLength(t *testing.T) {
	simdtest.Both(t, func(t *testing.T) {
		rng, arena := rand.New(rand.NewPCG(1, 1)), scratchArena(t)
		for longest := range 300 {
			for _, shortest := range []int{0, longest} {
				sources := []*columnar.Column{randomText(rng, arena, 20, shortest, longest), randomText(rng, arena, 25, shortest, longest).Slice(5, 25)}
				out := requireGathered(t, arena, sources, mergePicks(rng, len(sources), 20)[:rng.IntN(41)])
				require.Equal(t, shortest, out.Stride)
			}
		}
		requireGathered(t, arena, []*columnar.Column{randomText(rng, arena, 9, 5, 5), randomText(rng, arena, 9, 6, 6)}, mergePicks(rng, 2, 9))
	})
}

func TestGatherOfValuesFarFromTheirAverage(t *testing.T) {
	simdtest.Both(t, func(t *testing.T) {
		rng, arena := rand.New(rand.NewPCG(5, 5)), scratchArena(t)
		for _, longest := range []int{33, 70, 200, 5000} {
			source := must(columnar.Concat(arena, randomText(rng, arena, 990, 0, 9), randomText(rng, arena, 10, longest/2, longest)))
			for _, longShare := range []float64{0, 0.01, 0.02, 0.5, 1} {
				picks := make([]columnar.Pick, 2000)
				for i := range picks {
					if picks[i].Row = rng.Uint32N(990); rng.Float64() < longShare {
						picks[i].Row = 990 + rng.Uint32N(10)
					}
				}
				own := scratchArena(t)
				out := requireGathered(t, own, []*columnar.Column{source}, picks)
				require.Less(t, int(own.Size()), out.Size(0, out.Len)*5/4, "a wrong guess is not kept")
			}
		}
	})
}

func TestGatherRefusesWhatItCannotHold(t *testing.T) {
	simdtest.Both(t, func(t *testing.T) {
		rng, arena := rand.New(rand.NewPCG(2, 2)), scratchArena(t)
		for _, spread := range []int{0, 9} {
			huge := []*columnar.Column{randomText(rng, arena, 4, 1<<16, 1<<16+spread)}
			_, err := columnar.Gather(arena, huge, make([]columnar.Pick, 1<<16+1))
			require.ErrorIs(t, err, columnar.ErrTooLarge)
			for _, length := range []int{5, 40} {
				for _, outside := range []columnar.Pick{{Source: 1}, {Row: 4}} {
					sources, picks := []*columnar.Column{randomText(rng, arena, 4, length, length+spread)}, make([]columnar.Pick, 200)
					picks[101] = outside
					require.Panics(t, func() { _, _ = columnar.Gather(arena, sources, picks) })
				}
			}
		}
	})
}

func BenchmarkGather(b *testing.B) {
	const total = 24 << 10 // as in a merge
	rng, arena := rand.New(rand.NewPCG(3, 3)), scratchArena(b)
	numbers := func(rows int) *columnar.Column {
		return &columnar.Column{Type: &schema.Type{Kind: schema.Int64}, Len: rows, Data: arena.Zeroed(8 * rows)}
	}
	lists := func(rows int) *columnar.Column {
		offsets := randomText(rng, arena, rows, 0, 4).Offsets
		elements := numbers(int(offsets[rows]))
		list := &schema.Type{Kind: schema.List, Fields: []schema.Field{{Name: "element", Type: elements.Type}}}
		return &columnar.Column{Type: list, Len: rows, Offsets: offsets, Children: []*columnar.Column{elements}}
	}
	for _, kind := range []struct {
		name string
		make func(rows int) *columnar.Column
	}{
		{"words", func(rows int) *columnar.Column { return randomText(rng, arena, rows, 5, 20) }},
		{"uuids", func(rows int) *columnar.Column { return randomText(rng, arena, rows, 36, 36) }},
		{"numbers", numbers},
		{"lists", lists},
	} {
		for _, n := range []int{8, 256} {
			sources, picks := make([]*columnar.Column, n), mergePicks(rng, n, total/n)
			for i := range sources {
				sources[i] = kind.make(total / n)
			}
			b.Run(fmt.Sprintf("%s/sources=%d", kind.name, n), func(b *testing.B) {
				simdtest.Both(b, func(b *testing.B) {
					columnartest.Measure(b, budget, total, func(arena *offheap.Arena) { must(columnar.Gather(arena, sources, picks)) })
				})
			})
		}
	}
}

func BenchmarkValidUTF8(b *testing.B) {
	c := randomText(rand.New(rand.NewPCG(4, 4)), scratchArena(b), 8192, 5, 20)
	columnartest.Measure(b, budget, c.Len, func(*offheap.Arena) { require.True(b, columnar.ValidUTF8(c)) })
}
