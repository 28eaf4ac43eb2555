//go:build linux

package chaos

import (
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A stepClock hears the processes begin and end their steps, so that a blow can be aimed at the
// middle of one, on a machine of any speed. Its zero value is ready.
type stepClock struct {
	mu      sync.Mutex
	lengths map[string]time.Duration // of each step's last instance
	wanted  string
	found   chan int
}

func (c *stepClock) began(pid int, step string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.found != nil && step == c.wanted {
		c.found <- pid
		c.found = nil
	}
}

func (c *stepClock) ended(step string, length time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lengths == nil {
		c.lengths = map[string]time.Duration{}
	}
	c.lengths[step] = length
}

// aim waits for a process to begin a step, and returns its id a random part of the way through.
func (c *stepClock) aim(t *testing.T, random *rand.Rand, step string) (pid int) {
	t.Helper()
	require.False(t, t.Failed())
	found := make(chan int, 1)
	c.mu.Lock()
	c.wanted, c.found = step, found
	delay := time.Duration(random.Float64() * float64(c.lengths[step]))
	c.mu.Unlock()
	select {
	case pid = <-found:
		time.Sleep(delay)
	case <-time.After(patience):
		t.Fatalf("no process began the step %q in %s", step, patience)
	}
	return pid
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }
