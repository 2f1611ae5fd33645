package lane

import (
	"github.com/sawtile/sawtile/event"
	"github.com/sawtile/sawtile/internal/plan"
)

// An add to a cold key waits for three cache misses in a row: the slot, the entry and the tile.
// But an event that is on time by the shard's clock is on time by its key's, so its outcome is
// known without them. Such events wait in a short queue, and then have their misses together.
// Whatever looks at a shard's entries drains the queue first.

const queueLength = 16

type queue struct {
	events []queued
	keys   []byte
	rows   event.Row
	// sink keeps the compiler from dropping loads whose only purpose is to fill the cache.
	sink int64
}

type queued struct {
	hash      uint32
	key       []byte
	row       event.Row
	time, now int64
}

func (q *queue) push(hash uint32, e *plan.Event, now int64) {
	keys, rows := len(q.keys), len(q.rows)
	q.keys, q.rows = append(q.keys, e.Key...), append(q.rows, e.Row...)
	q.events = append(q.events, queued{hash, q.keys[keys:], q.rows[rows:], e.Time, now})
}

func (t *Table) drain(sh *shard) {
	q := &sh.queue
	if len(q.events) == 0 {
		return
	}
	var likely [queueLength]*entry
	sink := q.sink
	for i := range q.events {
		likely[i] = sh.keys.guess(q.events[i].hash)
	}
	for _, e := range likely[:len(q.events)] {
		if e != nil {
			sink += int64(e.hash) + e.Expires + int64(e.Series.Len())
		}
	}
	for _, e := range likely[:len(q.events)] {
		if e != nil {
			sink += e.Series.Prefetch()
		}
	}
	for i := range q.events {
		e := &q.events[i]
		// It cannot fail: the row is valid, and a table that queues never fills a series.
		_ = t.take(sh, sh.keys.find(e.hash, e.key), e)
	}
	q.events, q.keys, q.rows, q.sink = q.events[:0], q.keys[:0], q.rows[:0], sink
}
