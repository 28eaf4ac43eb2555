package store_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/errs"
	"lakeio/native/internal/store"
)

func TestSplit(t *testing.T) {
	here := t.TempDir()
	t.Chdir(here)
	for uri, want := range map[string][2]string{
		"a.parquet":                  {here, "a.parquet"},
		"x/../y/a b%20?#é":           {filepath.Join(here, "y"), "a b%20?#é"},
		"10:30.parquet":              {here, "10:30.parquet"},
		"/a":                         {"/", "a"},
		"file:///data/a%41":          {"/data", "a%41"},
		"file:/data/a":               {"/data", "a"},
		"file://localhost/data/a":    {"/data", "a"},
		"s3://bucket/a":              {"s3://bucket", "a"},
		"s3a://bucket/p q/%2F?x=1#日": {"s3a://bucket/p q", "%2F?x=1#日"},
		"hdfs://name:8020/d/a":       {"hdfs://name:8020/d", "a"},
		"hdfs:///a":                  {"hdfs:///", "a"},
		"s3://bucket/p//a":           {"s3://bucket/p//", "a"},
	} {
		root, name, err := store.Split(uri)
		require.NoError(t, err, uri)
		require.Equal(t, want, [2]string{root, name})
	}
	for _, uri := range []string{"", "/", "data/", "data/..", "s3://bucket", "s3://bucket/", "s3://bucket/p/", "hdfs://n/a/", "hdfs:///"} {
		_, _, err := store.Split(uri)
		require.ErrorIs(t, err, errs.InvalidInput, uri)
	}
}

func TestBadRootsAreRefused(t *testing.T) {
	for root, want := range map[string]string{
		"":                          "empty",
		"a\x00b":                    "NUL",
		"hdfs://me:hunter2@name/p":  "hdfs.user",
		"gs://bucket":               "gs:// is not supported",
		"s3://":                     "bucket name",
		"s3:/bucket/p":              "bucket name",
		"s3://key:hunter2@bucket/p": "s3.secret-access-key",
		"file://host/p":             "host",
	} {
		_, err := store.Open(t.Context(), root, store.Config{})
		requireError(t, err, errs.InvalidInput, want)
		require.NotContains(t, err.Error(), "hunter2")
		_, ok := store.IsLocal(root)
		require.False(t, ok)
	}
}

func TestIsLocal(t *testing.T) {
	here := t.TempDir()
	t.Chdir(here)
	for _, root := range []string{"lake", "./lake/", here + "/lake", "file://" + here + "/lake"} {
		folder, ok := store.IsLocal(root)
		require.True(t, ok)
		require.Equal(t, filepath.Join(here, "lake"), folder)
	}
	_, ok := store.IsLocal("s3://bucket/lake")
	require.False(t, ok)
}
