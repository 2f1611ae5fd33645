package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sawtile/sawtile/kvstore"
)

// outbox holds the dead letters that the sink has yet to take.
//
// Once a write to the store has passed a message, a replay takes it for a duplicate, and it would
// never be a dead letter again. An engine can write at any add, to make room. So the engines reach
// the store only through guard, which empties the outbox first.
type outbox struct {
	sink    DeadLetterSink
	pending []DeadLetter
	// sealed stops every further write.
	sealed bool
}

var errSealed = errors.New("the work has been abandoned")

func (o *outbox) drain(ctx context.Context) error {
	if o.sealed {
		return errSealed
	}
	for len(o.pending) > 0 {
		n := min(len(o.pending), chunkSize)
		if err := o.sink.WriteDeadLetters(ctx, o.pending[:n:n]); err != nil {
			return fmt.Errorf("the dead-letter sink: %w", err)
		}
		o.pending = o.pending[n:]
	}
	o.pending = nil
	return nil
}

func (o *outbox) guard(store kvstore.Store) kvstore.Store {
	guarded := guardedStore{store, o}
	if lister, ok := store.(kvstore.Lister); ok {
		return struct {
			guardedStore
			kvstore.Lister
		}{guarded, lister}
	}
	return guarded
}

type guardedStore struct {
	kvstore.Store
	outbox *outbox
}

func (s guardedStore) Apply(ctx context.Context, mutations []kvstore.Mutation) []error {
	if err := s.outbox.drain(ctx); err != nil {
		return slices.Repeat([]error{err}, len(mutations))
	}
	return s.Store.Apply(ctx, mutations)
}
