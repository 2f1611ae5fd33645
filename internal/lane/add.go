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
	sh, hash := t.shardOf(e.Key)
	sh.mu.Lock()
	defer sh.mu.Unlock() // a user's own operation may panic
	if !t.queues || t.plan.Policy.Judge(t.clockOf(sh.clock), e.Time, now) != watermark.OnTime {
		t.drain(sh)
		return t.add(sh, hash, e, now)
	}
	if sh.queue.push(hash, e, now); len(sh.queue.events) == queueLength {
		t.drain(sh)
	}
	t.advance(sh, e.Time)
	sh.counts[event.Accepted]++
	return event.Accepted, nil
}

// ReadThenAdd is Add, but first reads all that the key has taken, under the same lock.
func (t *Table) ReadThenAdd(e *plan.Event, now int64, into *plan.Answer) (outcome event.Outcome, readErr, err error) {
	sh, hash := t.shardOf(e.Key)
	sh.mu.Lock()
	defer sh.mu.Unlock()
	t.drain(sh)
	readErr = t.read(sh.keys.find(hash, e.Key).live(now), e.Time, true, into)
	outcome, err = t.add(sh, hash, e, now)
	return outcome, readErr, err
}

// Read answers the layout's features for a key. With ahead it takes events at or after at too.
func (t *Table) Read(key []byte, at, now int64, ahead bool, into *plan.Answer) error {
	sh, hash := t.shardOf(key)
	sh.mu.Lock()
	defer sh.mu.Unlock()
	t.drain(sh)
	return t.read(sh.keys.find(hash, key).live(now), at, ahead, into)
}

func (t *Table) read(s *entry, at int64, ahead bool, into *plan.Answer) error {
	switch {
	case s == nil:
		return t.plan.Layout.Read(&into.Reading, at)
	case ahead:
		return t.plan.Layout.ReadAhead(&into.Reading, at, &s.series)
	default:
		return t.plan.Layout.Read(&into.Reading, at, &s.series)
	}
}

func (t *Table) add(sh *shard, hash uint32, e *plan.Event, now int64) (outcome event.Outcome, err error) {
	found := sh.keys.find(hash, e.Key)
	if outcome = t.judge(found.live(now), e.Time, now); outcome.Taken() {
		if err = t.take(sh, found, &queued{hash, e.Key, e.Row, e.Time, now}); err != nil {
			outcome = event.Invalid
		} else {
			t.advance(sh, e.Time)
		}
	}
	sh.counts[outcome]++
	return outcome, err
}

// take aggregates an event that has been judged into its entry, which may be nil or expired.
func (t *Table) take(sh *shard, s *entry, e *queued) error {
	if s.live(e.now) == nil {
		if s == nil {
			s = sh.keys.insert(e.hash, e.key)
			sh.sweepAt = min(sh.sweepAt, e.now+min(int64(t.life), event.MaxTime))
		}
		s.series, s.clock, s.expires = t.plan.Layout.NewSeries(), watermark.Clock{}, math.MinInt64
	}
	clock := t.clockOf(s.clock)
	clock.Advance(e.time)
	if err := s.series.Add(e.time, e.row, min(t.plan.Policy.Watermark(clock), e.now)); err != nil {
		return err
	}
	s.clock.Advance(e.time)
	s.expires = math.MaxInt64
	if t.life != window.Lifetime {
		s.expires = max(e.now, s.clock.Time()) + int64(t.life)
	}
	return nil
}

// clockOf returns the clock that judges a key whose own is given.
func (t *Table) clockOf(own watermark.Clock) (clock watermark.Clock) {
	if t.plan.Scope == watermark.PerKey {
		return own
	}
	clock.Advance(t.stream.Load())
	return clock
}

// advance moves the clocks that keys share.
func (t *Table) advance(sh *shard, time int64) {
	sh.clock.Advance(time)
	if t.plan.Scope == watermark.PerKey {
		return
	}
	for current := t.stream.Load(); current < time && !t.stream.CompareAndSwap(current, time); {
		current = t.stream.Load()
	}
}

func (t *Table) judge(s *entry, time, now int64) event.Outcome {
	var clock watermark.Clock
	if s != nil {
		clock = s.clock
	}
	clock = t.clockOf(clock)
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
