package watermark

// Scope says which events share a clock.
type Scope uint8

const (
	// PerKey gives each key its own clock, so a slow key is not made late by a fast one.
	PerKey Scope = iota
	// PerStream gives all keys one clock.
	PerStream
)

// Clocks keeps the clocks of one stream. The zero value has a clock per key and the zero
// [Policy]. It is not safe for concurrent use.
type Clocks[K comparable] struct {
	Policy Policy
	Scope  Scope

	stream Clock
	keys   map[K]Clock
}

// Clock returns the clock by which the key's events are judged.
func (c *Clocks[K]) Clock(key K) Clock {
	if c.Scope == PerStream {
		return c.stream
	}
	return c.keys[key]
}

// Watermark returns the key's watermark, or [Never].
func (c *Clocks[K]) Watermark(key K) int64 { return c.Policy.Watermark(c.Clock(key)) }

// Observe judges an event of time t when the wall clock shows now, and advances its clock if
// the event is taken.
func (c *Clocks[K]) Observe(key K, t, now int64) Verdict {
	clock := c.Clock(key)
	verdict := c.Policy.Judge(clock, t, now)
	if !verdict.Taken() {
		return verdict
	}
	clock.Advance(t)
	if c.Scope == PerStream {
		c.stream = clock
		return verdict
	}
	if c.keys == nil {
		c.keys = map[K]Clock{}
	}
	c.keys[key] = clock
	return verdict
}

// Forget drops the key's own clock, if it has one.
func (c *Clocks[K]) Forget(key K) { delete(c.keys, key) }
