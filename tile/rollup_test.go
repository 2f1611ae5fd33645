package tile_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sawtile/sawtile/aggregator"
	"github.com/sawtile/sawtile/event"
	"github.com/sawtile/sawtile/tile"
	"github.com/sawtile/sawtile/window"
)

type rhythm struct{ every, size, idle int64 }

func rollupLayout(t *testing.T, keep int64, rhythms ...rhythm) *tile.RollupLayout {
	row, err := aggregator.NewRow(event.Schema{{Name: "n", Type: event.Int}},
		[]aggregator.Spec{{Op: "sum", Inputs: []string{"n"}}, {Op: "unique_count", Inputs: []string{"n"}}})
	require.NoError(t, err)
	var cadences []tile.Cadence
	for _, r := range rhythms {
		period, err := window.NewPeriod(window.Duration(r.every), window.Duration(r.size), nil)
		require.NoError(t, err)
		cadences = append(cadences, tile.Cadence{Period: period, Idle: window.Duration(r.idle)})
	}
	layout, err := tile.NewRollupLayout(row, cadences, window.Duration(keep))
	require.NoError(t, err)
	return layout
}

// version is what an emission says. Each event has a value of its own.
type version struct {
	cadence                          int
	start, end, revision, sum, count int64
}

// everyWindow is a rollup that keeps each window apart and for ever.
type everyWindow struct {
	rhythms              []rhythm
	keep, closed, oldest int64
	windows              []*plainWindow
}

type plainWindow struct {
	version
	changed, held bool
}

func (m *everyWindow) add(time, n, watermark int64) (taken bool) {
	for c, r := range m.rhythms {
		for start := time - r.size + 1; start <= time; start++ {
			if start%r.every != 0 || start+r.size < max(m.oldest, watermark-m.keep) {
				continue
			}
			i := slices.IndexFunc(m.windows, func(w *plainWindow) bool { return w.cadence == c && w.start == start })
			if i < 0 {
				i, m.windows = len(m.windows), append(m.windows, &plainWindow{version: version{c, start, start + r.size, -1, 0, 0}})
			}
			w := m.windows[i]
			w.sum, w.count, w.changed, taken = w.sum+n, w.count+1, true, true
		}
	}
	return taken
}

// waitsBeyondKeep reports whether a hopping window is yet to be delivered and can no longer be
// revised. An event that is taken for a later one may then show in it too, or not.
func (m *everyWindow) waitsBeyondKeep(watermark int64) bool {
	return slices.ContainsFunc(m.windows, func(w *plainWindow) bool {
		return (w.changed || w.held) && w.end < max(m.oldest, watermark-m.keep) && w.end-w.start > m.rhythms[w.cadence].every
	})
}

func (m *everyWindow) emit(watermark, silence int64, hold bool) (emitted []version) {
	m.closed, m.oldest = max(m.closed, watermark), max(m.oldest, watermark-m.keep)
	if silence != math.MaxInt64 && !slices.ContainsFunc(m.rhythms, func(r rhythm) bool { return silence < r.idle+m.keep }) {
		m.oldest = max(m.oldest, m.closed+1)
	}
	for _, w := range m.windows {
		ready := w.changed && (w.revision >= 0 || w.end <= m.closed || silence >= m.rhythms[w.cadence].idle)
		if ready {
			w.revision, w.changed = w.revision+1, false
		}
		if ready || w.held {
			emitted, w.held = append(emitted, w.version), hold
		}
	}
	return emitted
}

// restored returns a rollup made only of what the given one would save.
func restored(t *testing.T, layout *tile.RollupLayout, from *tile.Rollup, cadences int) tile.Rollup {
	to := layout.NewRollup()
	for c := range cadences {
		for pane := range from.Track(c).Tiles() {
			require.NoError(t, to.Track(c).Merge(pane))
		}
	}
	require.NoError(t, to.Resume(from.Ledger()))
	return to
}

