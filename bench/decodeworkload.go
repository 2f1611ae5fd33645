package main

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/hamba/avro/v2"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/sawtile/sawtile/event"
)

// messageFields are those of every message. The first three are the standard workload's.
var messageFields = event.Schema{
	{Name: "card", Type: event.String},
	{Name: "ts", Type: event.Timestamp, Unit: event.UnixMillis},
	{Name: "amount", Type: event.Double},
	{Name: "country", Type: event.String},
	{Name: "id", Type: event.String},
	{Name: "merchant", Type: event.String},
	{Name: "category", Type: event.Int},
	{Name: "currency", Type: event.String},
	{Name: "online", Type: event.Bool},
	{Name: "latitude", Type: event.Double},
	{Name: "longitude", Type: event.Double},
	{Name: "agent", Type: event.String},
}

type record = map[string]any

func messageRecords(n int) []record {
	rng := rand.New(rand.NewPCG(3, 4))
	records := make([]record, n)
	for i, p := range workload(n, n) {
		records[i] = record{
			"card": p.card, "ts": p.ts, "amount": p.amount,
			"country":   []string{"CH", "FR", "US"}[rng.IntN(3)],
			"id":        fmt.Sprintf("%016x%016x", rng.Uint64(), rng.Uint64()),
			"merchant":  fmt.Sprintf("shop-%05d", rng.IntN(100_000)),
			"category":  1000 + rng.Int64N(9000),
			"currency":  []string{"CHF", "EUR", "USD"}[rng.IntN(3)],
			"online":    rng.IntN(2) == 0,
			"latitude":  float64(rng.IntN(90e4)) / 1e4,
			"longitude": float64(rng.IntN(180e4)) / 1e4,
			"agent":     fmt.Sprintf("terminal/%d.%d (contactless)", rng.IntN(10), rng.IntN(30)),
		}
	}
	return records
}

// messageSchemas returns messageFields as an Avro schema and as a .proto file.
func messageSchemas() (avroSchema, protoSource string) {
	avroTypes := map[event.Type]string{event.String: "string", event.Int: "long", event.Timestamp: "long", event.Double: "double", event.Bool: "boolean"}
	protoTypes := map[event.Type]string{event.String: "string", event.Int: "int64", event.Timestamp: "int64", event.Double: "double", event.Bool: "bool"}
	var avroFields, protoFields []string
	for i, f := range messageFields {
		avroFields = append(avroFields, fmt.Sprintf(`{"name":%q,"type":%q}`, f.Name, avroTypes[f.Type]))
		protoFields = append(protoFields, fmt.Sprintf("%s %s = %d;", protoTypes[f.Type], f.Name, i+1))
	}
	return `{"type":"record","name":"Purchase","fields":[` + strings.Join(avroFields, ",") + "]}",
		`syntax = "proto3"; message Purchase {` + strings.Join(protoFields, " ") + "}"
}

type encoder func(record) ([]byte, error)

func encodeJSON(r record) ([]byte, error) { return json.Marshal(r) }

func encodeCSV(r record) ([]byte, error) {
	var cells []string
	for _, f := range messageFields {
		cells = append(cells, fmt.Sprint(r[f.Name]))
	}
	var text bytes.Buffer
	err := csv.NewWriter(&text).WriteAll([][]string{cells})
	return text.Bytes(), err
}

func avroEncoder(schema avro.Schema) encoder {
	return func(r record) ([]byte, error) { return avro.Marshal(schema, r) }
}

func protobufEncoder(descriptor protoreflect.MessageDescriptor) encoder {
	return func(r record) ([]byte, error) {
		m := dynamicpb.NewMessage(descriptor)
		for name, v := range r {
			m.Set(descriptor.Fields().ByName(protoreflect.Name(name)), protoreflect.ValueOf(v))
		}
		return proto.MarshalOptions{Deterministic: true}.Marshal(m)
	}
}
