//go:build linux

package chaos

import (
	"bufio"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// A process is a child that ends with its test, even if the test's own process is killed. It fails
// the test if it ends unasked.
type process struct {
	t      *testing.T
	cmd    *exec.Cmd
	asked  atomic.Bool
	ended  chan struct{}
	output []string // complete once it has ended
}

// A listener hears each line that a process prints.
type listener func(pid int, line string)

// start runs a command. The listener may be nil.
func start(t *testing.T, cmd *exec.Cmd, listen listener) *process {
	t.Helper()
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	// A process that is killed would take the race detector's verdict with it.
	cmd.Env = append(cmd.Environ(), "GORACE=halt_on_error=1 atexit_sleep_ms=0")
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	cmd.Stderr = cmd.Stdout
	require.NoError(t, cmd.Start())
	p := &process{t: t, cmd: cmd, ended: make(chan struct{})}
	go func() {
		defer close(p.ended)
		for lines := bufio.NewReader(output); ; {
			line, err := lines.ReadString('\n')
			if err != nil {
				break
			}
			if p.output = append(p.output, line); listen != nil {
				listen(cmd.Process.Pid, strings.TrimSuffix(line, "\n"))
			}
		}
		if err := cmd.Wait(); !p.asked.Load() {
			t.Errorf("%s ended unasked (%v):\n%s", cmd.Path, err, p.lastWords())
		}
	}()
	t.Cleanup(p.kill)
	return p
}

func (p *process) lastWords() string { return strings.Join(p.output[max(0, len(p.output)-80):], "") }

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

func (p *process) signal(signal os.Signal) {
	p.asked.Store(true)
	_ = p.cmd.Process.Signal(signal) // it fails only if the process has ended
}

// kill is kill -9. When it returns, all that the process printed has been heard.
func (p *process) kill() {
	p.signal(syscall.SIGKILL)
	<-p.ended
}

// stop asks the process to end, and requires that it ends well.
func (p *process) stop(signal os.Signal) {
	p.t.Helper()
	p.signal(signal)
	await(p.t, p.cmd.Path+" to end", p.hasEnded)
	require.True(p.t, p.cmd.ProcessState.Success(), "%s: %s:\n%s", p.cmd.Path, p.cmd.ProcessState, p.lastWords())
}
