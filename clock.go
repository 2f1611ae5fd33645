package sawtile

import (
	"sync/atomic"
	"time"
)

// systemClock tells the time of day from the monotonic clock alone, which halves the cost of
// [time.Now]. It follows steps of the wall clock when it is set again.
type systemClock struct {
	origin atomic.Pointer[time.Time]
}

func (c *systemClock) set() { c.origin.Store(new(time.Now())) }

func (c *systemClock) millis() int64 {
	origin := c.origin.Load()
	return (origin.UnixNano() + int64(time.Since(*origin))) / 1e6
}
