package sink_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sawtile/sawtile"
	"github.com/sawtile/sawtile/event"
	"github.com/sawtile/sawtile/sink"
)

const definition = `
kind: Rollup
name: notes
source: {fields: {k: string, ts: timestamp, note: string}}
keys: [k]
time: ts
every: [1h]
aggregations: [{op: last, input: note}]`

func parse(t *testing.T) *sawtile.Rollup {
	rollup, err := sawtile.ParseRollup([]byte(definition))
	require.NoError(t, err)
	return rollup
}

func noted(note event.Value) sawtile.RollupRow {
	return sawtile.RollupRow{Key: sawtile.Key("a"), Window: "1h", Start: time.Unix(0, 0), End: time.Unix(3600, 0), Values: []event.Value{note}}
}

// appended opens the file, writes the rows and returns all that it then holds.
func appended(t *testing.T, path string, rows ...sawtile.RollupRow) string {
	file, err := sink.OpenFile(path, parse(t))
	require.NoError(t, err)
	require.NoError(t, file.WriteRows(t.Context(), rows))
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, file.Close())
	return string(content)
}

func TestCSVCells(t *testing.T) {
	path, want := filepath.Join(t.TempDir(), "rows.CSV"), "k,window,start,end,revision,note_last\n"
	for _, c := range []struct {
		note event.Value
		cell string
	}{
		{event.Value{}, ""}, {event.StringValue(""), `""`}, {event.StringValue("a,\"b\"\n"), "\"a,\"\"b\"\"\n\""},
		{event.StringValue("=1+1"), "'=1+1"}, {event.StringValue(" @x"), "' @x"}, {event.StringValue("-1+1"), "'-1+1"},
		{event.StringValue("-1.5"), "-1.5"}, {event.DoubleValue(-1e-9), "-1e-09"},
	} {
		want += "a,1h,1970-01-01T00:00:00Z,1970-01-01T01:00:00Z,0," + c.cell + "\n"
		assert.Equal(t, want, appended(t, path, noted(c.note)))
	}
}

func TestAFileThatIsTornAnywhereKeepsItsWholeRows(t *testing.T) {
	rows := []sawtile.RollupRow{noted(event.StringValue("one\n\"two\"\n")), noted(event.StringValue("\n"))}
	for _, name := range []string{"rows.jsonl", "rows.tsv"} {
		path := filepath.Join(t.TempDir(), name)
		whole := []string{appended(t, path), appended(t, path, rows[0]), appended(t, path, rows[1])}
		for cut, kept := 0, 0; cut < len(whole[2]); cut++ {
			if cut == len(whole[1]) {
				kept = 1
			}
			require.NoError(t, os.WriteFile(path, []byte(whole[2][:cut]), 0o600))
			require.Equal(t, whole[2], appended(t, path, rows[kept:]...), "%s cut at %d", name, cut)
		}
	}
}

func TestALineMayBeLongerThanTheBuffer(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rows.csv")
	content := appended(t, path, noted(event.StringValue(strings.Repeat(`"x`, 100_000))))
	assert.Equal(t, len(content), len(appended(t, path)))
}

func TestAnotherFileIsLeftAlone(t *testing.T) {
	for name, want := range map[string]string{"a.csv": "it begins with", "a.jsonl": "it begins with", "a.parquet": "must be .jsonl"} {
		path := filepath.Join(t.TempDir(), name)
		require.NoError(t, os.WriteFile(path, []byte("k,other"), 0o600))
		_, err := sink.OpenFile(path, parse(t))
		assert.ErrorContains(t, err, want)
		content, _ := os.ReadFile(path)
		assert.Equal(t, "k,other", string(content))
	}
}

func TestRowsThatCannotBeWrittenAreAnError(t *testing.T) {
	file, err := sink.OpenFile(filepath.Join(t.TempDir(), "rows.jsonl"), parse(t))
	require.NoError(t, err)
	assert.ErrorContains(t, file.WriteRows(t.Context(), []sawtile.RollupRow{{}}), "4 values for the 6 columns")
	require.NoError(t, file.Close())
	assert.ErrorIs(t, file.WriteRows(t.Context(), []sawtile.RollupRow{noted(event.Value{})}), os.ErrClosed)
}

func TestNoDatabaseOrParquetCodeIsLinked(t *testing.T) {
	linked, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	assert.Contains(t, string(linked), "sawtile/tile")
	assert.NotRegexp(t, "pgx|parquet", string(linked))
}
