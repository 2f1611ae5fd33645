// Command kafkaloop puts a pipeline's three calls into a consumer loop of its own. The loop is in
// loop.go, and would look much the same on any Kafka client.
//
//	go run ./examples/kafkaloop [-brokers host:9092]
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"time"

	"github.com/sawtile/sawtile"
	"github.com/sawtile/sawtile/codec/message"
	"github.com/sawtile/sawtile/examples/internal/demo"
	"github.com/sawtile/sawtile/kvstore"
	"github.com/sawtile/sawtile/pipeline"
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
	store := kvstore.NewMemory(time.Now)
	p, err := pipeline.Open(ctx, pipeline.Config{
		Topics: []pipeline.Topic{{
			Name:     cluster.Purchases,
			Groups:   []*sawtile.Group{group},
			Decoding: message.Options{Encodings: map[string]message.Encoding{"csv": message.CSV(',', []string{"card", "ts", "amount"})}},
		}},
		Store:       store,
		DeadLetters: pipeline.DeadLetterFunc(printLetters), // a service would keep them: see pipeline.DeadLetterFile
	})
	if err != nil {
		return err
	}
	defer p.Close(context.WithoutCancel(ctx))
	if err := consume(cluster.UntilCommitted(ctx), p, cluster.Brokers, cluster.Purchases); err != nil {
		return err
	}
	return demo.PrintFeatures(ctx, store, group)
}

func printLetters(_ context.Context, letters []pipeline.DeadLetter) error {
	for _, letter := range letters {
		fmt.Println("dead letter:", letter.Reason)
	}
	return nil
}
