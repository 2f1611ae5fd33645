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
