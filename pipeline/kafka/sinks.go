package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sawtile/sawtile"
	"github.com/sawtile/sawtile/event"
)

// Rows returns a sink that writes a rollup's rows to a topic as JSON. A record's key is a JSON
// array of the row's keys, window and start, so the revisions of a window share a partition, and
// compaction keeps the last. The client stays the caller's, and must wait for all replicas, as it
// does by default.
func Rows(client *kgo.Client, topic string) sawtile.RowSink {
	return sawtile.RowSinkFunc(func(ctx context.Context, rows []sawtile.RollupRow) error {
		records := make([]*kgo.Record, len(rows))
		var key event.Row
		for i, row := range rows {
			value, err := row.MarshalJSON()
			if err != nil {
				return err
			}
			key = append(append(key[:0], row.Key...), event.StringValue(row.Window), event.MillisValue(row.Start.UnixMilli()))
			records[i] = &kgo.Record{Key: event.ListValue(key).AppendJSON(nil), Value: value}
		}
		return cmp.Or(produce(ctx, client, topic, records)...)
	})
}

// produce returns an error for each record. Unlike the client's own call it ends with the context,
// even if a request is on its way.
func produce(ctx context.Context, client *kgo.Client, topic string, records []*kgo.Record) []error {
	places := make(map[*kgo.Record]int, len(records))
	for i, r := range records {
		r.Topic, places[r] = topic, i
	}
	done, errs := make(chan kgo.ProduceResults, 1), make([]error, len(records))
	go func() { done <- client.ProduceSync(ctx, records...) }()
	select {
	case <-ctx.Done():
		for i := range errs {
			errs[i] = fmt.Errorf("kafka: topic %q: %w", topic, context.Cause(ctx))
		}
	case results := <-done:
		for _, result := range results {
			if result.Err != nil {
				errs[places[result.Record]] = fmt.Errorf("kafka: topic %q: %w", topic, result.Err)
			}
		}
	}
	if errors.Is(errors.Join(errs...), kerr.UnknownTopicID) {
		client.PurgeTopicsFromProducing(topic) // so that the next attempt finds a topic that was created again
	}
	return errs
}
