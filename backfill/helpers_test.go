package backfill

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sawtile/sawtile"
	"github.com/sawtile/sawtile/event"
)

func parse(t testing.TB, definition string) *sawtile.Group {
	t.Helper()
	group, err := sawtile.ParseGroup([]byte(definition))
	require.NoError(t, err)
	return group
}

func write(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func rowsOf(t *testing.T, job Job) (rows []map[string]event.Value) {
	t.Helper()
	_, err := Run(t.Context(), job, func(row []event.Entry) error {
		named := map[string]event.Value{}
		for _, e := range row {
			named[e.Key] = e.Value
		}
		rows = append(rows, named)
		return nil
	})
	require.NoError(t, err)
	return rows
}
