package store_test

import (
	"bytes"
	"context"
	"io"
	"net"
	"os"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/errs"
	"lakeio/native/internal/store"
)

// mishap is what happens to one message that a store sends.
type mishap int

const (
	delivered mishap = iota
	requestLost
	replyLost
	swallowed // the node never answers
)

type tappedConn struct {
	net.Conn
	fate func(message []byte) mishap
	deaf atomic.Bool
}

func (c *tappedConn) Write(p []byte) (int, error) {
	switch c.fate(p) {
	case requestLost:
		_ = c.Close()
	case replyLost:
		c.deaf.Store(true)
	case swallowed:
		return len(p), nil
	case delivered:
	}
	return c.Conn.Write(p)
}

func (c *tappedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if c.deaf.Load() {
		return 0, io.ErrUnexpectedEOF
	}
	return n, err
}

// tap decides the fate of each message to the NameNodes, or else to the DataNodes.
func tap(s store.Store, nameNodes bool, fate func(message []byte) mishap) {
	store.Tap(s, func(conn net.Conn, toNameNode bool) net.Conn {
		if toNameNode != nameNodes {
			return conn
		}
		return &tappedConn{Conn: conn, fate: fate}
	})
}

// strikeAt gives a mishap to the nth message that holds a word. Its counter is then 0 or less.
func strikeAt(n int, word string, m mishap) (func([]byte) mishap, *atomic.Int32) {
	left := new(atomic.Int32)
	left.Store(int32(n))
	return func(message []byte) mishap {
		if bytes.Contains(message, []byte(word)) && left.Add(-1) == 0 {
			return m
		}
		return delivered
	}, left
}

func TestHDFSRidesOutTheLossOfEachRequestAndReply(t *testing.T) {
	c := sharedHDFS(t)
	mishaps := []mishap{replyLost}
	if seeds, _ := strconv.Atoi(os.Getenv("LAKEIO_TEST_SEEDS")); seeds > 1 {
		mishaps = append(mishaps, requestLost)
	}
	for _, m := range mishaps {
		for n, struck := 1, true; struck; n++ {
			s := c.open(t, "dfs.replication", "1")
			store.HurryHDFS(s, time.Minute, time.Minute)
			fate, left := strikeAt(n, "/lake", m)
			tap(s, true, fate)
			require.NoError(t, s.PutNew(t.Context(), "id", []byte("mine")), "request %d", n)
			require.NoError(t, write(t.Context(), s, "file", []byte("data")), "request %d", n)
			struck = left.Swap(0) <= 0
			require.True(t, struck || n > 15)
			requireContent(t, s, "id", []byte("mine"))
			requireContent(t, s, "file", []byte("data"))
			require.Equal(t, []string{"file", "id"}, list(t, s, ""), "request %d", n)
			s.Close()
		}
	}
}

func TestHDFSLargeUploadResumes(t *testing.T) {
	c, data := sharedHDFS(t), noise(2, store.FirstPartSize+5<<20+321)
	for name, fault := range map[string]struct {
		word string
		n    int
		m    mishap
	}{
		"packet": {"", 150, requestLost}, // of the second part
		"block":  {"addBlock", 4, replyLost},
		"close":  {"complete", 1, requestLost},
	} {
		t.Run(name, func(t *testing.T) {
			s := c.open(t, "dfs.replication", "2")
			fate, left := strikeAt(fault.n, fault.word, fault.m)
			tap(s, fault.word != "", fate)
			require.NoError(t, write(t.Context(), s, "file", data))
			require.LessOrEqual(t, left.Load(), int32(0))
			c.requireReadable(t, s, "file", data)
			require.Equal(t, []string{"file"}, list(t, s, ""))
		})
	}
}

