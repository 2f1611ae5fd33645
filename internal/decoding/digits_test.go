package decoding

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sawtile/sawtile/event"
)

func TestParseAgreesWithTheFields(t *testing.T) {
	const alphabet = "01234567890123456789012345678900.-"
	rng := rand.New(rand.NewPCG(1, 2))
	fields := event.Schema{{Type: event.Int}, {Type: event.Double}, {Type: event.Timestamp, Unit: event.UnixMillis}}
	for range 30_000 {
		text, field := make([]byte, rng.IntN(19)), &fields[rng.IntN(len(fields))]
		for i := range text {
			text[i] = alphabet[rng.IntN(len(alphabet))]
		}
		require.Equal(t, fmt.Sprint(field.Parse(string(text))), fmt.Sprint(TargetOf(field).Parse(text)), "%s as %s", text, field.Type)
	}
}
