package pipeline

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/sawtile/sawtile"
	"github.com/sawtile/sawtile/codec"
)

const (
	firstWait, longestWait = 20 * time.Millisecond, 5 * time.Second
	// patience is how long an attempt can take before it counts as waiting.
	patience = 10 * time.Second
)

var errNoAnswer = fmt.Errorf("a store, registry or sink has kept the pipeline waiting for over %s", patience)

// isFatal reports whether an error needs a person: no wait will mend it.
func isFatal(err error) bool {
	for _, fatal := range [...]error{sawtile.ErrSuperseded, sawtile.ErrTooManyLanes, sawtile.ErrIncompatible, sawtile.ErrClosed, codec.ErrDamaged, codec.ErrNewer} {
		if errors.Is(err, fatal) {
			return true
		}
	}
	return false
}

// retry calls attempt until it succeeds, its error is fatal or the context ends.
func (p *Pipeline) retry(ctx context.Context, attempt func() error) error {
	defer p.meter.noteWaiting(nil)
	err := p.watch(ctx, attempt)
	for wait := firstWait; err != nil && !isFatal(err); wait = min(2*wait, longestWait) {
		if ctx.Err() == nil {
			p.meter.noteWaiting(err)
			p.log.WarnContext(ctx, "waiting to try again", "error", err)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w, after: %w", context.Cause(ctx), err)
		case <-time.After(wait/2 + rand.N(wait/2)): // two writers of one lane must fall out of step
		}
		err = p.watch(ctx, attempt)
	}
	return err
}

// watch reports an attempt that hangs. Some clients, Kafka's among them, wait out an outage
// themselves and return no error.
func (p *Pipeline) watch(ctx context.Context, attempt func() error) error {
	reported := make(chan struct{})
	timer := time.AfterFunc(patience, func() {
		defer close(reported)
		p.meter.noteWaiting(errNoAnswer)
		p.log.WarnContext(ctx, "still waiting", "error", errNoAnswer)
	})
	defer func() {
		if !timer.Stop() {
			<-reported
		}
	}()
	return attempt()
}
