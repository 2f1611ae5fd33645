package lane

import (
	"math"

	"github.com/sawtile/sawtile/event"
	"github.com/sawtile/sawtile/internal/plan"
	"github.com/sawtile/sawtile/watermark"
	"github.com/sawtile/sawtile/window"
)

// Add judges a prepared event by its clock and aggregates it. An error comes with Invalid.
func (t *Table) Add(e *plan.Event, now int64) (event.Outcome, error) {
	sh := t.shardOf(e.Key)
	sh.mu.Lock()
	defer sh.mu.Unlock() // a user's own operation may panic
	return t.add(sh, e, now)
}

// ReadThenAdd is Add, but first reads all that the key has taken, under the same lock.
func (t *Table) ReadThenAdd(e *plan.Event, now int64, into *plan.Answer) (outcome event.Outcome, readErr, err error) {
	sh := t.shardOf(e.Key)
	sh.mu.Lock()
	defer sh.mu.Unlock()
	readErr = t.read(sh.live(e.Key, now), e.Time, true, into)
	outcome, err = t.add(sh, e, now)
	return outcome, readErr, err
}

// Read answers the layout's features for a key. With ahead it takes events at or after at too.
func (t *Table) Read(key []byte, at, now int64, ahead bool, into *plan.Answer) error {
	sh := t.shardOf(key)
	sh.mu.Lock()
	defer sh.mu.Unlock()
	return t.read(sh.live(key, now), at, ahead, into)
}

func (t *Table) read(s *state, at int64, ahead bool, into *plan.Answer) error {
	switch {
	case s == nil:
		return t.plan.Layout.Read(&into.Reading, at)
	case ahead:
		return t.plan.Layout.ReadAhead(&into.Reading, at, &s.series)
	default:
		return t.plan.Layout.Read(&into.Reading, at, &s.series)
	}
}

func (t *Table) add(sh *shard, e *plan.Event, now int64) (event.Outcome, error) {
	s := sh.live(e.Key, now)
	clock := t.clockOf(s)
	outcome := t.judge(s, clock, e.Time, now)
	if !outcome.Taken() {
		sh.counts[outcome]++
		return outcome, nil
	}
	known := s != nil
	if !known {
		s = &state{series: t.plan.Layout.NewSeries(), expires: math.MinInt64}
	}
	clock.Advance(e.Time)
	if err := s.series.Add(e.Time, e.Row, min(t.plan.Policy.Watermark(clock), now)); err != nil {
		sh.counts[event.Invalid]++
		return event.Invalid, err
	}
	s.clock.Advance(e.Time)
	if t.plan.Scope == watermark.PerStream {
		t.advanceStream(e.Time)
	}
	s.expires = math.MaxInt64
	if t.life != window.Lifetime {
		s.expires = max(now, s.clock.Time()) + int64(t.life)
	}
	if !known {
		sh.keys[string(e.Key)] = s
		sh.sweepAt = min(sh.sweepAt, s.expires)
	}
	sh.counts[outcome]++
	return outcome, nil
}

func (t *Table) clockOf(s *state) (clock watermark.Clock) {
	if t.plan.Scope == watermark.PerStream {
		clock.Advance(t.stream.Load())
	} else if s != nil {
		clock = s.clock
	}
	return clock
}

func (t *Table) advanceStream(time int64) {
	for current := t.stream.Load(); current < time && !t.stream.CompareAndSwap(current, time); {
		current = t.stream.Load()
	}
}

func (t *Table) judge(s *state, clock watermark.Clock, time, now int64) event.Outcome {
	switch t.plan.Policy.Judge(clock, time, now) {
	case watermark.OnTime:
		return event.Accepted
	case watermark.Future:
		return event.Future
	case watermark.TooLate:
		return event.TooLate
	}
	if t.plan.Layout.Reaches(time, t.plan.Policy.Watermark(clock)) {
		return event.Late
	}
	if s != nil {
		s.series.Miss(time)
	}
	return event.TooLate
}
