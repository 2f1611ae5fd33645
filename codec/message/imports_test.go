package message_test

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhoLinksWhat(t *testing.T) {
	for path, unwanted := range map[string]string{
		"../..": `sawtile/codec/\w|protocompile`,
		".":     `franz-go|kafka`,
	} {
		linked, err := exec.CommandContext(t.Context(), "go", "list", "-deps", path).Output()
		require.NoError(t, err)
		require.Contains(t, string(linked), "sawtile/event")
		assert.NotRegexp(t, unwanted, string(linked))
	}
}
