package tile_test

import (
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

func TestExactReadsAreRightBetweenAdds(t *testing.T) {
	verdicts := map[bool]int{}
	for seed := range uint64(80) {
		random := rand.New(rand.NewPCG(seed, 2))
		r := newRig(t, randomSpans(random)...)
		lanes := []*tile.Series{new(r.NewSeries()), new(r.NewSeries())}[:1+random.IntN(2)]
		var times, more []int64
		for clock := int64(-3000); len(times) < 500; {
			s := lanes[random.IntN(len(lanes))]
			more, clock = r.fill(random, s, clock, random.IntN(6))
			times = append(times, more...)
			r.requireDisjoint(s)
			at := clock + 1 + random.Int64N(3)/2*(random.Int64N(200)-150)
			got, exact := r.read(at, lanes...)
			if at > clock && !exact || exact && !slices.Equal(got, r.want(at, times)) {
				t.Fatalf("seed %d, %v at %d, clock %d: got %v, exact %v; want %v", seed, r.windows, at, clock, got, exact, r.want(at, times))
			}
			if at <= clock {
				verdicts[exact]++
			}
		}
	}
	assert.Greater(t, min(verdicts[true], verdicts[false]), 200, "reads in the past get both verdicts")
}

// Dense events and small steps of the clock keep merged runs of tiles in use while late events spoil them.
func TestRememberedRunsFollowLateEvents(t *testing.T) {
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 3))
		r := newRig(t, span{length: 50}, span{length: 400}, span{length: 1200}, span{length: 400, offset: 70}, span{length: window.Lifetime})
		s := r.NewSeries()
		var times []int64
		for clock := int64(-1000); clock < 1000; clock += random.Int64N(8) {
			time := clock - random.Int64N(2)*random.Int64N(1500)
			r.add(&s, time, clock)
			times = append(times, time)
			got, exact := r.read(clock+1, &s)
			if want := r.want(clock+1, times); !exact || !slices.Equal(got, want) {
				t.Fatalf("seed %d at %d: got %v, exact %v; want %v", seed, clock+1, got, exact, want)
			}
		}
	}
}

func TestTheVerdictDoesNotDependOnWhenCoarseningRan(t *testing.T) {
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 4))
		r := newRig(t, randomSpans(random)...)
		s := r.NewSeries()
		_, clock := r.fill(random, &s, -1000, 100)
		verdicts := func() (list []bool) {
			for at := clock - 300; at < clock; at += 7 {
				_, exact := r.read(at, &s)
				list = append(list, exact)
			}
			return list
		}
		before := verdicts()
		s.Advance(clock)
		require.Equal(t, before, verdicts(), "seed %d: %v", seed, r.windows)
	}
}

func TestMostTilesIsABound(t *testing.T) {
	for seed := range uint64(80) {
		random := rand.New(rand.NewPCG(seed, 5))
		r := newRig(t, randomSpans(random)...)
		ahead := random.Int64N(2) * random.Int64N(100)
		s, most, bound := r.NewSeries(), 0, r.MostTiles(window.Duration(ahead))
		for time := int64(-1500); time < 1500; time++ {
			r.add(&s, time, time-ahead)
			if late := time - random.Int64N(3000); r.Reaches(late, time-ahead) {
				r.add(&s, late, time-ahead)
			}
			most = max(most, s.Len())
		}
		require.LessOrEqual(t, most, bound, "seed %d: %v", seed, r.windows)
		require.Less(t, bound, 2*most+32, "seed %d: %v", seed, r.windows)
	}
}

func spansOf(s *tile.Series) (spans [][2]int64) {
	for t := range s.Tiles() {
		spans = append(spans, [2]int64{t.Start, t.End})
	}
	return spans
}

