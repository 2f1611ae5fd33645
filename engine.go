package sawtile

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sawtile/sawtile/event"
	"github.com/sawtile/sawtile/internal/lane"
	"github.com/sawtile/sawtile/internal/plan"
)

// ErrClosed is returned by an engine after [Engine.Close].
var ErrClosed = errors.New("the engine is closed")

// Options configures an engine. The zero value works.
type Options struct {
	// Clock is the wall clock, which judges future events, expires keys and is the default time
	// of a read. It is called from many goroutines. Nil means the system's.
	Clock func() time.Time
	// OnReject, if set, is called for every event that is not taken, on the goroutine that
	// added it and with no lock held.
	OnReject func(Rejection)
}

// Rejection is an event that was not taken.
type Rejection struct {
	// Event is the value that was given to the [Writer].
	Event   any
	Outcome event.Outcome
	// Reason says why, and names the field where there is one.
	Reason error
}

// Engine holds the live features of one group. It is safe for concurrent use.
type Engine struct {
	plan    *plan.Plan
	options Options
	table   *lane.Table
	system  systemClock

	closed     atomic.Bool
	stop       context.CancelFunc
	background sync.WaitGroup
}

// Open starts an engine. The context covers only the opening; call [Engine.Close] to stop it.
func Open(ctx context.Context, group *Group, options Options) (*Engine, error) {
	p := group.compiled()
	if p == nil {
		return nil, errNoGroup
	}
	e := &Engine{plan: p, options: options, table: lane.NewTable(p)}
	e.system.set()
	ctx, e.stop = context.WithCancel(context.WithoutCancel(ctx))
	e.every(ctx, time.Second, func() {
		e.system.set()
		e.table.Sweep(e.now())
	})
	return e, nil
}

func (e *Engine) every(ctx context.Context, interval time.Duration, work func()) {
	e.background.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
				work()
			}
		}
	})
}

func (e *Engine) now() int64 {
	if e.options.Clock == nil {
		return e.system.millis()
	}
	return e.options.Clock().UnixMilli()
}

// Close stops the engine. Later adds and reads return [ErrClosed].
func (e *Engine) Close(context.Context) error {
	e.closed.Store(true)
	e.stop()
	e.background.Wait()
	return nil
}

// Stats is what an engine has done and what it holds.
type Stats struct {
	// Outcomes counts the events since the engine was opened.
	Outcomes event.Counts
	// Keys is the number of keys in memory.
	Keys int
}

// Stats returns the engine's counters.
func (e *Engine) Stats() (stats Stats) {
	stats.Outcomes, stats.Keys = e.table.Stats()
	return stats
}

// Get reads a key's features. An unknown key gets the answers over no values.
//
// If one feature fails, as a sum does past 64 bits, it is null and the error names it. The
// other features are still good.
func (e *Engine) Get(ctx context.Context, query Query) (*Features, error) {
	features := new(Features)
	return features, e.GetInto(ctx, query, features)
}

// GetInto is [Engine.Get] into a result that is reused. It then allocates only for features that
// are lists or maps.
func (e *Engine) GetInto(_ context.Context, query Query, into *Features) error {
	return e.get(&query, e.now(), into)
}

// GetBatch answers each query into the result at the same position, all at one reading of the
// clock. It reuses into, grown as needed, and returns it. A query that fails does not stop the
// others: see [Features.Err] for each, and the returned error for the first.
func (e *Engine) GetBatch(_ context.Context, queries []Query, into []Features) ([]Features, error) {
	into, now := resize(into, len(queries)), e.now()
	for i := range queries {
		_ = e.get(&queries[i], now, &into[i])
	}
	return into, firstFailure(into)
}

func (e *Engine) get(query *Query, now int64, into *Features) error {
	hasKey, err := into.ask(e.plan, query, now)
	switch {
	case err != nil:
		return into.fail(err)
	case e.closed.Load():
		return into.fail(ErrClosed)
	case hasKey:
		return into.finish(e.table.Read(into.key, into.at, now, false, &into.answer))
	default:
		return into.finish(e.plan.Layout.Read(&into.answer.Reading, into.at))
	}
}
