package kernel

import (
	"slices"

	"github.com/sawtile/sawtile/event"
)

// A packed event is a header and then a word for each input. The header holds the time, and
// below it a bit for each filter and column that says that the event does not count there.
const absentBits = 15

// MaxPackedWords is the most that [Row.PackedWords] can be.
const MaxPackedWords = 16

// Packed is one packed event.
type Packed []uint64

// packing is how a row's events are packed. It has no words if they are not.
type packing struct {
	words   int
	gates   []gate
	columns []packedColumn
}

// gate lets through the events that pass a filter and have a value in a column. It may lack either.
type gate struct{ filter, column int }

type packedColumn struct {
	column int
	// kind is Double, Timestamp, or Int for ints and bools.
	kind event.Type
}

// input is one kernel's place in a run of packed events.
type input struct {
	stride, offset int
	absent         uint64
}

func position[T comparable](list *[]T, item T) int {
	if !slices.Contains(*list, item) {
		*list = append(*list, item)
	}
	return slices.Index(*list, item)
}

func (r *Row) planPacking() {
	p := packing{words: 1}
	for _, part := range r.all.flat {
		if part.container {
			return
		}
		column := append(slices.Clip(part.columns), noColumn)[0]
		part.input.absent = 1 << position(&p.gates, gate{part.filter, column})
		if kind := part.flat.reads(); kind != event.Null {
			part.input.offset = 1 + position(&p.columns, packedColumn{column, kind})
		}
	}
	if p.words += len(p.columns); r.boxes > 0 || len(p.gates) > absentBits || p.words > MaxPackedWords || 2*p.words > r.words {
		return
	}
	for _, part := range r.all.flat {
		part.input.stride = p.words
		part.packed, _ = part.flat.(packedKernel)
	}
	r.packing = p
}

// PackedWords returns the size of an event in the form that [Row.Pack] gives it. It is 0 if
// there is no such form: if an input is a list, a state is not flat, or a state is under twice that size.
func (r *Row) PackedWords() int { return r.packing.words }

// Pack appends all that the aggregations need of an event that has passed [Row.Check].
func (r *Row) Pack(dst []uint64, time int64, row event.Row) []uint64 {
	header := uint64(time) << absentBits
	for i, g := range r.packing.gates {
		if g.filter != noColumn && !row[g.filter].Bool() || g.column != noColumn && row[g.column].IsNull() {
			header |= 1 << i
		}
	}
	dst = append(dst, header)
	for _, c := range r.packing.columns {
		switch v := &row[c.column]; c.kind {
		case event.Double:
			dst = append(dst, word(v.Float()))
		case event.Timestamp:
			dst = append(dst, uint64(v.Millis()))
		default:
			dst = append(dst, uint64(v.Int()))
		}
	}
	return dst
}

// PackedTime returns the time of the packed event that starts with the given word.
func PackedTime(header uint64) int64 { return int64(header) >> absentBits }

// AddPacked takes packed events, side by side and in the order of their times. If only is not
// nil, the aggregations outside it may be left as they were.
func (s State) AddPacked(events []uint64, only *Selection) {
	if len(events) == 0 {
		return
	}
	if only == nil {
		only = &s.in.row.all
	}
	words := s.words()
	for i := range only.fused {
		only.fused[i].addPacked(words, events)
	}
	for _, p := range only.unfused {
		p.packed.addPacked(words[p.offset:], events, &p.input)
	}
}
