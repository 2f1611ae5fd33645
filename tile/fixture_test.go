package tile_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sawtile/sawtile/aggregator"
	"github.com/sawtile/sawtile/event"
	"github.com/sawtile/sawtile/tile"
	"github.com/sawtile/sawtile/window"
)

// hops is a ladder small enough for a few hundred events to pass through every level.
var hops = []window.Duration{64, 16, 4, 1}

// span is a window's length and offset.
type span struct{ length, offset window.Duration }

// rig counts events in each of its windows, and counts their distinct values in the first.
type rig struct {
	*tile.Layout
	t       *testing.T
	windows []window.Window
}

func newRig(t *testing.T, spans ...span) rig {
	row, err := aggregator.NewRow(event.Schema{{Name: "n", Type: event.Int}},
		[]aggregator.Spec{{Op: "count"}, {Op: "unique_count", Inputs: []string{"n"}}})
	require.NoError(t, err)
	ladder, err := window.NewLadder(hops...)
	require.NoError(t, err)
	r := rig{t: t}
	var features []tile.Feature
	for _, s := range spans {
		w, err := ladder.Window(s.length, s.offset)
		require.NoError(t, err)
		r.windows, features = append(r.windows, w), append(features, tile.Feature{Window: w})
	}
	r.Layout, err = tile.NewLayout(row, ladder, append(features, tile.Feature{Aggregation: 1, Window: r.windows[0]}))
	require.NoError(t, err)
	return r
}

func randomSpans(r *rand.Rand) (spans []span) {
	for range 1 + r.IntN(4) {
		s := span{length: 1 + window.Duration(r.IntN(20<<(2*r.IntN(4))))}
		if r.IntN(5) == 0 {
			s.length = window.Lifetime
		}
		if r.IntN(4) == 0 {
			s.offset = window.Duration(r.IntN(20 << (2 * r.IntN(3))))
		}
		spans = append(spans, s)
	}
	return spans
}

// add gives each event its time as its value.
func (r rig) add(s *tile.Series, time, horizon int64) {
	require.NoError(r.t, s.Add(time, event.Row{event.IntValue(time)}, horizon))
}

// fill adds events about a clock that moves on from the given time, and returns both.
func (r rig) fill(random *rand.Rand, s *tile.Series, clock int64, n int) (times []int64, _ int64) {
	for range n {
		clock += random.Int64N(1 << (2 * random.IntN(4)))
		time := clock - random.Int64N(1<<(3*random.IntN(4)))
		r.add(s, time, clock)
		times = append(times, time)
	}
	return times, clock
}

func (r rig) read(at int64, series ...*tile.Series) (counts []int64, exact bool) {
	var reading tile.Reading
	require.NoError(r.t, r.Read(&reading, at, series...))
	for _, v := range reading.Values {
		counts = append(counts, v.Int())
	}
	return counts, reading.Exact
}

// want is read by brute force.
func (r rig) want(at int64, times []int64) []int64 {
	counts, distinct := make([]int64, len(r.windows)), map[int64]bool{}
	for i, w := range r.windows {
		start, end := w.Start(at), w.End(at)
		for _, time := range times {
			if start <= time && time < end {
				if counts[i]++; i == 0 {
					distinct[time] = true
				}
			}
		}
	}
	return append(counts, int64(len(distinct)))
}

func (r rig) requireDisjoint(s *tile.Series) {
	var previous *tile.Tile
	for t := range s.Tiles() {
		if t.Latest < t.Start || t.Latest >= t.End || previous != nil && previous.End > t.Start {
			r.t.Fatalf("under %v the tile %+v follows %+v", r.windows, t, previous)
		}
		previous = &t
	}
}
