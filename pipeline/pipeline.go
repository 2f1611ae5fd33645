package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/sawtile/sawtile"
)

// Pipeline decodes messages and adds them to its groups and rollups. It is safe for concurrent
// use. Add, Flush, Release and Close take turns; reads and Stats do not wait for them.
type Pipeline struct {
	config  Config
	log     *slog.Logger
	topics  map[string]*topic
	targets []*target
	meter   meter
	// abandoned ends once Close has run out of time.
	abandoned context.Context
	abandon   func()

	// turn covers the rest. Nothing flushes an engine without it.
	turn       sync.Mutex
	partitions map[place]*partition
	outbox     outbox
	// heldBytes is the size of the messages added since the last flush.
	heldBytes int
	closed    bool
}

// Open opens an engine for each group and rollup. It fails if the store is down.
//
// The engines are the pipeline's own, since a flush at the wrong moment would lose a dead letter.
// Read them with [Pipeline.Reader], and for anything else open another on the same store.
func Open(ctx context.Context, config Config) (*Pipeline, error) {
	if config.DeadLetters == nil {
		return nil, errors.New("a pipeline needs a sink for its DeadLetters")
	}
	return open(ctx, config)
}

func open(ctx context.Context, config Config) (*Pipeline, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	p := &Pipeline{config: config, log: cmp.Or(config.Logger, slog.New(slog.DiscardHandler)),
		topics: map[string]*topic{}, partitions: map[place]*partition{}, outbox: outbox{sink: config.DeadLetters}}
	p.abandoned, p.abandon = context.WithCancel(context.Background())
	p.meter.lags = map[place]PartitionStats{}
	for _, t := range config.Topics {
		if err := p.addTopic(ctx, t); err != nil {
			_ = p.closeEngines(ctx) // they hold nothing
			return nil, fmt.Errorf("topic %q: %w", t.Name, err)
		}
	}
	return p, nil
}

// takeTurn waits for the call in progress, and returns the context for the next.
func (p *Pipeline) takeTurn(ctx context.Context) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(p.abandoned, func() { cancel(sawtile.ErrClosed) })
	p.turn.Lock()
	return ctx, func() {
		p.turn.Unlock()
		stop()
		cancel(nil)
	}
}

// Close flushes, as [Pipeline.Flush] does, and stops the engines even if that fails. What was not
// flushed was never safe to commit, and so comes again. When the context ends, so does any other
// call that is still waiting, with [sawtile.ErrClosed].
func (p *Pipeline) Close(ctx context.Context) error {
	defer context.AfterFunc(ctx, p.abandon)()
	p.turn.Lock()
	defer p.turn.Unlock()
	if p.closed {
		return nil
	}
	err := p.flush(ctx)
	p.closed = true
	return cmp.Or(err, p.closeEngines(ctx))
}

func (p *Pipeline) closeEngines(ctx context.Context) (err error) {
	for _, t := range p.targets {
		err = errors.Join(err, t.engine.Close(ctx))
		if t.finisher != nil {
			err = errors.Join(err, t.finisher.Close(ctx))
		}
	}
	return err
}

// Reader reads a group's features as a [sawtile.Engine] does: fresh to the last message added
// here, and with what other instances have stored up to ten seconds old.
type Reader struct{ engine *sawtile.Engine }

// Reader returns the reader of the named feature group.
func (p *Pipeline) Reader(group string) (*Reader, error) {
	for _, t := range p.targets {
		if engine, ok := t.engine.(*sawtile.Engine); ok && engine.Name() == group {
			return &Reader{engine}, nil
		}
	}
	return nil, fmt.Errorf("the pipeline has no feature group named %q", group)
}

// Get is [sawtile.Engine.Get].
func (r *Reader) Get(ctx context.Context, query sawtile.Query) (*sawtile.Features, error) {
	return r.engine.Get(ctx, query)
}

// GetBatch is [sawtile.Engine.GetBatch].
func (r *Reader) GetBatch(ctx context.Context, queries []sawtile.Query, into []sawtile.Features) ([]sawtile.Features, error) {
	return r.engine.GetBatch(ctx, queries, into)
}
