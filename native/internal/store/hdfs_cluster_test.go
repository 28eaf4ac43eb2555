package store_test

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/store"
)

// cluster is a real HDFS: see java/minicluster. It ends when its input is closed, so it cannot
// outlive the tests.
type cluster struct {
	folder      string
	environment map[string]string
	process     *exec.Cmd
	commands    io.WriteCloser
	replies     *bufio.Reader
}

var shared *cluster

func TestMain(m *testing.M) {
	m.Run()
	if shared != nil {
		shared.stop()
	}
}

// sharedHDFS is for tests that do not run in parallel, and that mend what they break.
func sharedHDFS(t testing.TB) *cluster {
	t.Helper()
	if shared == nil {
		shared = startHDFS(t, nil)
	}
	return shared
}

func startHDFS(t testing.TB, javaOptions []string, properties ...string) *cluster {
	t.Helper()
	classPath := os.Getenv("LAKEIO_TEST_HDFS_CLASSPATH")
	if classPath == "" {
		require.NotEqual(t, "true", os.Getenv("CI"), "LAKEIO_TEST_HDFS_CLASSPATH is not set, and CI must test HDFS")
		t.Skip("no HDFS: LAKEIO_TEST_HDFS_CLASSPATH is not set; ./build.sh test sets it")
	}
	folder, err := os.MkdirTemp("", "hdfs") //nolint:usetesting // it outlives the test that starts it
	require.NoError(t, err)
	arguments := append(javaOptions, "-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1",
		"-Djava.io.tmpdir="+folder, "-cp", classPath, "io.lakeio.minicluster.Cluster", folder)
	c := &cluster{
		folder:      folder,
		environment: map[string]string{"HADOOP_CONF_DIR": folder, "HADOOP_USER_NAME": "alice"},
		process:     exec.Command("java", append(arguments, properties...)...),
	}
	c.process.Dir, c.process.Stderr = folder, os.Stderr
	c.commands, err = c.process.StdinPipe()
	require.NoError(t, err)
	replies, err := c.process.StdoutPipe()
	require.NoError(t, err)
	c.replies = bufio.NewReader(replies)
	require.NoError(t, c.process.Start())
	if _, err := c.reply(); err != nil {
		c.stop()
		t.Fatal(err)
	}
	return c
}

func (c *cluster) stop() {
	_ = c.commands.Close()
	_ = c.process.Wait()
	_ = os.RemoveAll(c.folder)
}

// reply returns what a command printed before its ok.
func (c *cluster) reply() (string, error) {
	var printed strings.Builder
	for {
		line, err := c.replies.ReadString('\n')
		if line == "ok\n" {
			return printed.String(), nil
		}
		if printed.WriteString(line); err != nil {
			return "", fmt.Errorf("the HDFS of the tests failed: %s", &printed)
		}
	}
}

func (c *cluster) do(t testing.TB, words ...string) string {
	t.Helper()
	_, err := fmt.Fprintln(c.commands, strings.Join(words, "\t"))
	require.NoError(t, err)
	printed, err := c.reply()
	require.NoError(t, err)
	return printed
}

func newHDFSRoot() string { return "hdfs://mini/test-" + rand.Text() + "/lake" }

// open returns a store in a new folder, with properties (a name, then its value) on top of the cluster's.
func (c *cluster) open(t testing.TB, properties ...string) store.Stager {
	t.Helper()
	environment := maps.Clone(c.environment)
	if len(properties) > 0 {
		folder := t.TempDir()
		require.NoError(t, os.Symlink(filepath.Join(c.folder, "core-site.xml"), filepath.Join(folder, "core-site.xml")))
		site := []byte("<configuration>")
		for i := 0; i < len(properties); i += 2 {
			site = fmt.Appendf(site, "<property><name>%s</name><value>%s</value></property>", properties[i], properties[i+1])
		}
		require.NoError(t, os.WriteFile(filepath.Join(folder, "hdfs-site.xml"), append(site, "</configuration>"...), 0o600))
		environment["HADOOP_CONF_DIR"] = folder
	}
	return open(t, newHDFSRoot(), store.Config{Environment: environment}).(store.Stager)
}

// requireReadable has Hadoop's own client read a file.
func (c *cluster) requireReadable(t *testing.T, s store.Store, path string, want []byte) {
	t.Helper()
	local := open(t, t.TempDir(), store.Config{})
	c.do(t, "fs", "-get", s.Location(path), local.Location("copy"))
	requireContent(t, local, "copy", want)
}