func TestHDFSSilentNodes(t *testing.T) {
	c := sharedHDFS(t)
	for _, nameNodes := range []bool{true, false} {
		var onSilence atomic.Pointer[context.CancelFunc]
		silenced := func(stall time.Duration) store.Store {
			onSilence.Store(nil)
			s := c.open(t)
			require.NoError(t, write(t.Context(), open(t, s.Location(""), store.Config{Environment: c.environment}), "kept", []byte("x")))
			store.HurryHDFS(s, stall, 0)
			tap(s, nameNodes, func(message []byte) mishap {
				if nameNodes && !bytes.Contains(message, []byte("/lake")) {
					return delivered
				}
				if cancel := onSilence.Load(); cancel != nil {
					(*cancel)()
				}
				return swallowed
			})
			return s
		}
		s := silenced(200 * time.Millisecond)
		_, err := read(t.Context(), s, "kept", 1)
		requireError(t, err, errs.Storage, "timeout")
		requireError(t, write(t.Context(), s, "new", []byte("x")), errs.Storage, "timeout")

		s = silenced(time.Hour)
		ctx, cancel := context.WithCancel(t.Context())
		onSilence.Store(&cancel)
		_, err = read(ctx, s, "kept", 1)
		requireError(t, err, errs.Cancelled)
		ctx, cancel = context.WithCancel(t.Context())
		onSilence.Store(&cancel)
		requireError(t, write(ctx, s, "new", []byte("x")), errs.Cancelled)
	}
}

func TestHDFSNameNodeThatNeverAnswers(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	root, config := "hdfs://"+listener.Addr().String()+"/lake", store.Config{Environment: map[string]string{"HADOOP_CONF_DIR": t.TempDir()}}

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err = read(ctx, open(t, root, config), "file", -1)
	requireError(t, err, errs.Cancelled)

	s := open(t, root, config)
	store.HurryHDFS(s, 50*time.Millisecond, time.Hour)
	_, err = read(t.Context(), s, "file", -1)
	requireError(t, err, errs.Storage, "timeout", "RPC port")
	require.NoError(t, listener.Close())
	requireError(t, s.PutNew(t.Context(), "file", nil), errs.Storage, "connection refused", "HADOOP_CONF_DIR")
}

// writeAround runs a command of the cluster when more than a part of a file is on the DataNodes.
func writeAround(t *testing.T, c *cluster, s store.Store, path string, data []byte, command string) {
	t.Helper()
	upload, err := s.Create(t.Context(), path)
	require.NoError(t, err)
	defer upload.Abort()
	half := 2*store.FirstPartSize + 1
	_, err = upload.Write(data[:half])
	require.NoError(t, err)
	c.do(t, command)
	_, err = upload.Write(data[half:])
	require.NoError(t, err)
	require.NoError(t, upload.Finish())
}

func TestHDFSOutlivesADataNode(t *testing.T) {
	c, data := sharedHDFS(t), noise(3, 2*store.FirstPartSize+1<<20)
	s := c.open(t, "dfs.blocksize", "20m")
	store.HurryHDFS(s, time.Minute, 3*time.Minute)
	require.NoError(t, write(t.Context(), s, "before", data[:1<<20]))
	writeAround(t, c, s, "during", data, "stop-datanode")
	defer c.do(t, "start-datanode")
	require.NoError(t, write(t.Context(), s, "after", data[:100]))

	for range 10 { // the NameNode shuffles the replicas
		requireContent(t, s, "before", data[:1<<20])
	}
	requireContent(t, s, "during", data)
	c.requireReadable(t, s, "after", data[:100])
	require.Equal(t, "3\n3\n", c.do(t, "fs", "-stat", "%r", s.Location("during"), s.Location("after")))
	require.Equal(t, []string{"after", "before", "during"}, list(t, s, ""))
}

func TestHDFSUploadOutlivesItsNameNode(t *testing.T) {
	c, data := sharedHDFS(t), noise(4, 2*store.FirstPartSize+1<<20)
	s := c.open(t, "dfs.replication", "2", "dfs.blocksize", "5m")
	writeAround(t, c, s, "file", data, "stop-namenode")
	defer c.do(t, "start-namenode")
	requireContent(t, s, "file", data)
	c.requireReadable(t, s, "file", data)
}
