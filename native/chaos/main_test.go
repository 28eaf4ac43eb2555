//go:build linux

// Package chaos runs real writers, readers and services on one lake, while it kills them, restarts
// their servers and breaks their connections. It holds only tests.
package chaos

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// patience is how long anything may take. It only turns a hang into a failure.
const patience = 3 * time.Minute

var programFolder string

func TestMain(m *testing.M) {
	if job := os.Getenv(writerVariable); job != "" {
		exitOn(runWriter(job))
		return
	}
	var err error
	programFolder, err = os.MkdirTemp("", "lakeio-chaos")
	exitOn(err)
	m.Run()
	exitOn(os.RemoveAll(programFolder))
}

func exitOn(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// program builds the lakeio command, with the race detector if the tests have it.
var program = sync.OnceValues(func() (string, error) {
	path := filepath.Join(programFolder, "lakeio")
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	build := exec.Command("go", "build", fmt.Sprint("-race=", race), "-ldflags=-w", "-buildvcs=false", "-o", path, "../cmd/lakeio")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return path, nil
})

// long reports whether the tests run at their full size.
func long() bool {
	factor, _ := strconv.Atoi(os.Getenv("LAKEIO_TEST_SEEDS"))
	return factor > 1
}

// seeded returns the source of a test's choices. The timing of processes still varies.
func seeded(t *testing.T) *rand.Rand {
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("LAKEIO_TEST_SEED"), fmt.Sprint(rand.Uint32())), 10, 64)
	require.NoError(t, err)
	t.Logf("LAKEIO_TEST_SEED=%d", seed)
	return rand.New(rand.NewPCG(seed, 0))
}

// await returns when the condition holds. It ends the test as soon as any part of it has failed.
func await(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(10 * time.Millisecond) {
		require.False(t, t.Failed(), "gave up waiting for %s", what)
		require.True(t, time.Now().Before(deadline), "waited %s for %s", patience, what)
	}
}
