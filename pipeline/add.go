package pipeline

import (
	"context"
	"fmt"
	"slices"

	"github.com/sawtile/sawtile"
	"github.com/sawtile/sawtile/codec/message"
)

const (
	// chunkSize is the most messages that are decoded and added at once.
	chunkSize = 2048
	// mostHeldBytes of messages bring the next flush forward.
	mostHeldBytes = 64 << 20
	// What a message and a header take in memory, beside their bytes.
	messageBytes, headerBytes = 128, 40
)

// Partition names one partition of one topic.
type Partition struct {
	Topic string
	// TopicID must be the same in every instance, differ from every other topic's, and change when
	// the topic is deleted and created again, since its offsets then start over. Kafka's topic id does. It names the
	// lanes, so keep one spelling for good: package kafka's is base64url without padding.
	TopicID string
	Number  int32
}

// Batch is the next messages of a partition, in the order of their offsets. An empty one says that
// the partition has been assigned, so that a rollup takes over its open windows.
type Batch struct {
	Partition Partition
	// Messages need no Topic or Partition. One with a nil Value is skipped.
	Messages []message.Message
	// End is the offset after the partition's last message, if known. It gives the lag.
	End int64
}

// Add decodes a batch and adds it to the topic's groups and rollups. It keeps no part of the batch,
// and skips the offsets that it has been given before.
//
// While a registry, store or sink is down it waits, and that is the back-pressure. So an error
// means stop consuming: the context has ended, the batch is not one of this pipeline's, or a stored
// key cannot be written ([sawtile.ErrSuperseded], [sawtile.ErrTooManyLanes], codec.ErrDamaged,
// codec.ErrNewer).
func (p *Pipeline) Add(ctx context.Context, batch Batch) error {
	ctx, done := p.takeTurn(ctx)
	defer done()
	part, err := p.partitionFor(ctx, batch)
	if err != nil {
		return err
	}
	fresh := batch.Messages
	for len(fresh) > 0 && fresh[0].Offset <= part.last {
		fresh = fresh[1:]
	}
	for chunk := range slices.Chunk(fresh, chunkSize) {
		held, size := clone(batch.Partition, chunk)
		part.held, part.last = append(part.held, held), lastOffset(held)
		p.heldBytes += size
	}
	if err := p.retry(ctx, func() error { return p.advance(ctx, part) }); err != nil {
		return err
	}
	p.meter.noteLag(part, batch.End)
	if p.heldBytes >= mostHeldBytes {
		return p.flush(ctx)
	}
	return nil
}

func (p *Pipeline) partitionFor(ctx context.Context, batch Batch) (*partition, error) {
	if p.closed {
		return nil, sawtile.ErrClosed
	}
	if err := p.checkBatch(batch); err != nil {
		return nil, fmt.Errorf("topic %q, partition %d: %w", batch.Partition.Topic, batch.Partition.Number, err)
	}
	at := batch.Partition.place()
	if part := p.partitions[at]; part != nil {
		if part.Partition == batch.Partition {
			return part, nil
		}
		// The topic has been created again, and nobody can read the old one's messages a second time.
		if err := p.flush(ctx); err != nil {
			return nil, err
		}
		p.drop(ctx, part)
	}
	p.topics[at.topic].id = batch.Partition.TopicID
	p.partitions[at] = newPartition(batch.Partition, p.topics[at.topic])
	p.log.InfoContext(ctx, "took a partition", "topic", at.topic, "topic_id", batch.Partition.TopicID, "partition", at.number)
	return p.partitions[at], nil
}

func (p *Pipeline) checkBatch(batch Batch) error {
	if p.topics[batch.Partition.Topic] == nil {
		return errUnknownTopic
	}
	if err := batch.Partition.check(); err != nil {
		return err
	}
	for name, t := range p.topics {
		if t.id == batch.Partition.TopicID && name != batch.Partition.Topic {
			return fmt.Errorf("the topic id %q is also that of %q, so their offsets would be taken for each other's", t.id, name)
		}
	}
	last := int64(none)
	for i := range batch.Messages {
		offset := batch.Messages[i].Offset
		if offset <= last {
			return fmt.Errorf("message %d has the offset %d; offsets must rise, from 0 up", i, offset)
		}
		last = offset
	}
	return nil
}

func lastOffset(messages []message.Message) int64 { return messages[len(messages)-1].Offset }

// clone copies messages in three allocations, and returns the memory that they take.
func clone(from Partition, messages []message.Message) (_ []message.Message, size int) {
	count := 0
	for i := range messages {
		m := &messages[i]
		size, count = size+len(m.Key)+len(m.Value), count+len(m.Headers)
		for _, h := range m.Headers {
			size += len(h.Value)
		}
	}
	bytes, headers := make([]byte, 0, size), make([]message.Header, 0, count)
	keep := func(b []byte) []byte {
		if b == nil {
			return nil
		}
		bytes = append(bytes, b...)
		return slices.Clip(bytes[len(bytes)-len(b):])
	}
	messages = slices.Clone(messages)
	for i := range messages {
		m := &messages[i]
		m.Topic, m.Partition, m.Key, m.Value = from.Topic, from.Number, keep(m.Key), keep(m.Value)
		for _, h := range m.Headers {
			headers = append(headers, message.Header{Key: h.Key, Value: keep(h.Value)})
		}
		if m.Headers != nil {
			m.Headers = slices.Clip(headers[len(headers)-len(m.Headers):])
		}
	}
	return messages, size + len(messages)*messageBytes + count*headerBytes
}
