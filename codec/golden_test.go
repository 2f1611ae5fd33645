package codec_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sawtile/sawtile/internal/frame"
)

// golden returns a file's content. One that is missing is written for the next run, and fails this.
func golden(t *testing.T, name string, fresh []byte) []byte {
	path := fmt.Sprintf("testdata/v%d.%s", frame.Version, name)
	stored, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		require.NoError(t, os.WriteFile(path, fresh, 0o644))
		t.Errorf("wrote %s: review it and commit it", path)
		return fresh
	}
	require.NoError(t, err)
	return stored
}

// The files of a released version never change: they stand for what users have stored.
func TestGoldenTilesStillOpen(t *testing.T) {
	f := newFixture(t, everyState()...)
	series := f.filled(t, 100)
	fresh, err := json.MarshalIndent(f.answers(t, series), "", " ")
	require.NoError(t, err)
	schema, tiles, answers := golden(t, "avsc", []byte(f.codec.Schema())), golden(t, "tiles", f.encoded(series)), golden(t, "answers.json", fresh)

	reader, err := f.codec.ForWriter(string(schema))
	require.NoError(t, err)
	var want map[string]string
	require.NoError(t, json.Unmarshal(answers, &want))
	got := f.answers(t, f.decoded(t, reader, tiles))
	assert.Equal(t, want, got)
}
