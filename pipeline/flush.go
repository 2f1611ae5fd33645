package pipeline

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sawtile/sawtile"
	"github.com/sawtile/sawtile/codec/message"
	"github.com/sawtile/sawtile/kvstore"
)

// Offsets has the offsets that are safe to commit, as Kafka wants them: that of the next message.
type Offsets map[Partition]int64

// Flush writes the dead letters, and then all that has been added, and returns the offsets to
// commit. It waits and fails as [Pipeline.Add] does. The offsets are good even with an error.
//
// Call it when no messages come too, since it is what emits the windows of a rollup's idle keys.
func (p *Pipeline) Flush(ctx context.Context) (Offsets, error) {
	ctx, done := p.takeTurn(ctx)
	defer done()
	err := p.flush(ctx)
	return p.offsets(), err
}

// Release is [Pipeline.Flush], and then frees the partitions, which are listed by topic, even if
// that has failed. Call it for partitions that are revoked or lost.
func (p *Pipeline) Release(ctx context.Context, partitions map[string][]int32) (Offsets, error) {
	ctx, done := p.takeTurn(ctx)
	defer done()
	err := p.flush(ctx)
	offsets := p.offsets()
	for topic, numbers := range partitions {
		for _, number := range numbers {
			if part := p.partitions[place{topic, number}]; part != nil {
				p.drop(ctx, part)
			}
		}
	}
	return offsets, err
}

func (p *Pipeline) offsets() Offsets {
	offsets := make(Offsets, len(p.partitions))
	for _, part := range p.partitions {
		if part.safe != none {
			offsets[part.Partition] = part.safe + 1
		}
	}
	return offsets
}

func (p *Pipeline) drop(ctx context.Context, part *partition) {
	for _, l := range part.lanes {
		if l.open != nil {
			_, _ = l.open.Close(ctx) // what it fails to write is past the safe offset, and comes again
		}
		if l.plan.Rollup != nil {
			// If the topic has been deleted, its successor may have ended this lane before its last write.
			p.config.Store.Apply(ctx, []kvstore.Mutation{listLane(l.target, part)})
		}
	}
	delete(p.partitions, part.place())
	p.meter.forget(part)
	p.log.InfoContext(ctx, "released a partition", "topic", part.Topic, "partition", part.Number)
}

func (p *Pipeline) flush(ctx context.Context) error {
	if p.closed {
		return sawtile.ErrClosed
	}
	start := time.Now()
	err := p.retry(ctx, func() error { return p.tryFlush(ctx) })
	if err == nil {
		p.heldBytes = 0
		p.meter.noteFlush(time.Since(start))
	}
	return err
}

func (p *Pipeline) tryFlush(ctx context.Context) (failure error) {
	for _, part := range p.partitions {
		if err := p.advance(ctx, part); err != nil {
			return err
		}
	}
	if err := p.outbox.drain(ctx); err != nil {
		return err
	}
	for _, t := range p.targets {
		err := t.engine.Flush(ctx)
		if isFatal(err) || err != nil && !errors.Is(err, sawtile.ErrRewind) {
			return err
		}
	}
	for _, part := range p.partitions {
		err := part.settle(ctx)
		if isFatal(err) || err != nil && !errors.Is(err, sawtile.ErrRewind) {
			return err
		}
		failure = cmp.Or(failure, err)
	}
	return failure
}

// settle follows a flush of the engines. It finds the lanes that must rewind, or else moves the
// safe offset and lets go of the messages up to it.
func (part *partition) settle(ctx context.Context) (failure error) {
	safe := part.last
	for _, l := range part.lanes {
		position := l.open.Position()
		if offsetOf(position) < part.last {
			var err error
			position, err = l.open.Flush(ctx)
			failure = errors.Join(failure, l.check(err))
		}
		safe = min(safe, offsetOf(position))
	}
	part.safe = max(part.safe, safe)
	part.held = slices.DeleteFunc(part.held, func(chunk []message.Message) bool { return lastOffset(chunk) <= part.safe })
	if len(part.held) == 0 {
		for _, l := range part.lanes {
			clear(l.refused)
		}
	}
	return failure
}
