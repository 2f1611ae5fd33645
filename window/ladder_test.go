package window_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sawtile/sawtile/window"
)

func TestTheHopFitsTwelveTimes(t *testing.T) {
	for _, c := range []struct{ length, standard, fiveMinute window.Duration }{
		{1, second, 5 * minute},
		{minute - 1, second, 5 * minute}, {minute, 5 * second, 5 * minute},
		{12*minute - 1, 5 * second, 5 * minute}, {12 * minute, minute, 5 * minute},
		{hour - 1, minute, 5 * minute}, {hour, 5 * minute, 5 * minute},
		{12*hour - 1, 5 * minute, 5 * minute}, {12 * hour, hour, hour},
		{12*day - 1, hour, hour}, {12 * day, day, day},
		{window.MaxDuration, day, day}, {window.Lifetime, day, day},
	} {
		assert.Equal(t, c.standard, windowOf(t, window.Ladder{}, c.length, 0).Hop(), c.length)
		assert.Equal(t, c.fiveMinute, windowOf(t, window.FiveMinuteLadder(), c.length, 0).Hop(), c.length)
		assert.Equal(t, day, windowOf(t, window.DailyLadder(), c.length, 0).Hop(), c.length)
	}
}

func TestWrongLadders(t *testing.T) {
	for want, hops := range map[string][]window.Duration{
		"got 0 hops":              nil,
		"got 33 hops":             make([]window.Duration, window.MaxHops+1),
		"0s is not between":       {hour, 0},
		"100001d is not between":  {window.MaxDuration + day},
		"1h follows 1m":           {minute, hour},
		"1h follows 1h":           {hour, hour},
		"1h is not a multiple of": {hour, 7 * minute},
	} {
		_, err := window.NewLadder(hops...)
		assert.ErrorContains(t, err, want)
	}
}

func TestLaddersShareNoSlices(t *testing.T) {
	hops := []window.Duration{hour, minute}
	ladder, err := window.NewLadder(hops...)
	require.NoError(t, err)
	clear(hops)
	clear(ladder.Hops())
	clear(window.Ladder{}.Hops())
	assert.Equal(t, []window.Duration{hour, minute}, ladder.Hops())
	assert.Equal(t, []window.Duration{day, hour, 5 * minute, minute, 5 * second, second}, window.Ladder{}.Hops())
}
