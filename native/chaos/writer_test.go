//go:build linux

package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"

	lakeio "lakeio/native"
)

const writerVariable = "LAKEIO_TEST_CHAOS_WRITER"

type writerJob struct {
	Config lakeio.Config
	Writer int64
	// Bulk asks for one large write to the bulk table, in place of the stream of commits.
	Bulk bool
}

// The steps of a commit. One of a single table is a single call.
const (
	writing      = "writing"
	staging      = "staging"
	committing   = "committing"
	acknowledged = "acknowledged"
)

// A report is a line that a writer prints as it enters a step.
type report struct {
	Step   string
	Commit int64
	Staged []*lakeio.Staged
}

// runWriter commits until it is told to end. It retries nothing.
func runWriter(text string) error {
	ending, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	ctx := context.WithoutCancel(ending)
	var job writerJob
	if err := json.Unmarshal([]byte(text), &job); err != nil {
		return err
	}
	lake, err := lakeio.Connect(ctx, job.Config)
	if err != nil {
		return err
	}
	if job.Bulk {
		return writeBulk(ctx, lake)
	}
	tell := func(r report) { exitOn(json.NewEncoder(os.Stdout).Encode(r)) }
	for commit := int64(1); ending.Err() == nil; commit++ {
		if err := writeCommit(ctx, lake, job.Writer, commit, tell); err != nil {
			return err
		}
		tell(report{Step: acknowledged, Commit: commit})
		// This leaves a small machine some time for the others.
		time.Sleep(rand.N(200 * time.Millisecond))
	}
	return lake.Close()
}

func writeCommit(ctx context.Context, lake *lakeio.Lake, writer, commit int64, tell func(report)) error {
	names := tablesOf(commit)
	if len(names) == 1 {
		table, err := lake.Table(ctx, names[0])
		if err != nil {
			return err
		}
		tell(report{Step: writing, Commit: commit})
		_, err = table.Write(ctx, input(rowsOf(writer, commit)), lakeio.WriteOptions{})
		return err
	}
	tell(report{Step: staging, Commit: commit})
	staged := make([]*lakeio.Staged, len(names))
	for i, name := range names {
		var err error
		if staged[i], err = stage(ctx, lake, name, rowsOf(writer, commit)); err != nil {
			return err
		}
	}
	tell(report{Step: committing, Commit: commit, Staged: staged})
	_, err := lake.Commit(ctx, staged...)
	return err
}

func stage(ctx context.Context, lake *lakeio.Lake, name string, rows []row) (*lakeio.Staged, error) {
	table, err := lake.Table(ctx, name)
	if err != nil {
		return nil, err
	}
	writer, err := table.NewWriter(ctx, lakeio.WriteOptions{})
	if err != nil {
		return nil, err
	}
	defer writer.Close()
	written := writer.WriteAll(ctx, input(rows))
	staged, err := writer.Prepare(ctx)
	return staged, errors.Join(written, err)
}

// A writer is the test's view of a process that runs runWriter.
type writer struct {
	*process
	id int64

	mu    sync.Mutex
	last  report
	since time.Time
}

func (w *world) launch(job writerJob, listen listener) *process {
	text, err := json.Marshal(job)
	require.NoError(w.t, err)
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), writerVariable+"="+string(text))
	return start(w.t, cmd, listen)
}

func (w *world) startWriter() *writer {
	w.lastWriter++
	child := &writer{id: w.lastWriter}
	child.process = w.launch(writerJob{Config: w.config, Writer: child.id}, func(pid int, line string) {
		var r report
		if json.Unmarshal([]byte(line), &r) != nil {
			w.t.Errorf("writer %d failed or warned: %s", child.id, line)
			return
		}
		if r.Step == acknowledged {
			w.acknowledge(child.id, r.Commit)
		}
		child.mu.Lock()
		defer child.mu.Unlock()
		w.clock.ended(child.last.Step, time.Since(child.since))
		child.last, child.since = r, time.Now()
		w.clock.began(pid, r.Step)
	})
	return child
}

func (c *writer) state() report {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.last
}
