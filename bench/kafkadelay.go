package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"text/tabwriter"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/sawtile/sawtile"
	"github.com/sawtile/sawtile/kvstore"
	"github.com/sawtile/sawtile/pipeline"
)

const (
	// probes is the number of events that are timed, and probeGap the mean time between two.
	probes   = 200
	probeGap = 20 * time.Millisecond
)

type getter func(context.Context, sawtile.Query) (*sawtile.Features, error)

// printDelays times events from the call that produces them until a read has them.
func (r *kafkaRig) printDelays(store kvstore.Store) error {
	fetcher, err := sawtile.OpenFetcher(context.Background(), store, []*sawtile.Group{r.group}, sawtile.FetcherOptions{})
	if err != nil {
		return err
	}
	producer, err := kgo.NewClient(r.brokers, kgo.ProducerLinger(0))
	if err != nil {
		return err
	}
	defer producer.Close()
	fmt.Printf("\nms from produce to readable, with Redis: %d events of new keys, %v apart on average, each read every millisecond\n\n", probes, probeGap)
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(w, "\tmedian\t99th percentile")
	for _, way := range []struct {
		name          string
		flushInterval time.Duration
		fetches       bool
	}{
		{"the pipeline's reader", time.Second, false},
		{"a fetcher, flushing every 1s", time.Second, true},
		{"a fetcher, flushing every 50ms", 50 * time.Millisecond, true},
	} {
		err := r.whileRunning("live", store, way.flushInterval, func(ctx context.Context, p *pipeline.Pipeline) error {
			reader, err := p.Reader(r.group.Name())
			if err != nil {
				return err
			}
			get := getter(reader.Get)
			if way.fetches {
				get = fetcher.Get
			}
			delays, err := timeProbes(ctx, producer, get, way.name)
			if err == nil {
				fmt.Fprintf(w, "%s\t%.1f\t%.1f\n", way.name, quantile(delays, 0.5), quantile(delays, 0.99))
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("%s: %w", way.name, err)
		}
	}
	return w.Flush()
}

func timeProbes(ctx context.Context, producer *kgo.Client, get getter, name string) ([]float64, error) {
	// The first one waits for the consumer to join, and is not counted.
	if _, err := probe(ctx, producer, get, name); err != nil {
		return nil, err
	}
	var all errgroup.Group
	delays, random := make([]float64, probes), rand.New(rand.NewPCG(5, 6))
	for i := range delays {
		time.Sleep(time.Duration(random.Int64N(int64(2 * probeGap))))
		all.Go(func() (err error) {
			delays[i], err = probe(ctx, producer, get, fmt.Sprint(name, i))
			return err
		})
	}
	return delays, all.Wait()
}

func probe(ctx context.Context, producer *kgo.Client, get getter, card string) (milliseconds float64, err error) {
	start := time.Now()
	record := &kgo.Record{Topic: "live", Key: []byte(card), Value: purchaseJSON(purchase{card, start.UnixMilli() - 1000, 1})}
	for err = producer.ProduceSync(ctx, record).FirstErr(); err == nil; time.Sleep(time.Millisecond) {
		features, err := get(ctx, sawtile.Query{Key: sawtile.Key(card)})
		if err != nil {
			return 0, err
		}
		if _, found := features.LastEvent(); found {
			return time.Since(start).Seconds() * 1000, nil
		}
		if ctx.Err() != nil {
			return 0, ctx.Err()
		}
	}
	return 0, err
}
