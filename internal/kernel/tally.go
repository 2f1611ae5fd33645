package kernel

import (
	"math"
	"math/bits"

	"github.com/sawtile/sawtile/event"
)

// Count, sum and mean. The first word of each kernel here is the count.

func float(word uint64) float64 { return math.Float64frombits(word) }

func word(f float64) uint64 { return math.Float64bits(f) }

// finite answers with f. Inputs are finite, so anything else has overflowed on the way.
func finite(f float64) (event.Value, error) {
	v := event.DoubleValue(f)
	if v.IsNull() {
		return v, ErrOverflow
	}
	return v, nil
}

type counter struct{}

func (counter) words() int { return 1 }

func (counter) add(state []uint64, _ int64, _ event.Value) { state[0]++ }

func (counter) merge(dst, src []uint64, stride int) {
	count := dst[0]
	for i := 0; i < len(src); i += stride {
		count += src[i]
	}
	dst[0] = count
}

// floatTally is the count and the sum.
type floatTally struct{}

func (floatTally) words() int { return 2 }

func (floatTally) add(state []uint64, _ int64, v event.Value) {
	state[1] = word(float(state[1]) + v.Float())
	state[0]++
}

func (floatTally) merge(dst, src []uint64, stride int) {
	count, sum := dst[0], float(dst[1])
	for i := 1; i < len(src); i += stride {
		count += src[i-1]
		sum += float(src[i])
	}
	dst[0], dst[1] = count, word(sum)
}

// intTally is the count and a 128-bit sum, low word first, so that only the answer can overflow.
type intTally struct{}

func (intTally) words() int { return 3 }

func (intTally) add(state []uint64, _ int64, v event.Value) {
	var carry uint64
	state[0]++
	state[1], carry = bits.Add64(state[1], uint64(v.Int()), 0)
	state[2] += uint64(v.Int()>>63) + carry
}

func (intTally) merge(dst, src []uint64, stride int) {
	count, low, high := dst[0], dst[1], dst[2]
	for i := 2; i < len(src); i += stride {
		var carry uint64
		count += src[i-2]
		low, carry = bits.Add64(low, src[i-1], 0)
		high += src[i] + carry
	}
	dst[0], dst[1], dst[2] = count, low, high
}

// intSum splits the sum into wraps * 2^64 + rest.
func intSum(state []uint64) (wraps, rest int64) {
	rest = int64(state[1])
	return int64(state[2]) - rest>>63, rest
}

// tallyFor gives a numeric input a sum even where only its count is wanted, so that an
// aggregation's state never depends on which others stand beside it.
func tallyFor(input event.Type) recipe {
	switch input {
	case event.Double:
		return recipe{state: "tally/1", flat: floatTally{}}
	case event.Int, event.Bool:
		return recipe{state: "tally/1", flat: intTally{}}
	default:
		return recipe{state: "count/1", flat: counter{}}
	}
}

func countRecipe(input event.Type, _ *Spec) recipe {
	return tallyFor(input).answering(event.Int, func(state []uint64, _ int64) (event.Value, error) {
		return event.IntValue(int64(state[0])), nil
	})
}

func sumRecipe(input event.Type, _ *Spec) recipe {
	if input == event.Double {
		return tallyFor(input).answering(event.Double, func(state []uint64, _ int64) (event.Value, error) {
			if state[0] == 0 {
				return event.Value{}, nil
			}
			return finite(float(state[1]))
		})
	}
	return tallyFor(input).answering(event.Int, func(state []uint64, _ int64) (event.Value, error) {
		wraps, sum := intSum(state)
		switch {
		case state[0] == 0:
			return event.Value{}, nil
		case wraps != 0:
			return event.Value{}, ErrOverflow
		}
		return event.IntValue(sum), nil
	})
}

func meanRecipe(input event.Type, _ *Spec) recipe {
	return tallyFor(input).answering(event.Double, func(state []uint64, _ int64) (event.Value, error) {
		count := float64(int64(state[0]))
		switch {
		case count == 0:
			return event.Value{}, nil
		case input == event.Double:
			return finite(float(state[1]) / count)
		}
		wraps, rest := intSum(state)
		return finite((float64(wraps)*0x1p64 + float64(rest)) / count)
	})
}
