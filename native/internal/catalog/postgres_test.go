package catalog

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/catalog/internal/testdb"
	"lakeio/native/internal/errs"
)

func TestMalformedOrUnreachablePostgresURIsShowNoPassword(t *testing.T) {
	// This server hangs up on everyone.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	for format, class := range map[string]errs.Class{
		"postgresql://u:hunter2@%s/d":               errs.Storage,
		"postgres://u@%s/d?password=hunter2":        errs.Storage,
		"postgresql://u:hunter2@%s/d?sslmode=wrong": errs.InvalidInput,
		"postgresql://u:hunter2%%zz@%s/d":           errs.InvalidInput,
		"postgresql://u:1/hunter2@%s/d":             errs.InvalidInput,
		"postgresql://u:a@hunter2@%s/d":             errs.InvalidInput,
	} {
		_, err := Open(t.Context(), fmt.Sprintf(format, listener.Addr()), Options{})
		requireClass(t, err, class)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestPostgresRefusalsNameTheCauseButNoPassword(t *testing.T) {
	uri, err := url.Parse(testdb.Postgres(t))
	require.NoError(t, err)
	missing := *uri
	missing.Path += "_missing"
	requireClass(t, failure(Open(t.Context(), missing.String(), Options{})), errs.Storage, "_missing", "3D000")

	uri.User = url.UserPassword("lakeio_no_such_role", "hunter2")
	_, err = Open(t.Context(), uri.String(), Options{})
	requireClass(t, err, errs.Storage, "lakeio_no_such_role")
	require.NotContains(t, err.Error(), "hunter2")
}

func TestPostgresSharesADatabaseAndClosesIdleConnections(t *testing.T) {
	uri := testdb.Postgres(t)
	connector, _, err := connectPostgres(uri)
	require.NoError(t, err)
	db := sql.OpenDB(connector)
	require.NoError(t, failure(db.ExecContext(t.Context(), "CREATE TABLE recipes (name TEXT)")))
	require.NoError(t, db.Close())

	l := newLake(t, uri)
	require.Eventually(t, func() bool { return l.db.Stats().OpenConnections == 0 }, time.Minute, 50*time.Millisecond)
	require.Len(t, l.commitEach("a"), 1)
}

func TestATransactionRunsAgainIfPostgresEndsItBeforeTheCommit(t *testing.T) {
	l := newLake(t, testdb.Postgres(t))
	staged := l.stage(run("a"))
	l.inject(func(commit func() error) error {
		const others = `FROM pg_stat_activity WHERE datname = current_database() AND state = 'idle in transaction'`
		l.sql("SELECT pg_terminate_backend(pid) " + others)
		require.Eventually(t, func() bool {
			left := 1
			return l.db.QueryRowContext(t.Context(), "SELECT count(*) "+others).Scan(&left) == nil && left == 0
		}, time.Minute, 5*time.Millisecond)
		return commit()
	})
	require.Equal(t, SnapshotID(1), l.commit(staged)[0].ID)
	require.Equal(t, []string{"a@1.0.0"}, l.layout(Latest))
}

// relay passes connections on to a server. It gives beforeSend each piece that a client sends.
func relay(t *testing.T, server string, beforeSend func(client net.Conn, piece []byte)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	serve := func(client net.Conn) {
		defer client.Close()
		upstream, err := net.Dial("tcp", server)
		if err != nil {
			return
		}
		defer upstream.Close()
		go func() { _, _ = io.Copy(client, upstream) }()
		piece := make([]byte, 1<<16)
		for n, err := client.Read(piece); err == nil; n, err = client.Read(piece) {
			beforeSend(client, piece[:n])
			_, _ = upstream.Write(piece[:n])
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go serve(client)
		}
	}()
	return listener.Addr().String()
}

// The client's connection breaks, and the server gets the COMMIT only once the look-up has begun.
// A look-up that did not wait for the lock would report a failure just before the commit landed.
func TestALookUpWaitsForACommitOnItsWay(t *testing.T) {
	l := newLake(t, testdb.Postgres(t))
	staged := l.stage(run("a"))
	uri, err := url.Parse(l.uri)
	require.NoError(t, err)
	var delayed atomic.Bool
	uri.RawQuery = "sslmode=disable"
	uri.Host = relay(t, uri.Host, func(client net.Conn, piece []byte) {
		if !bytes.HasSuffix(piece, []byte("COMMIT\x00")) || delayed.Swap(true) {
			return
		}
		client.Close()
		const waiter = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
		for errors.Is(l.db.QueryRowContext(t.Context(), waiter).Scan(new(int)), sql.ErrNoRows) {
			time.Sleep(5 * time.Millisecond)
		}
	})

	snapshots, err := open(t, uri.String(), Options{}).Commit(t.Context(), []StagedWrite{staged})
	require.NoError(t, err)
	require.True(t, delayed.Load())
	require.Equal(t, SnapshotID(1), snapshots[0].ID)
	require.Equal(t, []string{"a@1.0.0"}, l.layout(Latest))
}

func TestAnOutageIsWaitedForButNotForEver(t *testing.T) {
	l := newLake(t, testdb.Postgres(t))
	uri, err := url.Parse(l.uri)
	require.NoError(t, err)
	var hangUps atomic.Int64
	uri.RawQuery = "sslmode=disable"
	uri.Host = relay(t, uri.Host, func(client net.Conn, piece []byte) {
		if hangUps.Add(-1) >= 0 {
			client.Close()
			clear(piece)
		}
	})
	patient, hurried := open(t, uri.String(), Options{}), open(t, uri.String(), Options{Hurry: true})
	hangUps.Store(6)
	snapshots, err := patient.Commit(t.Context(), []StagedWrite{l.stage(run("a"))})
	require.NoError(t, err)
	require.Equal(t, SnapshotID(1), snapshots[0].ID)
	require.Negative(t, hangUps.Load())

	hangUps.Store(1 << 40)
	requireClass(t, failure(hurried.Databases(t.Context())), errs.Storage, "cannot be reached")
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	requireClass(t, failure(patient.Databases(ctx)), errs.Cancelled)
}
