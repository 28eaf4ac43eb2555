// Package storetest gives tests a real S3 store, and a store that fails on demand.
package storetest

import (
	"context"
	"crypto/rand"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/store"
)

// S3 returns a fresh root on the test server, which is emptied when the test ends, and the lake
// options that reach it. Without a server it skips the test, or fails it when CI=true.
func S3(t testing.TB) (root string, options map[string]string) {
	t.Helper()
	setting := func(name string) string {
		value := os.Getenv(name)
		if value == "" {
			require.NotEqual(t, "true", os.Getenv("CI"), "%s is not set, and CI must test S3", name)
			t.Skipf("no S3 server: %s is not set; ./build.sh test starts one", name)
		}
		return value
	}
	options = map[string]string{
		"s3.endpoint":          setting("LAKEIO_TEST_S3_ENDPOINT"),
		"s3.access-key-id":     setting("LAKEIO_TEST_S3_ACCESS_KEY"),
		"s3.secret-access-key": setting("LAKEIO_TEST_S3_SECRET_KEY"),
		"s3.region":            "us-east-1",
		"s3.path-style-access": "true",
	}
	bucket, folder := "s3://"+setting("LAKEIO_TEST_S3_BUCKET"), "test-"+rand.Text()
	cleaner, err := store.Open(t.Context(), bucket, store.Config{Options: options, Environment: Environment()})
	require.NoError(t, err)
	t.Cleanup(func() {
		defer cleaner.Close()
		require.NoError(t, cleaner.DeleteAll(context.Background(), folder))
	})
	return bucket + "/" + folder, options
}

// Environment returns AWS variables that keep a test away from the user's profile and from the EC2
// metadata service.
func Environment() map[string]string {
	return map[string]string{
		"AWS_EC2_METADATA_DISABLED":   "true",
		"AWS_CONFIG_FILE":             os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	}
}
