package watermark

import "math"

// Never is the time of a clock that has seen no event, and its watermark.
const Never int64 = math.MinInt64

// Clock is the greatest event time seen. The zero Clock has seen none.
type Clock struct {
	// sinceNever wraps around, which lets zero stand for Never.
	sinceNever int64
}

// Time returns the clock's time, or [Never]. To restore a clock, advance a new one to that time.
func (c Clock) Time() int64 { return c.sinceNever + Never }

// Advance moves the clock forward to t. It never moves back.
func (c *Clock) Advance(t int64) { c.sinceNever = max(c.Time(), t) - Never }
