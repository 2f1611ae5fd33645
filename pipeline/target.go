package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sawtile/sawtile"
	"github.com/sawtile/sawtile/codec"
	"github.com/sawtile/sawtile/event"
	"github.com/sawtile/sawtile/internal/plan"
)

// target is the engine of one group or rollup.
type target struct {
	plan   *plan.Plan
	engine sawtile.Target
	writer *sawtile.Writer[event.Row]
	// finisher is a rollup's second engine, which ends the lanes of deleted topics and no others. It
	// is opened with the first: later, that could store a superseded definition as the newest.
	finisher *sawtile.RollupEngine
	// counts and latest belong to the pipeline's meter.
	counts event.Counts
	latest event.Value

	// The rest are buffers for one call of add.
	positions []sawtile.Position
	rows      []event.Row
	outcomes  []event.Outcome
	reasons   []error
	event     plan.Event
}

// isRefusal reports whether an outcome makes a dead letter.
func isRefusal(o event.Outcome) bool {
	return o == event.Invalid || o == event.NoKey || o == event.Future || o == event.TooLate
}

// rowKey names a row of the pipeline's own among the target's.
func (t *target) rowKey(name string) string {
	return strings.TrimSuffix(codec.Key(t.plan.Name), "key/") + name
}

// targetFor returns the target of a definition, and opens it if it is the first of its name.
func (p *Pipeline) targetFor(definition *plan.Handle, open func(sawtile.Options) (sawtile.Target, error)) (_ *target, err error) {
	t := &target{plan: definition.Plan()}
	if t.plan == nil {
		return nil, errors.New("a group or rollup is missing")
	}
	if i := slices.IndexFunc(p.targets, func(other *target) bool { return other.plan.Name == t.plan.Name }); i >= 0 {
		if p.targets[i].plan != t.plan {
			return nil, fmt.Errorf("two definitions are named %q; to feed one from several topics, compile it once", t.plan.Name)
		}
		return p.targets[i], nil
	}
	t.event = t.plan.NewEvent()
	options := sawtile.Options{Store: p.outbox.guard(p.config.Store), FlushInterval: -1,
		MaxKeys: p.config.MaxKeys, Clock: p.config.Clock, OnReject: t.noteReason}
	if t.engine, err = open(options); err != nil {
		return nil, err
	}
	p.targets = append(p.targets, t)
	if t.plan.Rollup != nil {
		second, err := open(options)
		if err != nil {
			return nil, err
		}
		t.finisher = second.(*sawtile.RollupEngine)
	}
	t.writer, err = sawtile.Bind[event.Row](t.engine)
	return t, err
}

func (t *target) noteReason(r sawtile.Rejection) {
	if isRefusal(r.Outcome) {
		t.reasons = append(t.reasons, r.Reason)
	}
}

func (t *target) begin() { t.positions, t.rows = t.positions[:0], t.rows[:0] }

func (t *target) push(position int64, row event.Row) {
	t.positions, t.rows = append(t.positions, sawtile.Offset(position)), append(t.rows, row)
}

// add offers the rows pushed since begin, and moves the lane to through. Unless it fails, it calls
// judged for each row in order, with a reason if that was refused.
func (t *target) add(ctx context.Context, lane *sawtile.Lane, through int64, judged func(i int, outcome event.Outcome, reason error)) (err error) {
	t.reasons = t.reasons[:0]
	t.outcomes, err = t.writer.AddBatchAt(ctx, lane, append(t.positions, sawtile.Offset(through)), t.rows, t.outcomes)
	if err != nil && (len(t.rows) == 0 || t.outcomes[0] == 0) {
		return err
	}
	reasons := t.reasons
	for i, outcome := range t.outcomes {
		var reason error
		if isRefusal(outcome) {
			reason, reasons = reasons[0], reasons[1:]
		}
		judged(i, outcome, reason)
	}
	return nil
}

// lastTime returns the time of the last event that add took, or null.
func (t *target) lastTime() event.Value {
	for i, outcome := range slices.Backward(t.outcomes) {
		if outcome.Taken() {
			copy(t.event.Row, t.rows[i])
			_, _ = t.plan.Prepare(&t.event) // it has just succeeded on this row
			return event.MillisValue(t.event.Time)
		}
	}
	return event.Value{}
}
