// Package lane holds the keys of a live engine: their tiles and clocks, and the locks around them.
package lane

import (
	"hash/maphash"
	"maps"
	"math"
	"sync"
	"sync/atomic"

	"github.com/sawtile/sawtile/event"
	"github.com/sawtile/sawtile/internal/plan"
	"github.com/sawtile/sawtile/tile"
	"github.com/sawtile/sawtile/watermark"
	"github.com/sawtile/sawtile/window"
)

const shardCount = 64

// Table holds the state of every key of one feature group. It is safe for concurrent use.
type Table struct {
	plan *plan.Plan
	seed maphash.Seed
	// life is how long a key outlives its last write, or [window.Lifetime].
	life window.Duration
	// stream is the time of the clock that all keys share under that scope.
	stream atomic.Int64
	// refused counts the events that never came as far as a shard.
	refused [len(event.Counts{})]atomic.Int64
	shards  [shardCount]shard
}

type shard struct {
	mu     sync.Mutex
	keys   map[string]*state
	counts event.Counts
	// peak is the most keys that the map has held, since a Go map never shrinks.
	peak int
	// sweepAt is the first wall time at which a sweep is worth its while.
	sweepAt int64
	_       [24]byte // keeps two shards off one cache line
}

// state is what is known of one key.
type state struct {
	series tile.Series
	clock  watermark.Clock
	// expires is the last wall time at which the state counts.
	expires int64
}

// NewTable returns an empty table.
func NewTable(p *plan.Plan) *Table {
	t := &Table{plan: p, seed: maphash.MakeSeed(), life: p.Layout.Reach()}
	if t.life != window.Lifetime {
		// An event that is delayed by the lag is still scored against its whole window.
		t.life += window.Duration(p.Policy.Lag.Milliseconds())
	}
	t.stream.Store(watermark.Never)
	for i := range t.shards {
		t.shards[i].keys, t.shards[i].sweepAt = map[string]*state{}, math.MaxInt64
	}
	return t
}

func (t *Table) shardOf(key []byte) *shard { return &t.shards[maphash.Bytes(t.seed, key)%shardCount] }

// live returns the key's state, or nil if it has none or that has expired.
func (sh *shard) live(key []byte, now int64) *state {
	if s := sh.keys[string(key)]; s != nil && now <= s.expires {
		return s
	}
	return nil
}

// Refuse counts an event that is not offered to [Table.Add].
func (t *Table) Refuse(outcome event.Outcome) { t.refused[outcome].Add(1) }

// Stats returns the count for each outcome, and the number of keys in memory.
func (t *Table) Stats() (counts event.Counts, keys int) {
	for o := range counts {
		counts[o] = t.refused[o].Load()
	}
	for i := range t.shards {
		sh := &t.shards[i]
		sh.mu.Lock()
		counts.Add(sh.counts)
		keys += len(sh.keys)
		sh.mu.Unlock()
	}
	return counts, keys
}

// Sweep frees the keys that have expired. It does nothing in shards where none can have.
func (t *Table) Sweep(now int64) {
	pause := int64(min(t.life/16, window.Minute))
	for i := range t.shards {
		t.shards[i].sweep(now, pause)
	}
}

func (sh *shard) sweep(now, pause int64) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	if now <= sh.sweepAt {
		return
	}
	sh.peak = max(sh.peak, len(sh.keys))
	earliest := int64(math.MaxInt64)
	for key, s := range sh.keys {
		if now > s.expires {
			delete(sh.keys, key)
		} else {
			earliest = min(earliest, s.expires)
		}
	}
	sh.sweepAt = max(earliest, now+pause)
	if len(sh.keys) < sh.peak/4 {
		smaller := make(map[string]*state, len(sh.keys))
		maps.Copy(smaller, sh.keys)
		sh.keys, sh.peak = smaller, len(smaller)
	}
}