func TestRollupAgreesWithOneThatKeepsEveryWindow(t *testing.T) {
	for seed := range uint64(600) {
		r := rand.New(rand.NewPCG(seed, 3))
		model := everyWindow{keep: r.Int64N(3) * r.Int64N(40), closed: math.MinInt64, oldest: math.MinInt64}
		for range 1 + r.IntN(3) {
			every := 1 + r.Int64N(12)
			model.rhythms = append(model.rhythms, rhythm{every, every + r.Int64N(2)*r.Int64N(20), 1 + r.Int64N(20)})
		}
		layout := rollupLayout(t, model.keep, model.rhythms...)
		rollup, hold, restores := layout.NewRollup(), seed%2 == 0, seed%4 < 2
		var got []version
		emitter := tile.Emitter{Hold: hold, Emit: func(e tile.Emission) {
			sum, _ := e.State.Result(0, e.End)
			count, _ := e.State.Result(1, e.End)
			got = append(got, version{e.Cadence, e.Start, e.End, e.Revision, sum.Int(), count.Int()})
		}}
		clock, lag := int64(-150), r.Int64N(2)*r.Int64N(30)
		emit := func(silence int64) {
			got = nil
			announced := rollup.NextEnd() <= clock-lag || int64(rollup.NextSilence()) <= silence
			rollup.Emit(clock-lag, window.Duration(silence), &emitter)
			want := model.emit(clock-lag, silence, hold)
			for _, versions := range [][]version{got, want} {
				slices.SortFunc(versions, func(a, b version) int { return cmp.Or(a.cadence-b.cadence, int(a.start-b.start)) })
			}
			if !slices.Equal(want, got) || !announced && got != nil {
				require.Equal(t, want, got, "seed %d", seed)
				t.Fatalf("seed %d: NextEnd and NextSilence did not announce %v", seed, got)
			}
		}
		for n := range int64(120) {
			time := clock + r.Int64N(8) + r.Int64N(100)*int64(r.IntN(20)/19) - r.Int64N(100)*int64(r.IntN(3)/2)
			if model.waitsBeyondKeep(clock - lag) {
				time = max(time, clock)
			}
			require.Equal(t, rollup.Reaches(time, clock-lag), model.add(time, n, clock-lag), "seed %d", seed)
			require.NoError(t, rollup.Add(time, event.Row{event.IntValue(n)}, clock-lag))
			// The second term is another key's event, on a clock that they share.
			if clock = max(clock, time) + r.Int64N(30)*int64(r.IntN(15)/14); !hold || r.IntN(3) == 0 {
				emit(r.Int64N(80) * int64(r.IntN(5)/4))
				if restores && r.IntN(4) == 0 {
					rollup = restored(t, layout, &rollup, len(model.rhythms))
				}
			}
			if hold && r.IntN(2) == 0 {
				rollup.Delivered()
				for _, w := range model.windows {
					w.held = false
				}
			}
		}
		emit(math.MaxInt64)
	}
}

func TestARollupHoldsLittleMoreThanKeep(t *testing.T) {
	for _, silence := range []window.Duration{0, 5} {
		rollup, emitter := rollupLayout(t, 1000, rhythm{10, 10, 5}).NewRollup(), tile.Emitter{Emit: func(tile.Emission) {}}
		for time := int64(0); time < 50_000; time += 5 {
			require.NoError(t, rollup.Add(time-time%3*200, event.Row{event.IntValue(1)}, time))
			rollup.Emit(time, silence, &emitter)
			require.LessOrEqual(t, max(rollup.Track(0).Len(), len(rollup.Ledger().Marks[0])), 155)
		}
		rollup.Emit(50_000, 1005, &emitter)
		assert.Zero(t, rollup.Track(0).Len())
		assert.Empty(t, rollup.Ledger().Marks[0])
		assert.Equal(t, window.Lifetime, rollup.NextSilence())
	}
}

func TestARevisionHasOneContentEvenBeyondKeep(t *testing.T) {
	rollup, sums := rollupLayout(t, 0, rhythm{10, 20, 5}).NewRollup(), map[int64]int64{}
	emitter := tile.Emitter{Hold: true, Emit: func(e tile.Emission) {
		if sum, _ := e.State.Result(0, e.End); e.End == 10 {
			sums[e.Revision] = sum.Int()
		}
	}}
	for range 2 {
		require.NoError(t, rollup.Add(5, event.Row{event.IntValue(1)}, 5))
		rollup.Emit(15, 0, &emitter)
	}
	assert.Equal(t, map[int64]int64{0: 1, 1: 2}, sums)
}

func TestDeliveredBeforeAnyEmissionDropsNothing(t *testing.T) {
	rollup := rollupLayout(t, 0, rhythm{10, 10, 5}).NewRollup()
	require.NoError(t, rollup.Add(5, event.Row{event.IntValue(1)}, math.MinInt64))
	rollup.Delivered()
	assert.Equal(t, 1, rollup.Track(0).Len())
}

func TestARollupThatIsNeverIdleGivesNothingUp(t *testing.T) {
	rollup := rollupLayout(t, 1000, rhythm{10, 10, math.MaxInt64}).NewRollup()
	rollup.Emit(500, window.MaxDuration, &tile.Emitter{})
	assert.True(t, rollup.Reaches(0, 500))
}

func TestRollupsRefuseWhatCannotBe(t *testing.T) {
	layout := rollupLayout(t, 0, rhythm{10, 10, 5})
	period, _ := window.NewPeriod(1, 1, nil)
	for _, cadences := range [][]tile.Cadence{nil, {{Idle: 1}}, {{Period: period}}} {
		_, err := tile.NewRollupLayout(layout.Row(), cadences, 0)
		assert.Error(t, err)
	}
	rollup := layout.NewRollup()
	assert.Error(t, rollup.Add(0, event.Row{event.StringValue("x")}, 0))
	assert.Zero(t, rollup.Track(0).Len())
	assert.Error(t, rollup.Track(0).Merge(tile.Tile{Start: 0, End: 10, Latest: 10}))
	assert.Error(t, rollup.Resume(tile.Ledger{}))
	assert.Error(t, rollup.Resume(tile.Ledger{Closed: math.MaxInt64, Marks: make([][]tile.Mark, 1)}))
}