func TestTilesCoarsenAndThenExpire(t *testing.T) {
	r := newRig(t, span{length: 12}, span{length: 48}, span{length: 192})
	s := r.NewSeries()
	for _, time := range []int64{-16, -15, -2, -1} {
		r.add(&s, time, time)
	}
	for _, c := range []struct {
		horizon int64
		want    [][2]int64
	}{
		{-1, [][2]int64{{-16, -15}, {-15, -14}, {-2, -1}, {-1, 0}}},
		{0, [][2]int64{{-16, -12}, {-2, -1}, {-1, 0}}},
		{11, [][2]int64{{-16, -12}, {-2, -1}, {-1, 0}}},
		{12, [][2]int64{{-16, -12}, {-4, 0}}},
		{47, [][2]int64{{-16, -12}, {-4, 0}}},
		{48, [][2]int64{{-16, 0}}},
		{191, [][2]int64{{-16, 0}}},
		{192, nil},
	} {
		s.Advance(c.horizon)
		assert.Equal(t, c.want, spansOf(&s), "at %d", c.horizon)
	}
	assert.Equal(t, int64(-1), s.Latest())
	_, exact := r.read(191, &s)
	assert.False(t, exact, "the window held events that have expired")
	_, exact = r.read(192, &s)
	assert.True(t, exact)
}

func TestAnEventLeftOutSpoilsExactnessButIsNotTheLatest(t *testing.T) {
	r := newRig(t, span{length: 48})
	s := r.NewSeries()
	r.add(&s, 10, 10)
	s.Miss(20)
	_, exact := r.read(30, &s)
	assert.False(t, exact)
	assert.Equal(t, int64(10), s.Latest())
}

func TestAnOlderEventDoesNotExpireTheLatest(t *testing.T) {
	r := newRig(t, span{length: 48})
	s := r.NewSeries()
	for time := int64(100); time > 0; time -= 4 {
		r.add(&s, time, 1000)
		require.Equal(t, int64(100), s.Latest())
	}
}

func TestOldTilesFoldIntoTheLifetimeTile(t *testing.T) {
	r := newRig(t, span{length: 12}, span{length: window.Lifetime})
	s := r.NewSeries()
	for _, time := range []int64{1, 70, 1000, 3} {
		r.add(&s, time, time)
	}
	s.Advance(1000)
	assert.Equal(t, [][2]int64{{math.MinInt64, 71}, {1000, 1001}}, spansOf(&s))
	got, _ := r.read(1001, &s)
	assert.Equal(t, []int64{1, 4, 1}, got)
}

func TestAReadInsideATileTakesItWhole(t *testing.T) {
	r := newRig(t, span{length: 48})
	s := r.NewSeries()
	for _, time := range []int64{4, 6, 9} {
		r.add(&s, time, 0)
	}
	for at, want := range map[int64][]any{4: {0, true}, 5: {2, false}, 6: {2, false}, 7: {2, true}, 8: {2, true}, 9: {3, false}} {
		got, exact := r.read(at, &s)
		assert.Equal(t, want, []any{int(got[0]), exact}, "at %d", at)
	}
	var reading tile.Reading
	require.NoError(t, r.ReadAhead(&reading, 4, &s))
	assert.Equal(t, []any{int64(3), false}, []any{reading.Values[0].Int(), reading.Exact})
}

func TestAWrongEventChangesNothing(t *testing.T) {
	r := newRig(t, span{length: 48})
	s := r.NewSeries()
	for time := int64(0); time < 100; time += 8 {
		r.add(&s, time, time)
		spans, progress := spansOf(&s), s.Progress()
		for _, at := range []int64{time - 4, time, time + 500} {
			assert.Error(t, s.Add(at, event.Row{event.StringValue("x")}, at))
		}
		assert.Error(t, s.Add(math.MaxInt64, event.Row{{}}, time))
		assert.Error(t, s.Add(math.MinInt64, event.Row{{}}, time))
		assert.Equal(t, spans, spansOf(&s))
		assert.Equal(t, progress, s.Progress())
	}
	assert.Error(t, r.Read(new(tile.Reading), math.MaxInt64, &s))
}

func TestNewLayoutRefusesFeaturesThatDoNotFit(t *testing.T) {
	row, err := aggregator.NewRow(nil, []aggregator.Spec{{Op: "count"}})
	require.NoError(t, err)
	hour, err := window.Ladder{}.Window(window.Hour, 0)
	require.NoError(t, err)
	for want, features := range map[string][]tile.Feature{
		"needs a feature": nil, "no aggregation 1": {{Aggregation: 1}}, "not from the ladder": {{Window: hour}},
	} {
		_, err := tile.NewLayout(row, window.DailyLadder(), features)
		assert.ErrorContains(t, err, want)
	}
}
