// Package demo is what the Kafka examples need around them: brokers, a topic with a few purchases
// in it, and a way to see the result.
package demo

import (
	"context"
	"crypto/rand"
	_ "embed"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sawtile/sawtile"
	"github.com/sawtile/sawtile/kvstore"
)

// Definition is the feature group that the purchases feed.
//
//go:embed card_activity.yaml
var Definition []byte

// Cluster has two new topics. The examples use the first one's name for their consumer group too.
type Cluster struct {
	Brokers                kgo.Opt
	Client                 *kgo.Client
	Purchases, DeadLetters string
	inProcess              *kfake.Cluster
}

// Start creates the topics and produces the purchases. With no brokers it starts some in this process.
func Start(ctx context.Context, brokers string) (c *Cluster, err error) {
	name := "sawtile-example-" + rand.Text()[:8]
	c = &Cluster{Brokers: kgo.SeedBrokers(strings.Split(brokers, ",")...), Purchases: name, DeadLetters: name + "-dead"}
	if brokers == "" {
		if c.inProcess, err = kfake.NewCluster(); err != nil {
			return nil, err
		}
		c.Brokers = kgo.SeedBrokers(c.inProcess.ListenAddrs()...)
	}
	if c.Client, err = kgo.NewClient(c.Brokers); err != nil {
		return nil, err
	}
	for _, topic := range []string{c.Purchases, c.DeadLetters} {
		if _, err := kadm.NewClient(c.Client).CreateTopic(ctx, 3, -1, nil, topic); err != nil {
			return nil, err
		}
	}
	at := time.Now().Add(-time.Minute).Format(time.RFC3339)
	return c, c.Client.ProduceSync(ctx,
		c.record("json", `{"card": "c42", "amount": 12.5, "ts": "`+at+`"}`),
		c.record("csv", "c42,"+at+",7.5"),
		c.record("json", `{"card": "c42", "amount": "30,00", "ts": "`+at+`"}`),
		c.record("json", `{"card": "c42", "amount": 20, "ts": "`+at+`"}`),
	).FirstErr()
}

func (c *Cluster) record(encoding, value string) *kgo.Record {
	return &kgo.Record{Topic: c.Purchases, Value: []byte(value), Headers: []kgo.RecordHeader{{Key: "encoding", Value: []byte(encoding)}}}
}

// UntilCommitted returns a context that ends once the group has committed all four purchases. A
// service would use signal.NotifyContext.
func (c *Cluster) UntilCommitted(ctx context.Context) context.Context {
	ctx, stop := context.WithCancel(ctx)
	go func() {
		defer stop()
		for committed := int64(0); committed < 4 && ctx.Err() == nil; <-time.After(20 * time.Millisecond) {
			offsets, _ := kadm.NewClient(c.Client).FetchOffsets(ctx, c.Purchases)
			committed = 0
			offsets.Each(func(o kadm.OffsetResponse) { committed += max(o.At, 0) })
		}
	}()
	return ctx
}

// Close deletes the topics.
func (c *Cluster) Close() {
	_, _ = kadm.NewClient(c.Client).DeleteTopics(context.Background(), c.Purchases, c.DeadLetters)
	c.Client.Close()
	if c.inProcess != nil {
		c.inProcess.Close()
	}
}

// PrintFeatures prints what any process that shares the store can read.
func PrintFeatures(ctx context.Context, store kvstore.Store, group *sawtile.Group) error {
	fetcher, err := sawtile.OpenFetcher(ctx, store, []*sawtile.Group{group}, sawtile.FetcherOptions{})
	if err != nil {
		return err
	}
	features, err := fetcher.Get(ctx, sawtile.Query{Key: sawtile.Key("c42")})
	if err != nil {
		return err
	}
	fmt.Printf("c42 made %v purchases for %v\n", features.Value("count_1h"), features.Value("amount_sum_1h"))
	return nil
}
