package decoding

import (
	"math"

	"github.com/sawtile/sawtile/event"
)

// Parse is [event.Field.Parse] for a target that is not a string. It has a short cut for plain
// numbers of few digits, which most are.
func (t Target) Parse(text []byte) (event.Value, error) {
	if t.Type == event.Double || t.Type == event.Int || (t.Type == event.Timestamp && t.Field.Unit == event.UnixMillis) {
		switch n, decimals, ok := shortDecimal(text); {
		case !ok:
		case t.Type == event.Double:
			// A double holds both operands exactly, so the quotient is correctly rounded.
			return event.DoubleValue(float64(n) / math.Pow10(decimals)), nil
		case decimals == 0 && (t.Type == event.Int || (event.MinTime <= n && n <= event.MaxTime)):
			return t.Int(n)
		}
	}
	return t.Field.Parse(Borrow(text))
}

// shortDecimal reads up to 15 digits, with perhaps a minus before and a point between them.
func shortDecimal(text []byte) (n int64, decimals int, ok bool) {
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	if len(text) == 0 || len(text) > 15 {
		return 0, 0, false
	}
	for i, c := range text {
		switch {
		case c-'0' <= 9:
			n = n*10 + int64(c-'0')
		case c == '.' && decimals == 0 && 0 < i && i < len(text)-1:
			decimals = len(text) - 1 - i
		default:
			return 0, 0, false
		}
	}
	if negative {
		n = -n
	}
	return n, decimals, true
}
