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

const firstWait, longestWait = 20 * time.Millisecond, 5 * time.Second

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
	err := attempt()
	if err == nil {
		return nil
	}
	defer p.meter.noteWaiting(nil)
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
		err = attempt()
	}
	return err
}
