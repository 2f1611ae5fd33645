package tile

import "github.com/sawtile/sawtile/aggregator"

// fewestMemoized is the shortest run of tiles that is worth remembering.
const fewestMemoized = 12

// memo keeps, for each step of a read, the merged tiles between its lower edge and that of the
// step before. Those edges hop rarely, so most reads of a busy key merge only its newest tiles.
type memo struct {
	merged aggregator.States
	spans  []memoSpan
	// end is the end of the latest span. Most events come after it, and spoil nothing.
	end int64
}

// memoSpan says what a merged state holds: the given number of tiles, from start up to end. The
// zero span holds nothing.
type memoSpan struct {
	start, end int64
	tiles      int
}

// recall returns the merged states and the step's number of tiles, or 0 if the edges have moved.
func (m *memo) recall(step int, start, end int64) (*aggregator.States, int) {
	if m == nil || m.spans[step].start != start || m.spans[step].end != end {
		return nil, 0
	}
	return &m.merged, m.spans[step].tiles
}

// memoize returns an empty state, which the caller fills with the span's tiles.
func (s *Series) memoize(step int, span memoSpan) aggregator.State {
	if s.memo == nil {
		steps := len(s.layout.windows)
		s.memo = &memo{merged: s.layout.row.NewStates(), spans: make([]memoSpan, steps), end: never}
		s.memo.merged.Cut(0, steps)
		for i := range steps {
			s.memo.merged.Insert(i)
		}
	}
	s.memo.spans[step], s.memo.end = span, max(s.memo.end, span.end)
	s.memo.merged.At(step).Reset()
	return s.memo.merged.At(step)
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
