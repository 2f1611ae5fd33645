package kernel

import (
	"math"

	"github.com/sawtile/sawtile/event"
)

// fused runs the common kernels of one column of doubles in the same loops. A window's runs are
// short, and so cost more for each loop that ends than for each step in it.
type fused struct {
	input
	// Each of these is the offset of a kernel's state, or 0 if the row has none.
	tally, spread, min, max int
}

// fuse returns the selection's parts, with those that can be fused left out.
func fuse(parts []*part) (groups []fused, rest []*part) {
	var inputs []input
	for _, p := range parts {
		offset := fusedOffset(p)
		if offset == nil {
			rest = append(rest, p)
			continue
		}
		i := position(&inputs, p.input)
		if i == len(groups) {
			groups = append(groups, fused{input: p.input})
		}
		*offset(&groups[i]) = p.offset
	}
	return groups, rest
}

func fusedOffset(p *part) func(*fused) *int {
	if p.input.stride == 0 {
		return nil
	}
	switch k := p.flat.(type) {
	case floatTally:
		return func(f *fused) *int { return &f.tally }
	case spread:
		return func(f *fused) *int { return &f.spread }
	case bestOrdinal:
		if k.input == event.Double && k.flip != 0 {
			return func(f *fused) *int { return &f.min }
		} else if k.input == event.Double {
			return func(f *fused) *int { return &f.max }
		}
	}
	return nil
}

func (f *fused) addPacked(state, run []uint64) {
	absent, stride, offset := f.absent, f.stride, f.offset
	first := 0
	for first < len(run) && run[first]&absent != 0 {
		first += stride
	}
	if first >= len(run) {
		return
	}
	// Measuring from a value among the data keeps the terms small, as in pooled.
	origin := float(run[first+offset])
	var count int64
	var sum, shift, squares float64
	lowest, highest := int64(math.MaxInt64), int64(math.MinInt64)
	for i := first; i < len(run); i += stride {
		if run[i]&absent == 0 {
			w := run[i+offset]
			ordered, d := int64(w^uint64(int64(w)>>63)>>1), float(w)-origin
			count, sum, shift, squares = count+1, sum+float(w), shift+d, squares+d*d
			lowest, highest = min(lowest, ordered), max(highest, ordered)
		}
	}
	if f.tally != 0 {
		state[f.tally], state[f.tally+1] = state[f.tally]+uint64(count), word(float(state[f.tally+1])+sum)
	}
	if f.min != 0 {
		state[f.min] = max(state[f.min], ^(uint64(lowest) ^ signBit))
	}
	if f.max != 0 {
		state[f.max] = max(state[f.max], uint64(highest)^signBit)
	}
	if f.spread != 0 {
		n := float64(count)
		mean := shift / n
		joinSpread(state[f.spread:], n, origin+mean, max(squares-shift*mean, 0))
	}
}

// joinSpread merges one spread into another.
func joinSpread(state []uint64, count, mean, m2 float64) {
	_ = state[2]
	if before := float(state[0]); before > 0 {
		delta, share := mean-float(state[1]), count/(before+count)
		count, mean, m2 = before+count, float(state[1])+delta*share, float(state[2])+m2+delta*delta*before*share
	}
	state[0], state[1], state[2] = word(count), word(mean), word(m2)
}

func (f *fused) merge(dst, src []uint64, stride int) {
	// A kernel that the row lacks reads the tag and the word after it, and its result is not kept.
	tally, least, most := f.tally, f.min, f.max
	count, sum, lowest, highest := dst[tally], float(dst[tally+1]), dst[least], dst[most]
	for i := 0; i < len(src); i += stride {
		count, sum = count+src[i+tally], sum+float(src[i+tally+1])
		lowest, highest = max(lowest, src[i+least]), max(highest, src[i+most])
	}
	if tally != 0 {
		dst[tally], dst[tally+1] = count, word(sum)
	}
	if least != 0 {
		dst[least] = lowest
	}
	if most != 0 {
		dst[most] = highest
	}
	if one := src[f.spread:]; f.spread != 0 && len(src) > stride {
		spread{}.merge(dst[f.spread:], one, stride)
	} else if f.spread != 0 && one[0] != 0 {
		joinSpread(dst[f.spread:], float(one[0]), float(one[1]), float(one[2]))
	}
}
