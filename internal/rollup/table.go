// Package rollup holds the keys of a live rollup that has no store.
package rollup

import (
	"context"
	"sync"

	"github.com/sawtile/sawtile/event"
	"github.com/sawtile/sawtile/internal/alarm"
	"github.com/sawtile/sawtile/internal/plan"
	"github.com/sawtile/sawtile/tile"
	"github.com/sawtile/sawtile/watermark"
)

// mostRows is the number of rows at which a pass over many keys stops to deliver them.
const mostRows = 4096

// Table holds every key of one rollup. It is safe for concurrent use. Rows are delivered under
// its lock, which keeps them in order and holds adds back while the sink is slow.
type Table struct {
	plan    *plan.Plan
	deliver func(context.Context, []plan.Row) error

	mu     sync.Mutex
	keys   map[string]*entry
	stream watermark.Clock
	counts event.Counts
	closed bool
	// silences goes by the wall clock, and ends by the stream's watermark.
	silences, ends alarm.Queue[*entry]
	outbox         plan.Outbox
	emitter        tile.Emitter
	emitting       *entry
	found          []*entry
	// sink keeps the compiler from dropping loads whose only purpose is to fill the cache.
	sink int64
}

type entry struct {
	plan.RollupState
	key          string
	silence, end alarm.Alarm[*entry]
}

// NewTable returns an empty table. Rows that deliver fails to take are offered again.
func NewTable(p *plan.Plan, deliver func(context.Context, []plan.Row) error) *Table {
	t := &Table{plan: p, deliver: deliver, keys: map[string]*entry{}}
	t.emitter.Emit = func(e tile.Emission) { t.outbox.Put(p, t.emitting.key, &e, nil) }
	return t
}

// Add judges and aggregates events, and delivers the rows that they bring about. While earlier
// rows cannot be delivered it takes none.
func (t *Table) Add(ctx context.Context, offers []plan.Offer, now int64) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	err := plan.ErrClosed
	if !t.closed {
		err = t.send(ctx)
	}
	if err != nil {
		return plan.Refuse(offers, err)
	}
	for len(offers) > 0 {
		n := min(len(offers), lookAhead)
		t.warm(offers[:n])
		for i := range n {
			o := &offers[i]
			if o.Outcome == event.Accepted {
				t.add(t.found[i], o, now)
			}
			t.counts[o.Outcome]++
		}
		offers = offers[n:]
	}
	return t.send(ctx)
}

// lookAhead is the number of events whose cache misses are overlapped.
const lookAhead = 16

func (t *Table) warm(offers []plan.Offer) {
	t.found = t.found[:0]
	for i := range offers {
		t.found = append(t.found, t.keys[string(offers[i].Key)])
	}
	for _, e := range t.found {
		if e != nil {
			t.sink += e.Windows.Prefetch()
		}
	}
}

func (t *Table) add(e *entry, o *plan.Offer, now int64) {
	if e == nil {
		e = t.keys[string(o.Key)]
	}
	isNew := e == nil
	if isNew {
		e = &entry{RollupState: t.plan.NewRollupState(), key: string(o.Key)}
		e.silence.Value, e.end.Value = e, e
	}
	if o.Outcome = t.plan.JudgeRollup(&e.RollupState, t.stream, o.Time, now); !o.Outcome.Taken() {
		return
	}
	if o.Err = t.plan.TakeRollup(&e.RollupState, t.stream, o.Time, o.Row, now); o.Err != nil {
		o.Outcome = event.Invalid
		return
	}
	if isNew {
		t.keys[e.key] = e
	}
	t.stream.Advance(o.Time)
	t.emit(e, now)
	if t.plan.Scope == watermark.PerStream {
		for mark := t.plan.Policy.Watermark(t.stream); t.wakeOne(&t.ends, mark, now); {
		}
	}
}

func (t *Table) emit(e *entry, now int64) {
	t.emitting = e
	t.plan.Emit(&e.RollupState, t.stream, now, &t.emitter)
	t.silences.SetBy(&e.silence, e.WakeAt())
	if t.plan.Scope == watermark.PerStream {
		t.ends.SetBy(&e.end, e.Windows.NextEnd())
	}
}

func (t *Table) wakeOne(queue *alarm.Queue[*entry], by, now int64) bool {
	e, ok := queue.Pop(by)
	if ok {
		t.emit(e, now)
	}
	return ok
}

func (t *Table) send(ctx context.Context) error {
	if len(t.outbox.Rows) == 0 {
		return nil
	}
	err := t.deliver(ctx, t.outbox.Rows)
	if err == nil {
		t.outbox.Reset()
	}
	return err
}

// Flush delivers the rows that are waiting, and those of the keys that have fallen idle. With
// [plan.EndOfInput] for the wall clock it emits every open window.
func (t *Table) Flush(ctx context.Context, now int64) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	err := t.send(ctx)
	var woken []*entry
	for ; err == nil; err = t.send(ctx) {
		for len(t.outbox.Rows) < mostRows {
			e, ok := t.silences.Pop(now)
			if !ok {
				break
			}
			// The alarm is set afterwards, or at the end of the input it would go off for ever.
			t.emitting, woken = e, append(woken, e)
			t.plan.Emit(&e.RollupState, t.stream, now, &t.emitter)
		}
		if len(t.outbox.Rows) == 0 {
			break
		}
	}
	for _, e := range woken {
		t.silences.SetBy(&e.silence, e.WakeAt())
	}
	return err
}

// Close refuses all further events, and emits every open window.
func (t *Table) Close(ctx context.Context) error {
	t.mu.Lock()
	t.closed = true
	t.mu.Unlock()
	return t.Flush(ctx, plan.EndOfInput)
}

// Delete forgets a key, with its open windows.
func (t *Table) Delete(key []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if e := t.keys[string(key)]; e != nil {
		t.silences.Cancel(&e.silence)
		t.ends.Cancel(&e.end)
		delete(t.keys, e.key)
	}
}

// Stats returns the count for each outcome, and the number of keys in memory.
func (t *Table) Stats() (counts event.Counts, keys int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.counts, len(t.keys)
}
