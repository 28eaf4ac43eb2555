package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"lakeio/native/internal/store"
	"lakeio/native/internal/store/storetest"
)

const beTheCommand = "LAKEIO_TEST_BE_THE_COMMAND"

// TestMain lets tests start this binary as the command, with real signals, pipes and terminals.
func TestMain(m *testing.M) {
	if os.Getenv(beTheCommand) != "" {
		main()
	}
	os.Exit(m.Run())
}

// process prepares a command in a process of its own, which is killed if the test ends first.
func (s *shell) process(args ...string) (*exec.Cmd, *bytes.Buffer) {
	self, err := os.Executable()
	require.NoError(s.t, err)
	cmd, stderr := exec.CommandContext(s.t.Context(), self, args...), &bytes.Buffer{}
	cmd.Env = append([]string{beTheCommand + "=1", "AWS_EC2_METADATA_DISABLED=true", "GORACE=atexit_sleep_ms=0"}, s.environment...)
	cmd.Stderr = stderr
	return cmd, stderr
}

func exitCodeOf(cmd *exec.Cmd) int {
	_ = cmd.Wait() // the code says it all
	return cmd.ProcessState.ExitCode()
}

func TestAScanThatNobodyReads(t *testing.T) {
	s := newShell(t)
	s.fill("t", 10_000) // far more than a pipe holds

	start := func() (*exec.Cmd, *bytes.Buffer, func() error) {
		cmd, stderr := s.process("scan", "t", "--format", "csv")
		stdout, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		_, err = bufio.NewReader(stdout).ReadString(' ') // of the first row
		require.NoError(t, err)
		return cmd, stderr, stdout.Close
	}

	cmd, stderr, closePipe := start()
	require.NoError(t, closePipe())
	assert.Equal(t, exitOK, exitCodeOf(cmd))
	assert.Empty(t, stderr.String())

	cmd, stderr, _ = start()
	require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
	assert.Equal(t, 143, exitCodeOf(cmd))
	assert.Equal(t, "lakeio: interrupted\n", stderr.String())
}

// A stall is a way to the test's S3 server that holds up the reads of one file, so that a command
// can be caught in the middle of its work.
type stall struct {
	url     string
	reached chan struct{}
}

func newStall(t *testing.T, endpoint, file string) *stall {
	target, err := url.Parse(endpoint)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	s := &stall{reached: make(chan struct{})}
	reach := sync.OnceFunc(func() { close(s.reached) })
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, file) {
			proxy.ServeHTTP(w, r)
			return
		}
		reach()
		<-r.Context().Done()
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func TestCtrlCLeavesNothingHalfDone(t *testing.T) {
	root, options := storetest.S3(t)
	s, exports := newShell(t), t.TempDir()
	s.environment = []string{"LAKEIO_WAREHOUSE=" + root, "LAKEIO_CATALOG=sqlite://" + t.TempDir() + "/catalog.db"}
	s.setOptions(options)
	s.fill("t", 400)

	bucket, err := store.Open(t.Context(), root, store.Config{Options: options})
	require.NoError(t, err)
	defer bucket.Close()
	state := func() (state []string) {
		require.NoError(t, bucket.List(t.Context(), "", func(e store.Entry) error {
			state = append(state, e.Path)
			return nil
		}))
		require.NoError(t, filepath.WalkDir(exports, func(path string, _ fs.DirEntry, err error) error {
			state = append(state, path)
			return err
		}))
		facts := s.facts("t")
		return append(state, fmt.Sprint(facts.Buckets, facts.Snapshot), s.ok("vacuum", "--dry-run", "--older-than", "0"))
	}
	before, files := state(), s.sortedCSV("files", "t")

	for _, args := range [][]string{
		{"export", "t", exports + "/t.csv"},
		{"export", "t", exports + "/t.parquet"},
		{"export", "t", root + "/t.parquet"},
		{"compact", "t", "--full"},
		{"rescale", "t", "7"},
	} {
		// With one thread the other buckets are done by the time that the last is read.
		held := newStall(t, options["s3.endpoint"], filepath.Base(files[len(files)-1]))
		cmd, stderr := s.process(append(args, "--option", "s3.endpoint="+held.url, "--option", "threads=1")...)
		require.NoError(t, cmd.Start())
		code := make(chan int, 1)
		go func() { code <- exitCodeOf(cmd) }()
		select {
		case <-held.reached:
		case <-code:
			require.Fail(t, "it ended too soon", "%s: %s", args, stderr)
		}
		require.NoError(t, cmd.Process.Signal(syscall.SIGINT))
		assert.Equal(t, exitInterrupted, <-code, args)
		assert.Equal(t, "lakeio: interrupted\n", stderr.String(), args)
		assert.ElementsMatch(t, before, state(), args)
	}
}
