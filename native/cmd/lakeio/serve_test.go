package main

import (
	"bufio"
	"context"
	"database/sql"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	lakeio "lakeio/native"
	"lakeio/native/internal/catalog/catalogtest"
)

// serving is a run of lakeio serve in this process.
type serving struct {
	t       *testing.T
	address string
	// stop stands for Ctrl-C, and returns the exit code and the logs.
	stop func() (int, string)
}

func (s *shell) serve(args ...string) *serving {
	ctx, cancel := context.WithCancel(s.t.Context())
	logs, stderr := io.Pipe()
	a := s.app()
	a.stderr = stderr
	var code int
	var logged strings.Builder
	var group sync.WaitGroup
	address := make(chan string, 1)
	group.Go(func() {
		code = a.run(ctx, append([]string{"serve", "--listen", "127.0.0.1:0", "--log-format", "json", "--poll", "20ms"}, args...))
		_ = stderr.Close()
	})
	group.Go(func() {
		defer close(address)
		for lines := bufio.NewScanner(logs); lines.Scan(); {
			logged.WriteString(lines.Text() + "\n")
			var entry struct{ Msg, Address string }
			if json.Unmarshal(lines.Bytes(), &entry) == nil && entry.Msg == "listening" {
				address <- entry.Address
			}
		}
	})
	started := &serving{t: s.t, address: <-address, stop: func() (int, string) {
		cancel()
		group.Wait()
		return code, logged.String()
	}}
	s.t.Cleanup(func() { started.stop() })
	if started.address == "" {
		_, logs := started.stop()
		require.FailNow(s.t, "the service did not start", logs)
	}
	return started
}

// ask sends a request to the service, with another Host header unless host is "".
func (s *serving) ask(method, path, host string) (int, string) {
	request, err := http.NewRequestWithContext(s.t.Context(), method, "http://"+s.address+path, nil)
	require.NoError(s.t, err)
	request.Host, request.Close = host, true
	response, err := http.DefaultClient.Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	return response.StatusCode, string(body)
}

func (s *serving) await(path string, status int, text string) {
	s.t.Helper()
	require.Eventually(s.t, func() bool {
		got, body := s.ask(http.MethodGet, path, "")
		return got == status && strings.Contains(body, text)
	}, 2*time.Minute, 20*time.Millisecond, "%s gives %d and %q", path, status, text)
}

// unkeptTable creates a write-only table whose one bucket is due for compaction.
func unkeptTable(t *testing.T, lake *lakeio.Lake) *lakeio.Table {
	columns := arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64}}, nil)
	table, err := lake.CreateTable(t.Context(), "shop.stream", columns,
		lakeio.TableSpec{PrimaryKey: []string{"id"}, Options: map[string]string{"write-only": "true", "bucket": "1"}})
	require.NoError(t, err)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, columns, strings.NewReader(`[{"id": 1}]`))
	require.NoError(t, err)
	defer batch.Release()
	for range 8 {
		rows, err := array.NewRecordReader(columns, []arrow.RecordBatch{batch})
		require.NoError(t, err)
		_, err = table.Write(t.Context(), rows, lakeio.WriteOptions{})
		require.NoError(t, err)
	}
	return table
}

func TestServeWorksAndReports(t *testing.T) {
	s := newShell(t)
	service := s.serve()
	unkeptTable(t, s.lake())
	service.await("/metrics", http.StatusOK, `lakeio_service_turns_total{chore="compact",outcome="done"} 1`)
	service.await("/healthz", http.StatusOK, "ok")
	service.await("/", http.StatusOK, "shop.stream")
	_, metrics := service.ask(http.MethodGet, "/metrics", "")
	require.Contains(t, metrics, "lakeio_service_tables 1\n")
	require.NotContains(t, metrics, "shop.stream")

	code, logs := service.stop()
	require.Equal(t, exitOK, code, logs)
	for line := range strings.Lines(logs) {
		require.True(t, json.Valid([]byte(line)), line)
	}
	require.Contains(t, logs, `"table":"shop.stream","chore":"compact"`)
	require.NotContains(t, logs, "loopback")
}

