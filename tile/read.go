package tile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sawtile/sawtile/aggregator"
	"github.com/sawtile/sawtile/event"
	"github.com/sawtile/sawtile/window"
)

// Reading is the answer to a read. The zero value is ready for use, and a read into one that
// was used before allocates only for answers that are lists or maps.
type Reading struct {
	// Values holds the answer for each feature of the layout.
	Values []event.Value
	// Exact is set if the answers cover just the events in their windows. It is not when a tile
	// that was merged holds an event past the upper edge, or when events near an edge have been
	// coarsened or have expired. A lifetime window has no lower edge, so it is for the caller to
	// say that one lacks events which expired under an earlier layout: see [Progress].
	Exact bool
	// Latest is the time of the latest event, or [math.MinInt64] if there is none.
	Latest int64
	// Partial lists, in order, the features that stopped at a limit.
	Partial []int

	layout *Layout
	total  aggregator.State
	// unread is, for each series, the end of the tiles that the pass has not merged yet.
	unread []int
}

// FeatureError says that one feature has no answer.
type FeatureError struct {
	Feature int
	Err     error
}

func (e *FeatureError) Error() string { return fmt.Sprintf("feature %d: %v", e.Feature, e.Err) }

// Unwrap returns the cause.
func (e *FeatureError) Unwrap() error { return e.Err }

var errReadTime = errors.New("the time of the read is outside the years 1 to 9999")

// Read answers every feature at a time, over the events of all the given series of this layout.
// It merges the whole tiles that start before each window's upper edge, and changes no tile.
//
// A feature that fails is null, and the others are still answered. The error is then a
// [*FeatureError] for one of those that failed.
func (l *Layout) Read(into *Reading, at int64, series ...*Series) error {
	return l.read(into, at, false, series)
}

// ReadAhead is like [Layout.Read], but windows without an offset also take every event at or
// after the time of the read. It is for scoring an event against all that came before it.
func (l *Layout) ReadAhead(into *Reading, at int64, series ...*Series) error {
	return l.read(into, at, true, series)
}

func (l *Layout) read(into *Reading, at int64, ahead bool, series []*Series) (failure error) {
	into.reset(l, len(series))
	if at < event.MinTime || at > event.MaxTime {
		clear(into.Values)
		return errReadTime
	}
	for _, s := range series {
		into.Latest = max(into.Latest, s.Latest())
		into.Exact = into.Exact && (at >= s.horizon || s.remembers(at))
	}
	for _, p := range l.passes {
		offset, end := p[0].window.Offset(), p[0].window.End(at)
		for i, s := range series {
			var exact bool
			into.unread[i], exact = s.upTo(end, ahead && offset == 0)
			into.Exact = into.Exact && exact
		}
		into.total.Reset()
		above := never
		if offset > 0 {
			above = end
		}
		for i := range p {
			above = into.merge(&p[i], at, above, series)
			if err := into.answer(&p[i], at-int64(offset)); failure == nil {
				failure = err
			}
		}
	}
	slices.Sort(into.Partial)
	return failure
}

func (r *Reading) reset(l *Layout, series int) {
	if r.layout != l {
		r.layout, r.total = l, l.row.NewState()
	}
	r.Values = slices.Grow(r.Values[:0], len(l.features))[:len(l.features)]
	r.unread = slices.Grow(r.unread[:0], series)[:series]
	r.Exact, r.Latest, r.Partial = true, never, r.Partial[:0]
}

// merge adds the step's tiles to the total: those from its lower edge up to above, which is the
// lower edge of the step before. It returns its own.
func (r *Reading) merge(st *step, at, above int64, series []*Series) (edge int64) {
	edge = st.window.Start(at)
	for i, s := range series {
		memoizable := above != never && r.Exact && s.missing < edge
		if merged, tiles := s.memo.recall(st.index, edge, above); memoizable && tiles > 0 {
			r.total.MergeRun(merged, st.index, st.index+1, st.needed)
			r.unread[i] -= tiles
			continue
		}
		end := r.unread[i]
		start := s.search(edge, end)
		if st.window.Length() != window.Lifetime && s.blurs(start, edge, st.window.Hop()) {
			r.Exact, memoizable = false, false
			if start < end && s.header(start).level() == lifetimeLevel {
				start++
			}
		}
		if r.unread[i] = start; memoizable && end-start >= fewestMemoized {
			s.memoize(st.index, memoSpan{edge, above, end - start}).MergeRun(&s.tiles, start, end, st.needed)
			r.total.MergeRun(&s.memo.merged, st.index, st.index+1, st.needed)
		} else {
			r.total.MergeRun(&s.tiles, start, end, st.needed)
		}
	}
	return edge
}

func (r *Reading) answer(st *step, at int64) (failure error) {
	for _, o := range st.outputs {
		var err error
		switch r.Values[o.feature], err = r.total.Result(o.aggregation, at); {
		case err == nil:
		case errors.Is(err, aggregator.ErrPartial):
			r.Partial = append(r.Partial, o.feature)
		case failure == nil:
			failure = &FeatureError{o.feature, err}
		}
	}
	return failure
}

// blurs reports whether the events on the two sides of an edge cannot be told apart, given the
// first tile with an event at or after it. A read that is not in the past finds that only among
// tiles that were kept for other windows.
func (s *Series) blurs(first int, edge int64, hop window.Duration) bool {
	if s.missing >= edge || first == s.tiles.Len() {
		return s.missing >= edge
	}
	h := s.header(first)
	if h.level() != lifetimeLevel && s.layout.hops[h.level()] <= hop {
		return false
	}
	start, _ := s.layout.span(h)
	return start < edge
}

// Latest returns the time of the latest event in a tile. Without tiles it is that of the latest
// which has expired or was left out, or [math.MinInt64].
func (s *Series) Latest() int64 {
	if s.tiles.Len() == 0 {
		return s.missing
	}
	return s.newest.latest()
}

// upTo returns how many tiles start before the edge, or all if ahead is set, and whether those
// hold only events before the edge.
func (s *Series) upTo(edge int64, ahead bool) (tiles int, exact bool) {
	if n := s.tiles.Len(); n == 0 || s.newest.latest() < edge {
		return n, true
	} else if ahead {
		return n, false
	}
	i := s.search(edge, s.tiles.Len())
	if start, _ := s.layout.span(s.header(i)); start < edge {
		return i + 1, false
	}
	return i, true
}
