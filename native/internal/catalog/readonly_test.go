package catalog

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAnUnlockedReadStartsAgainIfAWriterCame(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "catalog.db")
	comeAndGo := func(database string) {
		writer, err := OpenFile(ctx, path, Options{})
		require.NoError(t, err)
		require.NoError(t, writer.CreateDatabase(ctx, database))
		require.NoError(t, writer.Close())
	}
	comeAndGo("before")
	require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
	connector, err := connectReadOnly(path)
	require.NoError(t, err)
	reader, err := start(ctx, connector, &readOnlySQLiteDialect, path, Options{})
	require.NoError(t, err)
	defer func() { require.NoError(t, reader.Close()) }()

	var seen [][]string
	require.NoError(t, reader.read(ctx, func(tx *transaction) error {
		names, err := tx.names(ctx, "SELECT name FROM lakeio_databases")
		if seen = append(seen, names); len(seen) == 1 {
			comeAndGo("during")
		}
		return err
	}))
	require.Equal(t, [][]string{{"before", "default"}, {"before", "default", "during"}}, seen)
	require.NoFileExists(t, path+"-wal")
}
