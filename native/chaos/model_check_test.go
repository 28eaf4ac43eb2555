//go:build linux

package chaos

import (
	"testing"

	"github.com/stretchr/testify/require"

	lakeio "lakeio/native"
)

func TestTheModelNoticesWhatTheOtherTestsMustNotSee(t *testing.T) {
	for name, spoil := range map[string]func(write func(table string, rows []row)){
		"a doubled sum":         func(write func(string, []row)) { write(sumsTable, rowsOf(0, 1)) },
		"a doubled log":         func(write func(string, []row)) { write(logTable, rowsOf(0, 1)) },
		"one of two tables":     func(write func(string, []row)) { write(sumsTable, rowsOf(1, 1)) },
		"one of two partitions": func(write func(string, []row)) { write(sumsTable, rowsOf(0, 2)[:slots+1]) },
		"a lost commit":         func(write func(string, []row)) { write(logTable, rowsOf(0, 3)) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, lakeio.Config{Warehouse: t.TempDir()})
			require.Equal(t, progress{0: 1}, w.audit())
			spoil(func(table string, rows []row) {
				_, err := w.tables[table].Write(t.Context(), input(rows), lakeio.WriteOptions{})
				require.NoError(t, err)
			})
			_, err := w.scan(t.Context())
			require.ErrorContains(t, err, "times, not")
		})
	}
}
