// Package testdb gives tests empty databases. The catalog's own tests cannot import catalogtest.
package testdb

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

// ServerVariable holds the URI of a PostgreSQL server, with a role that may create databases.
const ServerVariable = "LAKEIO_TEST_POSTGRES_URL"

// SQLite returns the URI of a file that does not exist yet, and is deleted when the test ends.
func SQLite(t testing.TB) string {
	t.Helper()
	return "sqlite://" + filepath.Join(t.TempDir(), "catalog.db")
}

// Postgres returns the URI of a new, empty database, which is dropped when the test ends. Without
// a server it skips the test, or fails it if CI is "true".
func Postgres(t testing.TB) string {
	t.Helper()
	server := os.Getenv(ServerVariable)
	if server == "" {
		require.NotEqual(t, "true", os.Getenv("CI"), "CI needs a PostgreSQL server in "+ServerVariable)
		t.Skip("no PostgreSQL server: " + ServerVariable + " is not set")
	}
	uri, err := url.Parse(server)
	require.True(t, err == nil, ServerVariable+" is not a URI") //nolint:testifylint // The error would show the password.

	name := "lakeio_test_" + strings.ToLower(rand.Text())
	administer(t, server, "CREATE DATABASE "+name)
	t.Cleanup(func() { administer(t, server, "DROP DATABASE "+name+" WITH (FORCE)") })
	uri.Path = "/" + name
	return uri.String()
}

func administer(t testing.TB, server, statement string) {
	t.Helper()
	// The test's own context has ended by the time of its clean-up.
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, server)
	require.NoError(t, err)
	defer func() { require.NoError(t, conn.Close(ctx)) }()
	_, err = conn.Exec(ctx, statement)
	require.NoError(t, err)
}
