package message

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/sawtile/sawtile/codec/registry"
	"github.com/sawtile/sawtile/event"
	"github.com/sawtile/sawtile/internal/decoding"
)

const (
	confluentHeader = 5
	// A decoder keeps the plans of this much schema text, and charges each at least planBytes.
	plannedBytes = 8 << 20
	planBytes    = 8 << 10
)

// Confluent is Confluent's framing: a zero byte and the id of a schema in the registry, which says
// whether Avro, Protobuf or JSON follows. JSON is not validated against its schema.
func Confluent(schemas *registry.Client) Encoding {
	return func(schema event.Schema) (DecodeFunc, error) {
		if schemas == nil {
			return nil, errors.New("it needs a schema registry")
		}
		plans := decoding.NewCache[int32, DecodeFunc](plannedBytes)
		return func(ctx context.Context, payload []byte, row event.Row) error {
			switch {
			case len(payload) > 0 && payload[0] != 0:
				return fmt.Errorf("it starts with the byte 0x%02x, and not Confluent's magic byte 0", payload[0])
			case len(payload) < confluentHeader:
				return errors.New("it is cut short before the end of its schema id")
			}
			id := int32(binary.BigEndian.Uint32(payload[1:]))
			decode := plans.Get(id)
			if decode == nil {
				writer, err := schemas.ByID(ctx, id)
				if err != nil {
					return err
				}
				decode = plan(writer, schema)
				plans.Put(id, decode, weigh(writer))
			}
			return decode(ctx, payload[confluentHeader:], row)
		}, nil
	}
}

func weigh(writer *registry.Schema) int {
	weight := planBytes + len(writer.Text)
	for _, r := range writer.References {
		weight += len(r.Text)
	}
	return weight
}

// plan turns a schema that is of no use into a function that says so, to be parsed only once.
func plan(writer *registry.Schema, schema event.Schema) (decode DecodeFunc) {
	encoding, err := encodingOf(writer)
	if err == nil {
		decode, err = encoding(schema)
	}
	if err != nil {
		err = fmt.Errorf("schema id %d: %w", writer.ID, err)
		return func(context.Context, []byte, event.Row) error { return err }
	}
	return decode
}

func encodingOf(writer *registry.Schema) (Encoding, error) {
	switch writer.Type {
	case registry.Avro:
		parsed, err := parseAvro(writer)
		return Avro(parsed), err
	case registry.Protobuf:
		file, err := parseProtobuf(writer)
		return indexedProtobuf(file), err
	case registry.JSON:
		return JSON(), nil
	default:
		return nil, fmt.Errorf("it has the unknown type %.40q", writer.Type)
	}
}

// indexedProtobuf is a message after the indexes that say which of the file's it is.
func indexedProtobuf(file protoreflect.FileDescriptor) Encoding {
	return func(schema event.Schema) (DecodeFunc, error) {
		decoders := map[protoreflect.MessageDescriptor]DecodeFunc{}
		return func(ctx context.Context, payload []byte, row event.Row) error {
			writer, payload, err := cutIndexes(file, payload)
			if err != nil {
				return err
			}
			decode := decoders[writer]
			if decode == nil {
				if decode, err = Protobuf(writer)(schema); err != nil {
					return err
				}
				decoders[writer] = decode
			}
			return decode(ctx, payload, row)
		}, nil
	}
}

var errIndexes = errors.New("its message indexes are cut short, or name no message of the schema")

// cutIndexes reads a count and that many indexes, all in zigzag. A count of 0 means the first message.
func cutIndexes(file protoreflect.FileDescriptor, payload []byte) (found protoreflect.MessageDescriptor, rest []byte, err error) {
	messages := file.Messages()
	count, n := binary.Varint(payload)
	if n <= 0 || count < 0 || messages.Len() == 0 {
		return nil, nil, errIndexes
	}
	for found, rest = messages.Get(0), payload[n:]; count > 0; count-- {
		i, n := binary.Varint(rest)
		if n <= 0 || i < 0 || i >= int64(messages.Len()) {
			return nil, nil, errIndexes
		}
		found, rest = messages.Get(int(i)), rest[n:]
		messages = found.Messages()
	}
	return found, rest, nil
}
