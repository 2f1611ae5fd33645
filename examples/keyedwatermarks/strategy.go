package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/sawtile/sawtile"
)

const definition = `
kind: Rollup
name: readings
source: {fields: {sensor: int, ts: timestamp}}
keys: [sensor]
time: ts
every: [30s]
watermark: {scope: %s, lag: 1s}
keep: %s
aggregations: [{op: count}]
`

// strategy is one way to keep time. Without revisions it follows Flink's rule: a window is
// emitted once, when the watermark reaches its end, and later events for it are lost.
type strategy struct {
	name, scope string
	revisions   bool
}

var strategies = []strategy{
	{"one clock", "stream", false},
	{"a clock per key", "key", false},
	{"a clock per key, revisions", "key", true},
}

type result struct {
	// counted is the share of the events that are in the rows.
	counted float64
	// closing is the mean wall time from a window's end to its first row.
	closing time.Duration
	// bytesAKey is the engine's live heap at the end of the stream.
	bytesAKey float64
}

// tally is a sink that keeps the count of each window.
type tally struct {
	revisions bool
	now       func() time.Time
	counts    map[[2]int64]int64
	// ended is set once rows come only because the stream is over, which says nothing of delay.
	ended   bool
	closed  int
	closing time.Duration
}

func (t *tally) WriteRows(_ context.Context, rows []sawtile.RollupRow) error {
	for _, row := range rows {
		if t.revisions || row.Revision == 0 {
			t.counts[[2]int64{row.Key[0].Int(), row.Start.Unix()}] = row.Values[0].Int()
		}
		if row.Revision == 0 && !t.ended {
			t.closed, t.closing = t.closed+1, t.closing+t.now().Sub(row.End)
		}
	}
	return nil
}

// run plays the readings on a wall clock that shows each one's arrival.
func (s strategy) run(ctx context.Context, readings []reading) (r result, err error) {
	keep := "0s" // an event for a window that the watermark has passed is too_late
	if s.revisions {
		keep = "2m"
	}
	rollup, err := sawtile.ParseRollup(fmt.Appendf(nil, definition, s.scope, keep))
	if err != nil {
		return r, err
	}
	var wall atomic.Int64
	sink := &tally{revisions: s.revisions, now: func() time.Time { return time.UnixMilli(wall.Load()) }, counts: map[[2]int64]int64{}}
	engine, err := sawtile.OpenRollup(ctx, rollup, sink, sawtile.Options{Clock: sink.now, FlushInterval: -1})
	if err != nil {
		return r, err
	}
	writer, err := sawtile.Bind[reading](engine)
	for i := 0; i < len(readings) && err == nil; i++ {
		wall.Store(readings[i].arrival.UnixMilli())
		_, err = writer.Add(ctx, readings[i])
	}
	sink.ended = true
	err = errors.Join(err, engine.Finish(ctx))
	for _, count := range sink.counts {
		r.counted += float64(count)
	}
	r.counted, r.closing = r.counted/float64(len(readings)), sink.closing/time.Duration(max(sink.closed, 1))

	// What a deletion frees is the keys' state, without the engine's buffers.
	held := liveHeap()
	for sensor := range int64(sensors) {
		err = errors.Join(err, engine.Delete(ctx, sawtile.Key(sensor)))
	}
	r.bytesAKey = (held - liveHeap()) / sensors
	runtime.KeepAlive(readings)
	return r, errors.Join(err, engine.Close(ctx))
}

func liveHeap() float64 {
	runtime.GC()
	runtime.GC() // a sync.Pool holds on to its contents for one more cycle
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
