//go:build linux

package chaos

import (
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/stretchr/testify/require"
)

// The chores of the service, which are also the steps that a blow is aimed at.
const (
	compacting = "compact"
	expiring   = "expire"
	vacuuming  = "vacuum"
)

// A task is what a service takes a lease on.
type task struct{ Table, Chore string }

// A service is the test's view of a process of lakeio serve, from its log.
type service struct {
	*process

	mu      sync.Mutex
	address string
	running map[task]time.Time
}

func (w *world) startService() *service {
	s := &service{running: map[task]time.Time{}}
	cmd := w.command("serve", "--listen=127.0.0.1:0", "--log-format=json", "--log-level=debug",
		"--poll=200ms", "--expire-every=500ms", "--vacuum-every=1s", "--backup-every=0", "--lease="+w.lease.String())
	s.process = start(w.t, cmd, func(pid int, line string) {
		var entry struct {
			task
			Level, Msg, Address string
		}
		if json.Unmarshal([]byte(line), &entry) != nil {
			w.t.Errorf("a service printed: %s", line)
			return
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		switch entry.Msg {
		case "listening":
			s.address = entry.Address
		case "started":
			s.running[entry.task] = time.Now()
			if entry.Table != "default."+bulkTable {
				w.clock.began(pid, entry.Chore)
			}
		case "finished":
			began := s.running[entry.task]
			if entry.Level == "INFO" || entry.Chore == vacuuming {
				w.clock.ended(entry.Chore, time.Since(began))
			}
			w.history.finished(entry.task, began, entry.Level == "INFO")
			fallthrough
		default:
			delete(s.running, entry.task)
		}
		if entry.Level == "ERROR" {
			w.history.failed(line)
		}
	})
	return s
}

func (s *service) unfinished() []task {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.running))
}

func (s *service) requireHealthy() {
	await(s.t, "a service to be healthy", func() bool {
		s.mu.Lock()
		address := s.address
		s.mu.Unlock()
		return address != "" && answersOK("http://"+address+"/healthz")
	})
	require.False(s.t, s.hasEnded())
}

// A choreHistory is what all the services of a world have done. Its zero value is ready.
type choreHistory struct {
	mu        sync.Mutex
	compacted int
	lastBegan map[task]time.Time // of the turns that finished
	failures  []string
}

func (h *choreHistory) finished(t task, began time.Time, worked bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.lastBegan == nil {
		h.lastBegan = map[task]time.Time{}
	}
	h.lastBegan[t] = began
	if worked && t.Chore == compacting {
		h.compacted++
	}
}

func (h *choreHistory) failed(line string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.failures = append(h.failures, line)
}

func (h *choreHistory) doneSince(t task, moment time.Time) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.lastBegan[t].After(moment)
}

func (h *choreHistory) compactions() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.compacted
}

func (h *choreHistory) errors() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.failures)
}
