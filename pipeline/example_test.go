package pipeline_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/sawtile/sawtile"
	"github.com/sawtile/sawtile/codec/message"
	"github.com/sawtile/sawtile/kvstore"
	"github.com/sawtile/sawtile/pipeline"
)

// A consumer loop of your own adds what it polls, and commits what a flush returns.
func Example() {
	ctx := context.Background()
	group, err := sawtile.ParseGroup([]byte(`
name: visits
source: {fields: {shop: string, ts: {type: timestamp, from: "message:timestamp"}}}
keys: [shop]
time: ts
aggregations: [{op: count, windows: [1h]}]`))
	if err != nil {
		log.Panic(err)
	}
	p, err := pipeline.Open(ctx, pipeline.Config{
		Topics: []pipeline.Topic{{Name: "doors", Groups: []*sawtile.Group{group}}},
		Store:  kvstore.NewMemory(time.Now),
		DeadLetters: pipeline.DeadLetterFunc(func(_ context.Context, letters []pipeline.DeadLetter) error {
			fmt.Println("offset", letters[0].Message.Offset, "is", letters[0].Outcome)
			return nil
		}),
	})
	if err != nil {
		log.Panic(err)
	}
	defer p.Close(ctx)

	partition := pipeline.Partition{Topic: "doors", TopicID: "q3Gd5Zs1TkyVuO0u6Xh2fA", Number: 0}
	err = p.Add(ctx, pipeline.Batch{Partition: partition, Messages: []message.Message{
		{Offset: 40, Value: []byte(`{"shop": "bakery"}`), Timestamp: time.Now()},
		{Offset: 41, Value: []byte(`{"shop": "bak`), Timestamp: time.Now()},
	}})
	if err != nil {
		log.Panic(err)
	}
	offsets, err := p.Flush(ctx)
	fmt.Println("commit", offsets[partition], err)
	// Output:
	// offset 41 is invalid
	// commit 42 <nil>
}
