package kafka_test

import (
	"context"
	"fmt"
	"log"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sawtile/sawtile/codec/message"
	"github.com/sawtile/sawtile/pipeline"
	"github.com/sawtile/sawtile/pipeline/kafka"
)

// examples/kafka runs a whole pipeline.
func ExampleReadDeadLetters() {
	ctx, cluster := context.Background(), kfake.MustCluster(kfake.SeedTopics(1, "dead-letters"))
	defer cluster.Close()
	brokers := kgo.SeedBrokers(cluster.ListenAddrs()...)
	client, err := kgo.NewClient(brokers)
	if err != nil {
		log.Panic(err)
	}
	defer client.Close()

	sink := kafka.DeadLetters(client, "dead-letters") // for pipeline.Config
	err = sink.WriteDeadLetters(ctx, []pipeline.DeadLetter{{TopicID: "q3Gd5Zs1TkyVuO0u6Xh2fA", Reason: "it is cut short",
		Message: message.Message{Topic: "purchases", Offset: 41, Value: []byte(`{"card":`)}}})
	if err != nil {
		log.Panic(err)
	}

	for letter, err := range kafka.ReadDeadLetters(ctx, "dead-letters", brokers) {
		if err != nil {
			log.Panic(err)
		}
		fmt.Printf("%s at %d: %s\n", letter.Message.Value, letter.Message.Offset, letter.Reason)
	}
	// Output: {"card": at 41: it is cut short
}
