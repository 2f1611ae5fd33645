package kernel

import (
	"math"

	"github.com/sawtile/sawtile/event"
)

// The kernels here hold doubles: the count, the mean, and the sums of the second (and third
// and fourth) powers of the distances from that mean. Raw powers would cancel when the mean is
// large against the spread.

// pooled returns the count and mean of dst and the run together. Measuring from a mean that is
// among the data keeps the terms small, and exactly zero when there is no spread.
func pooled(dst, src []uint64, stride int) (count, mean float64) {
	count, origin := float(dst[0]), float(dst[1])
	i := 1
	for ; count == 0 && i < len(src); i += stride {
		count, origin = float(src[i-1]), float(src[i])
	}
	var shift float64
	for ; i < len(src); i += stride {
		n := float(src[i-1])
		count += n
		shift += n * (float(src[i]) - origin)
	}
	if count == 0 {
		return 0, 0
	}
	return count, origin + shift/count
}

type spread struct{}

func (spread) words() int { return 3 }

// add is Welford's update.
func (spread) add(state []uint64, _ int64, v event.Value) {
	_ = state[2]
	x, count := v.Float(), float(state[0])+1
	delta := x - float(state[1])
	mean := float(state[1]) + delta/count
	state[0], state[1], state[2] = word(count), word(mean), word(float(state[2])+delta*(x-mean))
}

// merge takes two passes over the run, which spares a division for each state.
func (spread) merge(dst, src []uint64, stride int) {
	count, mean := pooled(dst, src, stride)
	d := float(dst[1]) - mean
	m2 := float(dst[2]) + float(dst[0])*d*d
	for i := 2; i < len(src); i += stride {
		d := float(src[i-1]) - mean
		m2 += float(src[i]) + float(src[i-2])*d*d
	}
	dst[0], dst[1], dst[2] = word(count), word(mean), word(m2)
}

// spreadRecipe divides by the count less lost, which is 1 for a sample and 0 for a population.
func spreadRecipe(lost float64, root bool) func(event.Type, *Spec) recipe {
	return func(event.Type, *Spec) recipe {
		r := recipe{state: "spread/1", flat: spread{}}
		return r.answering(event.Double, func(state []uint64, _ int64) (event.Value, error) {
			count := float(state[0])
			if count <= lost {
				return event.Value{}, nil
			}
			variance := float(state[2]) / (count - lost)
			if root {
				return finite(math.Sqrt(variance))
			}
			return finite(variance)
		})
	}
}

type shape struct{}

func (shape) words() int { return 5 }

func (k shape) add(state []uint64, _ int64, v event.Value) {
	k.merge(state, []uint64{word(1), word(v.Float()), 0, 0, 0}, k.words())
}

func (shape) merge(dst, src []uint64, stride int) {
	count, mean := pooled(dst, src, stride)
	m2, m3, m4 := powersAbout(mean, dst)
	for i := 0; i < len(src); i += stride {
		p2, p3, p4 := powersAbout(mean, src[i:])
		m2, m3, m4 = m2+p2, m3+p3, m4+p4
	}
	dst[0], dst[1], dst[2], dst[3], dst[4] = word(count), word(mean), word(m2), word(m3), word(m4)
}

// powersAbout moves a state's sums to another mean, by the binomial theorem.
func powersAbout(mean float64, state []uint64) (m2, m3, m4 float64) {
	n, d := float(state[0]), float(state[1])-mean
	m2, m3, m4 = float(state[2]), float(state[3]), float(state[4])
	return m2 + n*d*d, m3 + d*(3*m2+n*d*d), m4 + d*(4*m3+d*(6*m2+n*d*d))
}

// shapeRecipe gives the skew for order 3 and the excess kurtosis for order 4.
func shapeRecipe(order int) func(event.Type, *Spec) recipe {
	return func(event.Type, *Spec) recipe {
		r := recipe{state: "shape/1", flat: shape{}}
		return r.answering(event.Double, func(state []uint64, _ int64) (event.Value, error) {
			count, m2 := float(state[0]), float(state[2])
			switch {
			case count < float64(order) || m2 == 0:
				return event.Value{}, nil
			case order == 3:
				return finite(float(state[3]) / m2 / math.Sqrt(m2/count))
			}
			return finite(float(state[4])/m2/(m2/count) - 3)
		})
	}
}
