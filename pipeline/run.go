package pipeline

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"time"
)

// commitTimeout bounds the wait for a commit, which a rebalance can hold up. The next one makes up for it.
const commitTimeout = 5 * time.Second

// Source is a consumer, for [Pipeline.Run], which calls it from one goroutine.
type Source interface {
	// Poll waits for news, and returns none and no error if the context ends first. It waits out
	// the failures that pass: an error stops Run.
	Poll(ctx context.Context) (Polled, error)
	// Commit records where the partitions' next consumer is to start.
	Commit(ctx context.Context, offsets Offsets) error
}

// Polled is the news from a [Source]. It is valid until the next poll.
type Polled struct {
	Batches []Batch
	// Revoked lists, by topic, the partitions to give up after the batches. They have been flushed
	// and committed by the next poll, and should go to no other consumer before that.
	Revoked map[string][]int32
}

// Run polls, adds, flushes and commits until the context ends. Then it flushes and commits once
// more, and returns nil unless it cannot flush within [Config.StopTimeout]. Any other error is the
// source's or one of those of [Pipeline.Add]. A commit that fails is only logged, since it costs no
// more than a longer replay. Run closes neither the source nor the pipeline.
func (p *Pipeline) Run(ctx context.Context, source Source) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	work, cancel := outlast(ctx, cmp.Or(p.config.StopTimeout, 20*time.Second))
	defer cancel()
	r := runner{Pipeline: p, source: source}
	err := r.loop(ctx, work)
	stop()
	// After a fatal error this flush fails at once, and what is safe is committed all the same.
	offsets, failure := p.Flush(work)
	r.commit(work, offsets)
	return cmp.Or(err, failure)
}

var errStopTimeout = errors.New("the time to stop in has run out")

// outlast returns a context that ends some time after ctx does.
func outlast(ctx context.Context, by time.Duration) (context.Context, func()) {
	longer, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() {
		select {
		case <-time.After(by):
			cancel(errStopTimeout)
		case <-longer.Done():
		}
	})
	return longer, func() { cancel(nil) }
}

type runner struct {
	*Pipeline
	source    Source
	committed Offsets
}

// loop polls until ctx ends, and does all else under work.
func (r *runner) loop(ctx, work context.Context) error {
	for ctx.Err() == nil {
		until, cancel := context.WithTimeout(ctx, cmp.Or(r.config.FlushInterval, time.Second))
		err := r.consume(until, work)
		if cancel(); err != nil || ctx.Err() != nil {
			return err
		}
		offsets, err := r.Flush(work)
		if err != nil {
			return err
		}
		r.commit(work, offsets)
	}
	return nil
}

func (r *runner) consume(until, work context.Context) error {
	for until.Err() == nil {
		polled, failure := r.source.Poll(until)
		for _, batch := range polled.Batches {
			if err := r.Add(work, batch); err != nil {
				return err
			}
		}
		if len(polled.Revoked) > 0 {
			offsets, err := r.Release(work, polled.Revoked)
			if r.commit(work, offsets); err != nil {
				return err
			}
		}
		if failure != nil {
			return failure
		}
	}
	return nil
}

func (r *runner) commit(ctx context.Context, offsets Offsets) {
	if len(offsets) == 0 || maps.Equal(offsets, r.committed) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	if err := r.source.Commit(ctx, offsets); err != nil {
		r.log.WarnContext(ctx, "a commit failed; the store has the messages, and a replay skips them", "error", err)
		return
	}
	r.committed = offsets
}
