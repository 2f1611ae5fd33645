package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sawtile/sawtile"
	"github.com/sawtile/sawtile/codec/message"
	"github.com/sawtile/sawtile/event"
	"github.com/sawtile/sawtile/internal/plan"
)

// topic decodes messages into rows that have the fields of all its targets, side by side.
type topic struct {
	// id is that of the partition taken last.
	id      string
	decoder *message.Decoder
	feeds   []feed
	width   int
	// values and faults hold the messages last decoded.
	values event.Row
	faults []error
}

// feed is a target and the columns that are its own.
type feed struct {
	*target
	from, to int
}

func (p *Pipeline) addTopic(ctx context.Context, config Topic) (err error) {
	switch {
	case config.Name == "" || p.topics[config.Name] != nil:
		return errors.New("the name is empty, or is listed twice")
	case len(config.Groups)+len(config.Rollups) == 0:
		return errors.New("it feeds no group or rollup")
	}
	t := new(topic)
	var schema event.Schema
	include := func(definition *plan.Handle, open func(sawtile.Options) (sawtile.Target, error)) error {
		target, err := p.targetFor(definition, open)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(t.feeds, func(f feed) bool { return f.target == target }) {
			return fmt.Errorf("%s is listed twice", target.plan.Name)
		}
		schema = append(schema, target.engine.Schema()...)
		t.feeds, t.width = append(t.feeds, feed{target, t.width, len(schema)}), len(schema)
		return nil
	}
	for _, g := range config.Groups {
		if err := include((*plan.Handle)(g), func(o sawtile.Options) (sawtile.Target, error) { return sawtile.Open(ctx, g, o) }); err != nil {
			return err
		}
	}
	for _, r := range config.Rollups {
		open := func(o sawtile.Options) (sawtile.Target, error) { return sawtile.OpenRollup(ctx, r.Rollup, r.Sink, o) }
		if err := include((*plan.Handle)(r.Rollup), open); err != nil {
			return err
		}
	}
	p.topics[config.Name] = t
	t.decoder, err = message.NewDecoder(schema, config.Decoding)
	return err
}

// decode decodes all but the tombstones. Its error is no fault of a message.
func (t *topic) decode(ctx context.Context, messages []message.Message) error {
	t.values = slices.Grow(t.values[:0], len(messages)*t.width)[:len(messages)*t.width]
	t.faults = t.faults[:0]
	for i := range messages {
		var fault error
		if messages[i].Value != nil {
			fault = t.decoder.Decode(ctx, &messages[i], t.values[i*t.width:][:t.width])
		}
		if fault != nil && !errors.Is(fault, message.ErrInvalid) {
			return fault
		}
		t.faults = append(t.faults, fault)
	}
	return nil
}

// row returns a feed's part of the i-th message decoded, or the reason why it has none.
func (t *topic) row(i int, f feed) (event.Row, error) {
	if fault := t.faults[i]; fault != nil {
		fields, ok := errors.AsType[message.FieldErrors](fault)
		if !ok {
			return nil, fault
		}
		if own := fields[f.from:f.to]; own.Unwrap() != nil {
			return nil, own
		}
	}
	return t.values[i*t.width:][f.from:f.to:f.to], nil
}

// unreadable reports whether the i-th message decoded is of no use to any feed, whatever its fields.
func (t *topic) unreadable(i int) bool {
	if t.faults[i] == nil {
		return false
	}
	_, partly := errors.AsType[message.FieldErrors](t.faults[i])
	return !partly
}
