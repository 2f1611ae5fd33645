package message_test

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/sawtile/sawtile/codec/avrorow"
	"github.com/sawtile/sawtile/codec/message"
	"github.com/sawtile/sawtile/codec/protorow"
	"github.com/sawtile/sawtile/codec/registry"
	"github.com/sawtile/sawtile/event"
)

var purchase = event.Schema{
	{Name: "card", Type: event.String},
	{Name: "ts", Type: event.Timestamp},
	{Name: "cents", Type: event.Int},
	{Name: "country", Type: event.String, From: "merchant.country"},
	{Name: "channel", Type: event.String},
}

const (
	purchaseRow  = "[c42 2025-03-10T10:00:00.123Z -1250 CH SHOP]"
	purchaseJSON = `{"card":"c42","ts":"2025-03-10T10:00:00.123Z","cents":-1250,"merchant":{"country":"CH"},"channel":"SHOP"}`
)

const (
	avroFirst = iota + 1
	avroLater
	protoMerchant
	protoFirst
	protoLater
	jsonSchema
	unused
)

// topic has one purchase in every encoding, as fastavro and protoc wrote it.
type topic struct {
	server   *srfake.Registry
	client   *registry.Client
	options  message.Options
	payloads map[string][]string // by encoding
}

func readFile(t testing.TB, path string) string {
	b, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(b)
}

func framed(id uint32, payload string) string {
	return string(binary.BigEndian.AppendUint32([]byte{0}, id)) + payload
}

func newTopic(t testing.TB) *topic {
	var avro map[string]struct{ Schema, Fingerprint, Hex string }
	require.NoError(t, json.Unmarshal([]byte(readFile(t, "../avrorow/testdata/fastavro.json")), &avro))
	proto := func(name string) string { return readFile(t, "../protorow/testdata/"+name) }
	unhex := func(text string) string {
		b, err := hex.DecodeString(text)
		require.NoError(t, err)
		return string(b)
	}
	first, err := avrorow.ParseSchema(avro["first"].Schema)
	require.NoError(t, err)
	later, err := avrorow.ParseSchema(avro["later"].Schema)
	require.NoError(t, err)
	descriptor, err := protorow.FindMessage([]byte(proto("shop.binpb")), "shop.Purchase")
	require.NoError(t, err)

	server := srfake.New()
	t.Cleanup(server.Close)
	merchant := []sr.SchemaReference{{Name: "merchant.proto", Subject: "merchant.proto", Version: 1}}
	server.SeedSchema("avro", 1, avroFirst, sr.Schema{Schema: avro["first"].Schema})
	server.SeedSchema("avro", 2, avroLater, sr.Schema{Schema: avro["later"].Schema})
	server.SeedSchema("merchant.proto", 1, protoMerchant, sr.Schema{Type: sr.TypeProtobuf, Schema: proto("merchant.proto")})
	server.SeedSchema("proto", 1, protoFirst, sr.Schema{Type: sr.TypeProtobuf, Schema: proto("first.proto"), References: merchant})
	server.SeedSchema("proto", 2, protoLater, sr.Schema{Type: sr.TypeProtobuf, Schema: proto("later.proto"), References: merchant})
	server.SeedSchema("json", 1, jsonSchema, sr.Schema{Type: sr.TypeJSON, Schema: "{}"})
	client, err := registry.New(server.URL(), registry.Options{})
	require.NoError(t, err)

	return &topic{
		server: server,
		client: client,
		options: message.Options{Encodings: map[string]message.Encoding{
			"csv":       message.CSV(',', []string{"channel", "note", "card", "ts", "cents", "merchant.country"}),
			"avro":      message.Avro(first),
			"single":    message.AvroSingleObject(first, later),
			"protobuf":  message.Protobuf(descriptor),
			"confluent": message.Confluent(client),
		}},
		payloads: map[string][]string{
			"json":     {purchaseJSON},
			"csv":      {`SHOP,"a,""b""",c42,2025-03-10 10:00:00.123,-1250,CH`},
			"avro":     {unhex(avro["first"].Hex)},
			"protobuf": {proto("first.bin")},
			"single":   {unhex("c301" + avro["first"].Fingerprint + avro["first"].Hex), unhex("c301" + avro["later"].Fingerprint + avro["later"].Hex)},
			"confluent": {
				framed(avroFirst, unhex(avro["first"].Hex)),
				framed(avroLater, unhex(avro["later"].Hex)),
				framed(protoFirst, "\x00"+proto("first.bin")),
				framed(protoFirst, "\x02\x00"+proto("first.bin")),
				framed(protoLater, "\x04\x02\x02"+proto("later.bin")),
				framed(jsonSchema, purchaseJSON),
			},
		},
	}
}

func encoded(encoding, payload string) message.Message {
	return message.Message{Headers: []message.Header{{Key: "encoding", Value: []byte(encoding)}}, Value: []byte(payload)}
}

// decoder returns a function that gives a message's row as text.
func decoder(t testing.TB, schema event.Schema, options message.Options) func(message.Message) (string, error) {
	d, err := message.NewDecoder(schema, options)
	require.NoError(t, err)
	row := make(event.Row, len(schema))
	return func(m message.Message) (string, error) {
		err := d.Decode(t.Context(), &m, row)
		clear(m.Value) // the row must not share it
		clear(m.Key)
		return fmt.Sprint(row), err
	}
}
