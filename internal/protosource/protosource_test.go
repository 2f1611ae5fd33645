package protosource

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sawtile/sawtile/internal/decoding"
)

func TestNestingIsLimitedOutsideCommentsAndStrings(t *testing.T) {
	opening := strings.Repeat("a{", 100_000)
	_, err := NewFiles().Add("deep", "option (x) = {"+opening+strings.Repeat("}", 100_001)+";")
	assert.ErrorIs(t, err, decoding.ErrTooDeep)

	opening = opening[:200]
	_, err = NewFiles().Add("flat", "// "+opening+"\n/* "+opening+" */ option (x) = '"+opening+`'; option (y) = "`+opening+`";`)
	assert.NoError(t, err)
}

func TestInvalidDeclarationsAreRefused(t *testing.T) {
	for _, source := range []string{
		`message M { repeated E e = 1; message E { option map_entry = true; } }`,
		`message M { E e = 1; message E { option map_entry = true; string key = 1; int32 value = 2; } }`,
		`message M { int32 a = 1; int32 b = 1; }`,
		`message M { int32 a = 0; }`,
		`message M { E e = 1; enum E { } }`,
		`message M { oneof o { } }`,
		`message M { required int32 a = 1; }`,
	} {
		_, err := NewFiles().Add("bad", `syntax = "proto3"; `+source)
		assert.Error(t, err, source)
	}
}
