package window_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sawtile/sawtile/window"
)

func TestPeriodOnTheEpoch(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		every := 1 + r.Int64N(12)
		size, at := every+r.Int64N(2)*r.Int64N(30), r.Int64N(200)-100
		period, err := window.NewPeriod(window.Duration(every), window.Duration(size), nil)
		require.NoError(t, err)
		want, pane := window.Span{Start: -200 * every}, period.Pane(at)
		for want.End = want.Start + size; want.End <= at; want.End += every {
			want.Start += every
		}
		require.Equal(t, want, period.First(at))
		require.Equal(t, window.Span{Start: want.Start + every, End: want.End + every}, period.Next(want))
		require.True(t, pane.Start <= at && at < pane.End)
		for inside := pane.Start + 1; inside < pane.End; inside++ {
			require.False(t, inside%every == 0 || (inside-size)%every == 0, "an edge inside %v", pane)
		}
	}
}

func TestNewPeriodRefuses(t *testing.T) {
	for want, p := range map[string]struct {
		every, size window.Duration
		zone        *time.Location
	}{
		"want every from 1ms": {0, 1, nil}, "a size from that": {2, 1, nil}, "to 100000d": {window.Day, window.MaxDuration + 1, nil},
		"must be a multiple": {2, 3, time.FixedZone("", 60)}, "the limit is 10000": {10_000, 10_001, nil},
	} {
		_, err := window.NewPeriod(p.every, p.size, p.zone)
		assert.ErrorContains(t, err, want)
	}
}

// watchClock looks at a zone's clock at each tick, and returns the seconds at which windows start.
func watchClock(zone *time.Location, from, to, tick, every int64) (starts []int64) {
	shown := func(at int64) int64 {
		local := time.Unix(at, 0).In(zone)
		year, month, day := local.Date()
		return time.Date(year, month, day, local.Hour(), local.Minute(), local.Second(), 0, time.UTC).Unix()
	}
	highest, repeated := shown(from), int64(0)
	for at, before := from+tick, highest; at < to; at += tick {
		now := shown(at)
		if now <= before {
			repeated = before + tick - now
		}
		isStart := now%every == 0 && (now > highest || every <= repeated)
		for skipped := before + tick; skipped < now; skipped++ {
			isStart = isStart || skipped%every == 0
		}
		if before, highest = now, max(highest, now); isStart {
			starts = append(starts, at)
		}
	}
	return starts
}

func TestPeriodOnLocalClocks(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for _, c := range []struct {
		zone, date string
		// tick divides the zone's offsets, in seconds.
		tick int64
	}{
		{"America/New_York", "2024-03-10", 300}, {"America/New_York", "2024-11-03", 300}, {"America/New_York", "1967-10-29", 300},
		{"Europe/Berlin", "2024-03-31", 300}, {"Europe/Berlin", "2024-10-27", 300}, {"Europe/Berlin", "1945-05-24", 300},
		{"America/Havana", "2023-11-05", 300}, {"America/Havana", "2023-03-12", 300},
		{"America/Sao_Paulo", "2017-10-15", 300}, {"America/Sao_Paulo", "2018-02-18", 300},
		{"Australia/Lord_Howe", "2024-04-07", 300}, {"Australia/Lord_Howe", "2024-10-06", 300},
		{"Asia/Kathmandu", "1986-01-01", 300}, {"Asia/Kathmandu", "1970-01-01", 300},
		{"Pacific/Apia", "2011-12-30", 300}, {"Pacific/Kwajalein", "1969-10-01", 300},
		{"America/New_York", "1883-11-18", 2}, {"Europe/Berlin", "0001-01-01", 4},
		{"America/New_York", "2041-01-01", 300}, {"America/New_York", "9999-11-07", 300}, {"Australia/Lord_Howe", "9999-12-31", 300},
	} {
		zone, err := time.LoadLocation(c.zone)
		require.NoError(t, err)
		date, err := time.Parse(time.DateOnly, c.date)
		require.NoError(t, err)
		lengths, reach := []int64{900, 1800, 3600, 5400, 7200, 6 * 3600, 86400, 2 * 86400}, int64(20*86400)
		if c.tick < 300 {
			lengths, reach = []int64{1800}, 30*3600
		}
		for _, every := range lengths {
			starts := watchClock(zone, date.Unix()-reach, date.Unix()+reach, c.tick, every)
			for i, start := range starts[:len(starts)-2] {
				hops := 1 + r.IntN(2)*r.IntN(min(i+1, 200))
				if max(start-date.Unix(), date.Unix()-start) > 86400+2*every && r.IntN(50) > 0 {
					continue
				}
				period, err := window.NewPeriod(window.Duration(every*1000), window.Duration(every*1000*int64(hops)), zone)
				require.NoError(t, err)
				span := func(from, to int) window.Span { return window.Span{Start: starts[from] * 1000, End: starts[to] * 1000} }
				pane := span(i, i+1)
				for _, at := range []int64{pane.Start, pane.Start + r.Int64N(pane.End-pane.Start), pane.End - 1} {
					got := []window.Span{period.Pane(at), period.First(at), period.Next(period.First(at))}
					if want := []window.Span{pane, span(i+1-hops, i+1), span(i+2-hops, i+2)}; !slices.Equal(want, got) {
						require.Equal(t, want, got, "%s, %d hops of %ds, at %s", c.zone, hops, every, time.UnixMilli(at).In(zone))
					}
				}
			}
		}
	}
}

func TestTheLengthOfALocalWindow(t *testing.T) {
	for _, c := range []struct {
		zone, at    string
		every, want window.Duration
	}{
		{"America/New_York", "2024-03-10T12:00:00Z", window.Day, 23 * window.Hour},
		{"America/New_York", "2024-11-03T12:00:00Z", window.Day, 25 * window.Hour},
		{"America/New_York", "2024-11-03T05:30:00Z", window.Hour, window.Hour},
		{"America/Havana", "2023-11-05T04:30:00Z", window.Day, 25 * window.Hour},
		{"America/Sao_Paulo", "2017-10-15T12:00:00Z", window.Day, 23 * window.Hour},
		{"Australia/Lord_Howe", "2024-04-06T15:10:00Z", window.Hour, 90 * window.Minute},
		{"Pacific/Apia", "2011-12-30T10:00:00Z", window.Day, window.Day},
	} {
		zone, _ := time.LoadLocation(c.zone)
		at, _ := time.Parse(time.RFC3339, c.at)
		period, err := window.NewPeriod(c.every, c.every, zone)
		require.NoError(t, err)
		w := period.First(at.UnixMilli())
		assert.Equal(t, c.want, window.Duration(w.End-w.Start), "%+v", c)
	}
}
