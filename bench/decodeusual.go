package main

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"strconv"

	"github.com/hamba/avro/v2"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/sawtile/sawtile/event"
)

// usualDecoder decodes a message into a map with the usual library, and returns its amount.
type usualDecoder func(payload []byte) (float64, error)

func usualJSON(payload []byte) (float64, error) {
	var r record
	err := json.Unmarshal(payload, &r)
	amount, _ := r["amount"].(float64)
	return amount, err
}

// usualCSV keeps one reader, which spares it a buffer of 4 KiB for each message.
func usualCSV() usualDecoder {
	var input bytes.Reader
	buffered := bufio.NewReader(&input)
	reader := csv.NewReader(buffered)
	reader.ReuseRecord = true
	return func(payload []byte) (float64, error) {
		input.Reset(payload)
		buffered.Reset(&input)
		cells, err := reader.Read()
		r := make(record, len(cells))
		for i := 0; i < len(cells) && err == nil; i++ {
			r[messageFields[i].Name], err = typedCell(messageFields[i].Type, cells[i])
		}
		amount, _ := r["amount"].(float64)
		return amount, err
	}
}

func typedCell(t event.Type, cell string) (any, error) {
	switch t {
	case event.Int, event.Timestamp:
		return strconv.ParseInt(cell, 10, 64)
	case event.Double:
		return strconv.ParseFloat(cell, 64)
	case event.Bool:
		return strconv.ParseBool(cell)
	default:
		return cell, nil
	}
}

func usualAvro(schema avro.Schema) usualDecoder {
	return func(payload []byte) (float64, error) {
		var r record
		err := avro.Unmarshal(schema, payload, &r)
		amount, _ := r["amount"].(float64)
		return amount, err
	}
}

// usualProtobuf stops at the dynamic message, which is a map by field number.
func usualProtobuf(descriptor protoreflect.MessageDescriptor) usualDecoder {
	amount := descriptor.Fields().ByName("amount")
	return func(payload []byte) (float64, error) {
		m := dynamicpb.NewMessage(descriptor)
		err := proto.Unmarshal(payload, m)
		return m.Get(amount).Float(), err
	}
}
