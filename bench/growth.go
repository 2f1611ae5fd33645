package main

import (
	"context"
	"fmt"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/sawtile/sawtile"
)

// benchGrowth shows how batch adds grow with ten times the events and keys, and over a year.
func benchGrowth(s settings) error {
	group, err := sawtile.ParseGroup(definition)
	if err != nil {
		return err
	}
	for _, factor := range []int{1, 10} {
		events := workload(factor*s.events, factor*s.keys)
		l, err := newLibrary(group, true)
		if err != nil {
			return err
		}
		if err := l.addAndPrint(fmt.Sprintf("%9d events", len(events)), events, liveHeap()); err != nil {
			return err
		}
		l.close()
	}
	return simulateYear(group, workload(s.events, s.keys))
}

func (l *library) addAndPrint(title string, events []purchase, baseline float64) error {
	nanos, err := nanosEach(len(events), func() error { return l.add(events) })
	time.Sleep(1500 * time.Millisecond) // the engine frees expired keys once a second
	fmt.Printf("%s: %4.0f ns an event, %7d keys, %4.0f MB\n", title, nanos, l.engine.Stats().Keys, (liveHeap()-baseline)/1e6)
	runtime.KeepAlive(events)
	return err
}

// simulateYear repeats the workload's 40 days on the engine's clock. Each time, half the cards are new.
func simulateYear(group *sawtile.Group, events []purchase) (err error) {
	var now atomic.Int64
	l := &library{batched: true}
	if l.engine, err = sawtile.Open(context.Background(), group, sawtile.Options{Clock: func() time.Time { return time.UnixMilli(now.Load()) }}); err != nil {
		return err
	}
	defer l.close()
	if l.writer, err = sawtile.Bind[Purchase](l.engine); err != nil {
		return err
	}
	l.beforeBatch = func(batch []purchase) { now.Store(batch[0].ts + maxDisorder) }
	fmt.Println()
	baseline := liveHeap()
	for period := range 10 {
		if err := l.addAndPrint(fmt.Sprintf("to day %3d", 40*(period+1)), events, baseline); err != nil {
			return err
		}
		for i := range events {
			e := &events[i]
			card := []byte(e.card)
			card[0] += card[len(card)-1] % 2
			e.card, e.ts = string(card), e.ts+40*day
		}
	}
	return nil
}
