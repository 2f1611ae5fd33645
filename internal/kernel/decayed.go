package kernel

import (
	"fmt"
	"math"

	"github.com/sawtile/sawtile/event"
)

// decayed holds the time of its latest event and the sum as it stood then. Terms then only ever
// shrink on their way in, so none can overflow.
type decayed struct{ halfLife float64 }

// beforeTime is subtracted from times, which leaves zero to stand for no event.
const beforeTime = event.MinTime - 1

func (decayed) words() int { return 2 }

func (k decayed) shrink(sum float64, age int64) float64 {
	if sum == 0 {
		return 0
	}
	return sum * math.Exp2(-float64(age)/k.halfLife)
}

func (k decayed) add(state []uint64, time int64, v event.Value) {
	k.merge(state, []uint64{uint64(time - beforeTime), word(v.Float())}, k.words())
}

func (k decayed) merge(dst, src []uint64, stride int) {
	latest, sum := int64(dst[0]), float(dst[1])
	for i := 1; i < len(src); i += stride {
		if time := int64(src[i-1]); time > latest {
			latest, sum = time, k.shrink(sum, time-latest)+float(src[i])
		} else {
			sum += k.shrink(float(src[i]), latest-time)
		}
	}
	dst[0], dst[1] = uint64(latest), word(sum)
}

func decayedSumRecipe(_ event.Type, spec *Spec) recipe {
	kernel := decayed{float64(spec.HalfLife.Milliseconds())}
	r := recipe{state: fmt.Sprintf("decayed/1 half_life=%dms", spec.HalfLife.Milliseconds()), flat: kernel}
	return r.answering(event.Double, func(state []uint64, at int64) (event.Value, error) {
		if state[0] == 0 {
			return event.Value{}, nil
		}
		// An inexact read can hold an event after its own time. That event must not grow.
		return finite(kernel.shrink(float(state[1]), max(at-beforeTime-int64(state[0]), 0)))
	})
}
