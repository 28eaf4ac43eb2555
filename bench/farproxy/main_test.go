package main

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestDelaysEachRequestOnceAndPacesBodies(t *testing.T) {
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = w.Write(body)
	}))
	defer echo.Close()

	// Sleeps are recorded and not slept, so the debt of a request grows to its whole duration.
	const delay = 1000 * time.Hour
	var mu sync.Mutex
	var delays int
	var debt time.Duration
	p := proxy{target: echo.Listener.Addr().(*net.TCPAddr), delay: delay, bytesPerSecond: 1000}
	p.sleep = func(d time.Duration) {
		mu.Lock()
		defer mu.Unlock()
		if d == delay {
			delays++
		} else {
			debt = max(debt, d)
		}
	}
	listener, err := net.ListenTCP("tcp", loopback(0))
	require.NoError(t, err)
	defer listener.Close()
	go func() { _ = p.serve(listener) }()

	sent := bytes.Repeat([]byte("0123456789"), 400_000)
	for range 3 {
		reply, err := echo.Client().Post("http://"+listener.Addr().String(), "", bytes.NewReader(sent))
		require.NoError(t, err)
		got, err := io.ReadAll(reply.Body)
		require.NoError(t, err)
		require.NoError(t, reply.Body.Close())
		require.True(t, bytes.Equal(sent, got))
	}

	mu.Lock()
	defer mu.Unlock()
	require.Equal(t, 3, delays)
	require.InEpsilon(t, 2*len(sent)/1000, debt.Seconds(), 0.1)
}
