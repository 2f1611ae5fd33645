package main

import (
	"context"
	"fmt"
	"os"
	"text/tabwriter"

	"github.com/hamba/avro/v2"

	"github.com/sawtile/sawtile/codec/avrorow"
	"github.com/sawtile/sawtile/codec/message"
	"github.com/sawtile/sawtile/event"
	"github.com/sawtile/sawtile/internal/protosource"
)

// decodeTurn is the number of distinct messages, which each contender decodes before the next.
const decodeTurn = 10_000

// format is one encoding, with its writer and both of its readers.
type format struct {
	name     string
	encode   encoder
	usual    usualDecoder
	encoding message.Encoding
}

func formats() ([]format, error) {
	avroText, protoSource := messageSchemas()
	generic, err := avro.Parse(avroText)
	if err != nil {
		return nil, err
	}
	writer, err := avrorow.ParseSchema(avroText)
	if err != nil {
		return nil, err
	}
	file, err := protosource.NewFiles().Add("purchase.proto", protoSource)
	if err != nil {
		return nil, err
	}
	descriptor := file.Messages().Get(0)
	return []format{
		{"json", encodeJSON, usualJSON, message.JSON()},
		{"csv", encodeCSV, usualCSV(), message.CSV(',', messageFields.Names())},
		{"avro", avroEncoder(generic), usualAvro(generic), message.Avro(writer)},
		{"protobuf", protobufEncoder(descriptor), usualProtobuf(descriptor), message.Protobuf(descriptor)},
	}, nil
}

// benchDecode shares the events among the rounds.
func benchDecode(s settings) error {
	all, err := formats()
	if err != nil {
		return err
	}
	turns := max(1, s.events/s.rounds/decodeTurn)
	fmt.Printf("ns a message of %d fields, median of %d rounds of %d messages\n\n", len(messageFields), s.rounds, turns*decodeTurn)
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(w, "\tsawtile\tinto a map\tratio\trange of the ratio")
	for _, f := range all {
		messages, err := f.messages()
		if err != nil {
			return err
		}
		for _, declared := range []int{4, len(messageFields)} {
			var times figures // the ratio is of the second to the first
			for range s.rounds {
				ours, usual, err := f.race(messages, messageFields[:declared], turns)
				if err != nil {
					return fmt.Errorf("%s: %w", f.name, err)
				}
				times.record(ours, usual)
			}
			times.print(w, fmt.Sprintf("%s, %d declared", f.name, declared))
		}
	}
	return w.Flush()
}

func (f *format) messages() ([]message.Message, error) {
	var messages []message.Message
	for _, r := range messageRecords(decodeTurn) {
		value, err := f.encode(r)
		if err != nil {
			return nil, err
		}
		messages = append(messages, message.Message{Topic: "purchases", Value: value, Headers: []message.Header{{Key: "encoding", Value: []byte(f.name)}}})
	}
	return messages, nil
}

func (f *format) race(messages []message.Message, declared event.Schema, turns int) (ours, usual float64, err error) {
	decoder, err := message.NewDecoder(declared, message.Options{Encodings: map[string]message.Encoding{f.name: f.encoding}})
	if err != nil {
		return 0, 0, err
	}
	ctx, row, amount := context.Background(), make(event.Row, len(declared)), declared.Index("amount")
	contenders := [2]func(*message.Message) (float64, error){
		func(m *message.Message) (float64, error) {
			err := decoder.Decode(ctx, m, row)
			return row[amount].Float(), err
		},
		func(m *message.Message) (float64, error) { return f.usual(m.Value) },
	}
	var nanos, sums [2]float64
	for range turns {
		for c, decode := range contenders {
			each, err := nanosEach(turns*len(messages), func() error { return addAmounts(&sums[c], messages, decode) })
			if err != nil {
				return 0, 0, err
			}
			nanos[c] += each
		}
	}
	if sums[0] != sums[1] {
		return 0, 0, fmt.Errorf("the checksums differ: %v from the library, %v from maps", sums[0], sums[1])
	}
	return nanos[0], nanos[1], nil
}

func addAmounts(sum *float64, messages []message.Message, decode func(*message.Message) (float64, error)) error {
	for i := range messages {
		amount, err := decode(&messages[i])
		if err != nil {
			return err
		}
		*sum += amount
	}
	return nil
}
