package watermark

import (
	"cmp"
	"time"
)

// Policy says what happens to events that are out of order. In the zero Policy any event behind
// the clock is late but taken, and an event more than an hour ahead of the wall clock is refused.
type Policy struct {
	// Lag is how far an event may be behind the clock and still be on time.
	Lag time.Duration
	// DropLate refuses events behind the watermark instead of merging them.
	DropLate bool
	// MaxFuture is how far an event may be ahead of the wall clock. Zero means an hour, and a
	// negative value allows no lead.
	MaxFuture time.Duration
}

// Verdict is how an event's time stands to the watermark.
type Verdict uint8

const (
	// OnTime is at or after the watermark.
	OnTime Verdict = iota
	// Late is before the watermark, and to be taken all the same.
	Late
	// TooLate is before the watermark of a policy that drops such events.
	TooLate
	// Future is too far ahead of the wall clock. One such time would make all others late.
	Future
)

// Taken reports whether the event is to be aggregated, and so to advance its clock.
func (v Verdict) Taken() bool { return v <= Late }

func (v Verdict) String() string {
	switch v {
	case OnTime:
		return "on time"
	case Late:
		return "late"
	case TooLate:
		return "too late"
	default:
		return "future"
	}
}

// Watermark returns the clock less the lag, or [Never].
func (p Policy) Watermark(c Clock) int64 {
	lag := max(p.Lag.Milliseconds(), 0)
	return max(c.Time(), Never+lag) - lag
}

// Judge returns the verdict on an event of time t, when the wall clock shows now. It changes nothing.
func (p Policy) Judge(c Clock, t, now int64) Verdict {
	switch {
	case t > now && uint64(t-now) > uint64(max(cmp.Or(p.MaxFuture, time.Hour).Milliseconds(), 0)): // now + MaxFuture could wrap
		return Future
	case t >= p.Watermark(c):
		return OnTime
	case p.DropLate:
		return TooLate
	default:
		return Late
	}
}
