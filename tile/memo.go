package tile

import "github.com/sawtile/sawtile/aggregator"

// fewestMemoized is the least number of tiles and loose events that is worth remembering.
const fewestMemoized = 16

// memo keeps, for each step of a read, what lies between its lower edge and that of the step
// before, merged. It grows as the upper edge moves on, and is made anew only when the lower edge
// passes an event. So most reads of a busy key merge only its newest tiles.
type memo struct {
	merged aggregator.States
	spans  []memoSpan
	// end is the end of the latest span. Most events come after it, and spoil nothing.
	end int64
}

// memoSpan says what a merged state holds: the events from start up to end. The lower edge can
// move on as far as oldest without passing any. The zero span holds nothing.
type memoSpan struct{ start, oldest, end int64 }

// recall returns the end of the step's merged state, if that holds just the events from start on.
func (m *memo) recall(step int, start, above int64) (end int64, ok bool) {
	if m == nil {
		return 0, false
	}
	span := &m.spans[step]
	return span.end, span.start <= start && start <= span.oldest && span.end <= above && span.start < span.end
}

// memoize returns an empty state, which the caller fills with the span's events.
func (s *Series) memoize(step int, span memoSpan) aggregator.State {
	if s.memo == nil {
		steps := len(s.layout.windows)
		s.memo = &memo{merged: s.layout.row.NewStates(), spans: make([]memoSpan, steps), end: never}
		s.memo.merged.Cut(0, steps)
		for i := range steps {
			s.memo.merged.Insert(i)
		}
	}
	s.memo.spans[step] = span
	s.memo.merged.At(step).Reset()
	return s.memo.extend(step, span.end)
}

// extend returns the step's state, which the caller fills up to the new end.
func (m *memo) extend(step int, end int64) aggregator.State {
	m.spans[step].end, m.end = end, max(m.end, end)
	return m.merged.At(step)
}

// spoil forgets the spans that an event at the given time has changed.
func (m *memo) spoil(time int64) {
	if m == nil || time >= m.end {
		return
	}
	for i, span := range m.spans {
		if span.start <= time && time < span.end {
			m.spans[i] = memoSpan{}
		}
	}
}
