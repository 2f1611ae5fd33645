package watermark_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/sawtile/sawtile/watermark"
)

func clockAt(t int64) (c watermark.Clock) {
	c.Advance(t)
	return c
}

func TestClockOnlyMovesForward(t *testing.T) {
	var clock watermark.Clock
	assert.Equal(t, watermark.Never, clock.Time())
	for _, step := range [][2]int64{{-5, -5}, {-9, -5}, {0, 0}, {watermark.Never, 0}, {math.MaxInt64, math.MaxInt64}, {1, math.MaxInt64}} {
		clock.Advance(step[0])
		assert.Equal(t, step[1], clock.Time())
	}
}

func TestWatermark(t *testing.T) {
	lagging := watermark.Policy{Lag: time.Second}
	assert.EqualValues(t, -1500, lagging.Watermark(clockAt(-500)))
	assert.Equal(t, watermark.Never, lagging.Watermark(watermark.Clock{}))
	assert.Equal(t, watermark.Never, lagging.Watermark(clockAt(watermark.Never+1)), "it does not wrap")
	assert.EqualValues(t, 7, watermark.Policy{Lag: -time.Second}.Watermark(clockAt(7)))
}

func TestJudge(t *testing.T) {
	type policy = watermark.Policy
	const hour = 3_600_000
	for _, c := range []struct {
		name          string
		policy        policy
		clock, t, now int64
		want          watermark.Verdict
	}{
		{"the first event", policy{DropLate: true}, watermark.Never, -hour, 0, watermark.OnTime},
		{"at the clock", policy{}, 10, 10, 10, watermark.OnTime},
		{"behind the clock", policy{}, 10, 9, 10, watermark.Late},
		{"at the watermark", policy{Lag: time.Second, DropLate: true}, 10, -990, 10, watermark.OnTime},
		{"behind the watermark", policy{Lag: time.Second, DropLate: true}, 10, -991, 10, watermark.TooLate},
		{"an hour ahead", policy{}, 0, hour, 0, watermark.OnTime},
		{"more than an hour ahead", policy{}, 0, hour + 1, 0, watermark.Future},
		{"past its own limit", policy{MaxFuture: time.Second}, 0, 1001, 0, watermark.Future},
		{"now, with no future", policy{MaxFuture: -1}, 0, 5, 5, watermark.OnTime},
		{"ahead, with no future", policy{MaxFuture: -1}, 0, 6, 5, watermark.Future},
		{"both future and late", policy{}, 3 * hour, 2 * hour, 0, watermark.Future},
		{"further ahead than an int holds", policy{}, 0, math.MaxInt64, math.MinInt64, watermark.Future},
		{"at the end of time", policy{}, 0, math.MaxInt64, math.MaxInt64 - 1, watermark.OnTime},
	} {
		got := c.policy.Judge(clockAt(c.clock), c.t, c.now)
		assert.Equal(t, c.want, got, c.name)
		assert.Equal(t, c.want == watermark.OnTime || c.want == watermark.Late, got.Taken(), c.name)
	}
}

func TestScopes(t *testing.T) {
	var perKey watermark.Clocks[string]
	perKey.Observe("fast", 100, 100)
	assert.Equal(t, watermark.OnTime, perKey.Observe("slow", 50, 100))
	perKey.Forget("fast")
	assert.Equal(t, watermark.Never, perKey.Watermark("fast"))
	assert.EqualValues(t, 50, perKey.Watermark("slow"))

	perStream := watermark.Clocks[string]{Scope: watermark.PerStream}
	perStream.Observe("fast", 100, 100)
	assert.Equal(t, watermark.Late, perStream.Observe("slow", 50, 100))
	perStream.Forget("fast")
	assert.EqualValues(t, 100, perStream.Watermark("unseen"))
}

func TestAFutureEventDoesNotMoveTheClock(t *testing.T) {
	for _, scope := range []watermark.Scope{watermark.PerKey, watermark.PerStream} {
		clocks := watermark.Clocks[int]{Scope: scope}
		assert.Equal(t, watermark.Future, clocks.Observe(1, 1e12, 0))
		assert.Equal(t, watermark.Clock{}, clocks.Clock(1))
	}
}
