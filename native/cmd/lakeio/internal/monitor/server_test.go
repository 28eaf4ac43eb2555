package monitor

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// disguised is a socket on loopback that claims to be on every interface.
type disguised struct{ net.Listener }

func (disguised) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4zero, Port: 8642} }

func TestBeyondLoopbackItWarnsAndTakesAnyHost(t *testing.T) {
	s, err := Listen(t.Context(), "127.0.0.1:0")
	require.NoError(t, err)
	defer s.Close()
	s.listener = disguised{s.listener}

	reply := httptest.NewRecorder()
	s.guard(http.NotFoundHandler()).ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "http://lake.example.test/", nil))
	require.Equal(t, http.StatusNotFound, reply.Code)

	var logs strings.Builder
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.NoError(t, s.Serve(ctx, slog.New(slog.NewTextHandler(&logs, nil)), nil, NewMetrics(), http.NotFoundHandler()))
	require.Contains(t, logs.String(), `level=WARN msg="not on loopback`)
}
