package sawtile

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/sawtile/sawtile/event"
	"github.com/sawtile/sawtile/internal/plan"
)

// Writer adds events of one Go type to an engine. It is safe for concurrent use.
type Writer[T any] struct {
	engine  *Engine
	binding *event.Binding[T]
	scratch sync.Pool
}

// scratch holds one call's buffers. The event is copied in so that the caller's does not escape.
type scratch[T any] struct {
	value T
	event plan.Event
}

// Bind matches T to the group's fields, once. T is a struct or a pointer to one, a
// map[string]any, an [event.Row], or anything that has accessors: see [event.Bind].
func Bind[T any](engine *Engine, accessors ...event.Accessor[T]) (*Writer[T], error) {
	if engine == nil {
		return nil, errors.New("the engine is missing: make one with Open")
	}
	binding, err := event.Bind(engine.plan.Fields, accessors...)
	if err != nil {
		return nil, err
	}
	w := &Writer[T]{engine: engine, binding: binding}
	w.scratch.New = func() any { return &scratch[T]{event: engine.plan.NewEvent()} }
	return w, nil
}

// Add offers one event and returns what became of it. An [event.Invalid] event comes with an
// error that names the field, and changes nothing. The other outcomes are no errors.
func (w *Writer[T]) Add(_ context.Context, value T) (event.Outcome, error) {
	if w.engine.closed.Load() {
		return 0, ErrClosed
	}
	s := w.scratch.Get().(*scratch[T])
	s.value = value
	outcome, err := w.add(&s.value, &s.event, w.engine.now())
	w.scratch.Put(s)
	return outcome, err
}

// AddBatch is [Writer.Add] for each event in order, at one reading of the clock. It reuses
// outcomes, grown as needed, and returns it. An invalid event does not stop the others; the
// error is that of the first.
func (w *Writer[T]) AddBatch(_ context.Context, values []T, outcomes []event.Outcome) (_ []event.Outcome, failure error) {
	outcomes = resize(outcomes, len(values))
	if w.engine.closed.Load() {
		clear(outcomes)
		return outcomes, ErrClosed
	}
	s, now := w.scratch.Get().(*scratch[T]), w.engine.now()
	for i := range values {
		var err error
		if outcomes[i], err = w.add(&values[i], &s.event, now); err != nil && failure == nil {
			failure = fmt.Errorf("event %d: %w", i, err)
		}
	}
	w.scratch.Put(s)
	return outcomes, failure
}

// GetThenAdd reads the features of the event's key at the event's time, and then adds the
// event, in one atomic step: of two simultaneous calls for a key, the second sees the first.
//
// The read counts every event that the key has taken, even one stamped at or after this one,
// and is then not exact. The request comes from the event. Any event but an invalid one gets
// its features. The error is the add's or else the read's, so check the outcome before a retry.
func (w *Writer[T]) GetThenAdd(_ context.Context, value T, into *Features) (event.Outcome, error) {
	p, table := w.engine.plan, w.engine.table
	into.plan = p
	if w.engine.closed.Load() {
		return 0, into.fail(ErrClosed)
	}
	s, now := w.scratch.Get().(*scratch[T]), w.engine.now()
	defer w.scratch.Put(s)
	s.value = value
	e := &s.event
	outcome, err := w.prepare(&s.value, e)
	if outcome == event.Filtered {
		p.PrepareQuery(e)
	}
	var readErr error
	switch {
	case outcome == event.Accepted:
		outcome, readErr, err = table.ReadThenAdd(e, now, &into.answer)
	case e.HasKey && e.HasTime:
		readErr = table.Read(e.Key, e.Time, now, true, &into.answer)
	default:
		readErr = p.Layout.Read(&into.answer.Reading, e.Time)
	}
	if w.report(&s.value, e, outcome, err); err != nil {
		return outcome, into.fail(err)
	}
	into.at = e.Time
	p.TakeRequest(&into.answer, e.Row)
	return outcome, into.finish(readErr)
}

func (w *Writer[T]) add(value *T, e *plan.Event, now int64) (event.Outcome, error) {
	outcome, err := w.prepare(value, e)
	if outcome == event.Accepted {
		outcome, err = w.engine.table.Add(e, now)
	}
	w.report(value, e, outcome, err)
	return outcome, err
}

// prepare returns Accepted for an event that is to be offered to the table, and counts any other.
func (w *Writer[T]) prepare(value *T, e *plan.Event) (outcome event.Outcome, err error) {
	p := w.engine.plan
	if err = w.binding.Fill(e.Row[:len(p.Fields)], value); err != nil {
		outcome, e.HasKey = event.Invalid, false
	} else {
		outcome, err = p.Prepare(e)
	}
	if outcome != event.Accepted {
		w.engine.table.Refuse(outcome)
	}
	return outcome, err
}

func (w *Writer[T]) report(value *T, e *plan.Event, outcome event.Outcome, reason error) {
	if outcome.Taken() || w.engine.options.OnReject == nil {
		return
	}
	if reason == nil {
		reason = w.engine.plan.Explain(e, outcome)
	}
	w.engine.options.OnReject(Rejection{Event: *value, Outcome: outcome, Reason: reason})
}
