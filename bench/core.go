package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"testing"
	"text/tabwriter"

	"github.com/sawtile/sawtile"
	"github.com/sawtile/sawtile/event"
)

const batchSize = 1000

// result is one round of one contender.
type result struct {
	add, batchAdd, read, bytesPerKey float64
	// checksum adds up the 30d sums that were read, to show that both did the same work.
	checksum float64
}

func benchCore(s settings) error {
	events := workload(s.events, s.keys)
	reads := events[:min(len(events), 1_000_000)] // keys are read as often as they are written
	group, err := sawtile.ParseGroup(definition)
	if err != nil {
		return err
	}
	var hand, library []result
	for range s.rounds {
		h := runHandwritten(events, reads)
		l, err := runLibrary(group, events, reads)
		if err != nil {
			return err
		}
		if math.Abs(l.checksum-h.checksum) > 1e-9*h.checksum {
			return fmt.Errorf("the checksums differ: %v from the library, %v by hand", l.checksum, h.checksum)
		}
		hand, library = append(hand, h), append(library, l)
	}
	fmt.Printf("%d events, %d keys, %d features, median of %d rounds\n\n", s.events, s.keys, len(group.Features()), s.rounds)
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(w, "\thand-written\tsawtile\tratio\trange of the ratio")
	line := func(name string, pick func(result) float64) {
		var h, l, ratios []float64
		for i := range hand {
			h, l = append(h, pick(hand[i])), append(l, pick(library[i]))
			ratios = append(ratios, l[i]/h[i])
		}
		fmt.Fprintf(w, "%s\t%.0f\t%.0f\t%.2f\t%.2f to %.2f\n", name, quantile(h, 0.5), quantile(l, 0.5),
			quantile(ratios, 0.5), quantile(ratios, 0), quantile(ratios, 1))
	}
	line("single add, ns", func(r result) float64 { return r.add })
	line("batch add, ns", func(r result) float64 { return r.batchAdd })
	line("read, ns", func(r result) float64 { return r.read })
	line("bytes a key", func(r result) float64 { return r.bytesPerKey })
	if err := w.Flush(); err != nil {
		return err
	}
	return printAllocations(group, events[0])
}

func runHandwritten(events, reads []purchase) (r result) {
	before := liveHeap()
	state := map[string]*series{}
	r.add, _ = nanosEach(len(events), func() error {
		for _, e := range events {
			s := state[e.card]
			if s == nil {
				s = &series{}
				state[e.card] = s
			}
			s.add(e.ts, e.amount)
		}
		return nil
	})
	r.batchAdd, r.bytesPerKey = r.add, (liveHeap()-before)/float64(len(state))
	r.read, _ = nanosEach(len(reads), func() error {
		var windows [4]tile
		for _, e := range reads {
			state[e.card].read(readTime, &windows)
			r.checksum += windows[3].sum
		}
		return nil
	})
	return r
}

// withEngine runs work on a new engine, and closes it.
func withEngine(group *sawtile.Group, options sawtile.Options, work func(*sawtile.Engine, *sawtile.Writer[exported]) error) error {
	engine, err := sawtile.Open(context.Background(), group, options)
	if err != nil {
		return err
	}
	writer, err := sawtile.Bind[exported](engine)
	if err == nil {
		err = work(engine, writer)
	}
	if closeErr := engine.Close(context.Background()); err == nil {
		err = closeErr
	}
	return err
}

func runLibrary(group *sawtile.Group, events, reads []purchase) (r result, err error) {
	ctx := context.Background()
	sum, err := sawtile.FeatureOf[float64](group, "amount_sum_30d")
	if err != nil {
		return r, err
	}
	before := liveHeap()
	err = withEngine(group, sawtile.Options{}, func(engine *sawtile.Engine, writer *sawtile.Writer[exported]) (err error) {
		r.add, err = nanosEach(len(events), func() error {
			for _, e := range events {
				if _, err := writer.Add(ctx, export(e)); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		r.bytesPerKey = (liveHeap() - before) / float64(engine.Stats().Keys)
		r.read, err = nanosEach(len(reads), func() error {
			var features sawtile.Features
			for _, e := range reads {
				if err := engine.GetInto(ctx, queryFor(e.card), &features); err != nil {
					return err
				}
				spent, _ := sum.From(&features)
				r.checksum += spent
			}
			return nil
		})
		return err
	})
	if err != nil {
		return r, err
	}
	liveHeap() // the last engine's garbage is not this one's to collect
	err = withEngine(group, sawtile.Options{}, func(_ *sawtile.Engine, writer *sawtile.Writer[exported]) (err error) {
		var outcomes []event.Outcome
		r.batchAdd, err = nanosEach(len(events), func() error {
			return inBatches(events, func(_ int, batch []exported) (err error) {
				outcomes, err = writer.AddBatch(ctx, batch, outcomes)
				return err
			})
		})
		return err
	})
	return r, err
}

// inBatches calls add with each batch and the position of its first event.
func inBatches(events []purchase, add func(first int, batch []exported) error) error {
	batch := make([]exported, 0, batchSize)
	for first := 0; first < len(events); first += batchSize {
		batch = batch[:0]
		for _, e := range events[first:min(first+batchSize, len(events))] {
			batch = append(batch, export(e))
		}
		if err := add(first, batch); err != nil {
			return err
		}
	}
	return nil
}

func printAllocations(group *sawtile.Group, p purchase) error {
	ctx := context.Background()
	return withEngine(group, sawtile.Options{}, func(engine *sawtile.Engine, writer *sawtile.Writer[exported]) error {
		var features sawtile.Features
		var addErr, readErr error
		adds := testing.AllocsPerRun(1000, func() { _, addErr = writer.Add(ctx, export(p)) })
		reads := testing.AllocsPerRun(1000, func() { readErr = engine.GetInto(ctx, queryFor(p.card), &features) })
		fmt.Printf("\nallocations: %.0f for an add into an existing tile, %.0f for a read into a reused result\n", adds, reads)
		return errors.Join(addErr, readErr)
	})
}
