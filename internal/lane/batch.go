package lane

import (
	"github.com/sawtile/sawtile/aggregator"
	"github.com/sawtile/sawtile/event"
	"github.com/sawtile/sawtile/internal/plan"
	"github.com/sawtile/sawtile/watermark"
)

// An add to a cold key waits for three cache misses in a row: the slot, the entry and the end of
// its events. Events that are added together have their misses together.

// lookAhead is the number of events whose misses are overlapped.
const lookAhead = 16

// Batch holds packed events. It has no pointers but to its buffers, which are reused.
type Batch struct {
	events []batched
	keys   []byte
	words  []uint64
	// order lists the events shard by shard.
	order []int32
	// sink keeps the compiler from dropping loads whose only purpose is to fill the cache.
	sink int64
}

type batched struct {
	hash             uint64
	keyStart, keyEnd int32
	// now and stream are the wall clock and the stream's clock when the event was judged.
	now    int64
	stream watermark.Clock
}

// Len returns the number of events.
func (b *Batch) Len() int { return len(b.events) }

func (b *Batch) reset() { b.events, b.keys, b.words = b.events[:0], b.keys[:0], b.words[:0] }

func (t *Table) push(b *Batch, hash uint64, e *plan.Event, now int64, stream watermark.Clock) {
	start := len(b.keys)
	b.keys, b.words = append(b.keys, e.Key...), t.row.Pack(b.words, e.Time, e.Row)
	b.events = append(b.events, batched{hash, int32(start), int32(len(b.keys)), now, stream})
}

// Batches reports whether events can be added through a [Batch], in which keys may change places.
func (t *Table) Batches() bool { return t.packs && t.plan.Scope == watermark.PerKey }

// Push puts a prepared event into a batch.
func (t *Table) Push(b *Batch, e *plan.Event, now int64) {
	t.push(b, t.hash(e.Key), e, now, watermark.Clock{})
}

// AddBatch adds the events as [Table.Add] would, with one turn at each shard's lock. It fills in
// an outcome for each, and empties the batch.
func (t *Table) AddBatch(b *Batch, outcomes []event.Outcome) {
	var ends [shards]int32
	for i := range b.events {
		ends[shardIndex(b.events[i].hash)]++
	}
	var start int32
	for i, n := range ends {
		ends[i], start = start, start+n
	}
	b.order = append(b.order[:0], make([]int32, len(b.events))...)
	for i := range b.events {
		end := &ends[shardIndex(b.events[i].hash)]
		b.order[*end] = int32(i)
		*end++
	}
	// A shard that is busy is left for the second round, so that two batches pass each other.
	var busy []int
	share := func(i int) []int32 {
		if i == 0 {
			return b.order[:ends[0]]
		}
		return b.order[ends[i-1]:ends[i]]
	}
	for i := range t.shards {
		if len(share(i)) == 0 {
			continue
		}
		if sh := &t.shards[i]; sh.mu.TryLock() {
			t.addShare(sh, b, share(i), outcomes)
			sh.mu.Unlock()
		} else {
			busy = append(busy, i)
		}
	}
	for _, i := range busy {
		sh := &t.shards[i]
		sh.mu.Lock()
		t.addShare(sh, b, share(i), outcomes)
		sh.mu.Unlock()
	}
	b.reset()
}

func (t *Table) addShare(sh *shard, b *Batch, share []int32, outcomes []event.Outcome) {
	t.drain(sh)
	for len(share) > 0 {
		group := share[:min(len(share), lookAhead)]
		share = share[len(group):]
		b.warm(sh, group)
		for _, i := range group {
			outcomes[i] = t.addPacked(sh, b, i, true)
			sh.counts[outcomes[i]]++
		}
	}
}

// warm fetches what the events will need, one level at a time.
func (b *Batch) warm(sh *shard, group []int32) {
	var likely [lookAhead]*entry
	sink := b.sink
	for _, i := range group {
		sink += int64(sh.keys.firstSlot(uint32(b.events[i].hash)))
	}
	for n, i := range group {
		likely[n] = sh.keys.guess(uint32(b.events[i].hash))
	}
	for _, e := range likely[:len(group)] {
		if e != nil {
			sink += int64(e.hash) + e.Expires
		}
	}
	for _, e := range likely[:len(group)] {
		if e != nil {
			sink += e.Series.Prefetch()
		}
	}
	b.sink = sink
}

// addPacked adds one event of a batch. Unless it is to judge that, it is known to be on time.
func (t *Table) addPacked(sh *shard, b *Batch, i int32, judge bool) event.Outcome {
	e, stride := &b.events[i], int32(t.row.PackedWords())
	key, words := b.keys[e.keyStart:e.keyEnd], b.words[i*stride:(i+1)*stride]
	found, time, outcome := sh.keys.find(uint32(e.hash), key), aggregator.PackedTime(words[0]), event.Accepted
	if judge {
		if outcome = t.judge(found, time, e.now); !outcome.Taken() {
			return outcome
		}
		sh.clock.Advance(time)
	}
	if found == nil {
		found = t.insert(sh, uint32(e.hash), key, e.now)
	}
	t.plan.TakePacked(&found.State, e.stream, time, words, e.now)
	return outcome
}