func TestServeAnswersOnlyLocalReads(t *testing.T) {
	service := newShell(t).serve()
	for host, want := range map[string]int{
		"localhost": http.StatusOK, "LOCALHOST:9": http.StatusOK, "[::1]:80": http.StatusOK, "127.0.0.1": http.StatusOK,
		"example.test": http.StatusForbidden, "localhost.example.test:80": http.StatusForbidden, "192.0.2.1": http.StatusForbidden,
	} {
		status, _ := service.ask(http.MethodHead, "/healthz", host)
		require.Equal(t, want, status, host)
	}
	for _, method := range []string{http.MethodPost, http.MethodDelete, http.MethodOptions} {
		for _, path := range []string{"/", "/metrics", "/healthz"} {
			status, _ := service.ask(method, path, "")
			require.Equal(t, http.StatusMethodNotAllowed, status)
		}
	}
	require.Contains(t, newShell(t).fails(exitInvalidInput, "serve", "--listen", service.address), "another address")
}

func TestServeRidesOutAnOutageOfTheCatalog(t *testing.T) {
	location, err := url.Parse(catalogtest.Postgres(t))
	require.NoError(t, err)
	other, err := sql.Open("pgx", catalogtest.Postgres(t))
	require.NoError(t, err)
	defer other.Close()
	database := strings.TrimPrefix(location.Path, "/")
	execute := func(statement string, args ...any) {
		_, err := other.ExecContext(t.Context(), statement, args...)
		require.NoError(t, err)
	}
	s := newShell(t)
	s.environment = append(s.environment, "LAKEIO_CATALOG="+location.String())
	service := s.serve()
	service.await("/metrics", http.StatusOK, "\nlakeio_service_notified 1")

	execute(`ALTER DATABASE "` + database + `" ALLOW_CONNECTIONS false`)
	execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1", database)
	service.await("/healthz", http.StatusServiceUnavailable, "the catalog")
	service.await("/metrics", http.StatusOK, "\nlakeio_service_notified 0")

	execute(`ALTER DATABASE "` + database + `" ALLOW_CONNECTIONS true`)
	unkeptTable(t, s.lake())
	service.await("/healthz", http.StatusOK, "ok")
	service.await("/metrics", http.StatusOK, "\nlakeio_service_notified 1")
	service.await("/metrics", http.StatusOK, `chore="compact",outcome="done"} 1`)
	code, logs := service.stop()
	require.Equal(t, exitOK, code, logs)
	require.Contains(t, logs, `"msg":"resumed"`)
}

func TestServeOnce(t *testing.T) {
	s := newShell(t)
	s.fails(exitNotFound, "serve", "--once")
	table := unkeptTable(t, s.lake())
	got := s.run("serve", "--once")
	require.Equal(t, exitOK, got.code, got.stderr)
	require.Contains(t, got.stderr, "merged 8 files into 1")
	files, err := table.Files(t.Context(), nil)
	require.NoError(t, err)
	require.Len(t, files, 1)
	require.Empty(t, s.run("serve", "--once").stderr, "with nothing due, cron has nothing to send")
}

func TestServeRefusesBadFlags(t *testing.T) {
	s := newShell(t)
	for flag, words := range map[string]string{
		"--listen=8080": "HOST:PORT", "--listen=127.0.0.1:99999": "HOST:PORT", "--listen=": "HOST:PORT",
		"--log-format=xml": "text or json", "--log-level=loud": "debug, info", "--vacuum-every=0": "more than 0",
	} {
		require.Contains(t, s.fails(exitInvalidInput, "serve", flag), words)
	}
	require.NoDirExists(t, s.warehouse)
}
