// Command kafka runs the ready-made loop on a topic of purchases in two encodings. One purchase is
// broken: it goes to a dead-letter topic, is mended, and is fed in again.
//
//	go run ./examples/kafka [-brokers host:9092]
package main

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"log"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sawtile/sawtile"
	"github.com/sawtile/sawtile/codec/message"
	"github.com/sawtile/sawtile/examples/internal/demo"
	"github.com/sawtile/sawtile/kvstore"
	"github.com/sawtile/sawtile/pipeline"
	"github.com/sawtile/sawtile/pipeline/kafka"
)

var brokers = flag.String("brokers", "", "real brokers to use, with commas between; the default is some in this process")

func main() {
	flag.Parse()
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	cluster, err := demo.Start(ctx, *brokers)
	if err != nil {
		return err
	}
	defer cluster.Close()
	group, err := sawtile.ParseGroup(demo.Definition)
	if err != nil {
		return err
	}
	config := pipeline.Config{
		Topics: []pipeline.Topic{{
			Name:     cluster.Purchases,
			Groups:   []*sawtile.Group{group},
			Decoding: message.Options{Encodings: map[string]message.Encoding{"csv": message.CSV(',', []string{"card", "ts", "amount"})}},
		}},
		Store:       kvstore.NewMemory(time.Now), // with redisstore, more instances share the work
		DeadLetters: kafka.DeadLetters(cluster.Client, cluster.DeadLetters),
	}
	if err := consume(cluster.UntilCommitted(ctx), config, cluster); err != nil {
		return err
	}
	if err := demo.PrintFeatures(ctx, config.Store, group); err != nil {
		return err
	}
	if err := mend(ctx, config, cluster); err != nil {
		return err
	}
	return demo.PrintFeatures(ctx, config.Store, group)
}

// consume is all that a service needs.
func consume(ctx context.Context, config pipeline.Config, cluster *demo.Cluster) error {
	p, err := pipeline.Open(ctx, config)
	if err != nil {
		return err
	}
	defer p.Close(context.WithoutCancel(ctx)) // Run has flushed what it could
	source, err := kafka.NewSource(ctx, kafka.Config{Group: cluster.Purchases, Topics: []string{cluster.Purchases}, Client: []kgo.Opt{cluster.Brokers}})
	if err != nil {
		return err
	}
	defer source.Close()
	return p.Run(ctx, source)
}

// mend corrects the dead letters on their way back in.
func mend(ctx context.Context, config pipeline.Config, cluster *demo.Cluster) error {
	outcomes, err := pipeline.Redrive(ctx, config, func(yield func(pipeline.DeadLetter, error) bool) {
		for letter, err := range kafka.ReadDeadLetters(ctx, cluster.DeadLetters, cluster.Brokers) {
			fmt.Println("dead letter:", letter.Reason)
			letter.Message.Value = bytes.Replace(letter.Message.Value, []byte(`"30,00"`), []byte("30"), 1)
			if !yield(letter, err) {
				return
			}
		}
	})
	fmt.Println("fed in again:", outcomes["card_activity"])
	return err
}
