package service

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestWaitingOutweighsAnyNeed(t *testing.T) {
	q, now := newQueue(), time.Now()
	modest, greedy := &task{verdict: Verdict{Need: 8}}, &task{verdict: Verdict{Need: 1 << 20}}
	q.push(now, []*task{modest, greedy})
	var turns int
	for ; q.pop() == greedy; turns++ {
		now = now.Add(turnLength)
		q.push(now, []*task{greedy})
		require.Less(t, turns, 10)
	}
	require.Positive(t, turns, "the needier goes first")
}

func TestPausesGrowToALimit(t *testing.T) {
	for failures, most := range map[int]time.Duration{1: time.Second, 4: 8 * time.Second, 10: lastPause, 1000: lastPause} {
		pause := pauseAfter(failures)
		require.LessOrEqual(t, pause, most)
		require.Greater(t, pause, most/2)
	}
}
