package sawtile

import (
	"errors"
	"time"

	"github.com/sawtile/sawtile/event"
	"github.com/sawtile/sawtile/kvstore"
)

// Options configures an engine. The zero value keeps everything in memory.
type Options struct {
	// Clock is the wall clock, which judges future events, expires keys and is the default time
	// of a read. It is called from many goroutines. Nil means the system's.
	Clock func() time.Time
	// OnReject, if set, is called for every event that is not taken, on the goroutine that
	// added it and with no lock held.
	OnReject func(Rejection)
	// OnError, if set, is called when a flush in the background fails. Nothing is lost by that:
	// the next flush tries again.
	OnError func(error)
	// FlushInterval is the time between flushes in the background. Zero means a second, and a
	// negative value means none: flush yourself.
	FlushInterval time.Duration

	// Store, if set, holds the state, and memory is a cache of it. The engine does not close it.
	// The options below need one.
	Store kvstore.Store
	// Lane names the lane of the events that have no positions. Give each replica of a service a
	// name of its own that survives a restart. Replicas that share one, such as the default,
	// "default", also count each event once, but have to redo writes to the same key.
	Lane string
	// WriteThrough makes every add flush before it returns.
	WriteThrough bool
	// MaxKeys bounds the keys in memory, give or take a batch. Keys that are in the store are
	// evicted, and adds wait for a flush if there are too few of those. Zero means 250,000.
	MaxKeys int
	// Cutover divides a feature group's events between a load of its history and its stream:
	// see [Engine.OpenHistory]. It is stored when the group is first opened, and never changes.
	// Later engines may leave it out.
	Cutover time.Time
}

const defaultMaxKeys = 250_000

func (o *Options) check() error {
	switch {
	case o.Store == nil && (o.Lane != "" || o.WriteThrough || o.MaxKeys != 0 || !o.Cutover.IsZero()):
		return errors.New("the options Lane, WriteThrough, MaxKeys and Cutover need a Store")
	case o.MaxKeys < 0:
		return errors.New("the option MaxKeys is negative")
	}
	return event.Timestamp.Check(event.TimeValue(o.Cutover))
}

// Rejection is an event that was not taken.
type Rejection struct {
	// Event is the value that was given to the [Writer].
	Event   any
	Outcome event.Outcome
	// Reason says why, and names the field where there is one.
	Reason error
}
