package message_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sawtile/sawtile/codec/message"
	"github.com/sawtile/sawtile/event"
)

func TestEveryEncodingGivesOneRow(t *testing.T) {
	topic := newTopic(t)
	decode := decoder(t, purchase, topic.options)
	for encoding, payloads := range topic.payloads {
		for _, payload := range payloads {
			got, err := decode(encoded(encoding, payload))
			require.NoError(t, err, "%s %q", encoding, payload)
			assert.Equal(t, purchaseRow, got, "%s %q", encoding, payload)
		}
	}
}

func TestAWrongFieldCostsOnlyThoseWhoDeclareIt(t *testing.T) {
	topic := newTopic(t)
	both := append(event.Schema{{Name: "card", Type: event.Int}, {Name: "cents", Type: event.Bool}}, purchase...)
	decode := decoder(t, both, topic.options)
	for encoding, payloads := range topic.payloads {
		for _, payload := range payloads {
			got, err := decode(encoded(encoding, payload))
			assert.Equal(t, "[null null "+purchaseRow[1:], got)
			assert.ErrorIs(t, err, message.ErrInvalid)
			var faults message.FieldErrors
			require.ErrorAs(t, err, &faults, encoding)
			require.Len(t, faults, len(both))
			assert.EqualError(t, faults[0], `field "card": "c42" is not an int`)
			assert.ErrorContains(t, faults[1], `field "cents"`)
			assert.NoError(t, errors.Join(faults[2:]...))
		}
	}
}

// constant is an encoding that ignores the payload.
func constant(v event.Value, err error) message.Encoding {
	return func(event.Schema) (message.DecodeFunc, error) {
		return func(_ context.Context, _ []byte, row event.Row) error {
			row[0] = v
			return err
		}, nil
	}
}

func TestPickingAnEncoding(t *testing.T) {
	options := message.Options{Header: "format", Default: "a", Topics: map[string]string{"other": "b"}, Encodings: map[string]message.Encoding{}}
	for _, name := range []string{"a", "b", "C"} {
		options.Encodings[name] = constant(event.StringValue(name), nil)
	}
	decode := decoder(t, purchase[:1], options)
	for _, c := range []struct{ topic, headers, want string }{
		{"any", "", "[a]"},
		{"other", "encoding=c", "[b]"},
		{"other", "format=a format=c x=y", "[C]"},
		{"other", "format=a format=", "[b]"},
		{"any", "format=B", "[b]"},
	} {
		m := message.Message{Topic: c.topic, Value: []byte{}}
		for header := range strings.FieldsSeq(c.headers) {
			key, value, _ := strings.Cut(header, "=")
			m.Headers = append(m.Headers, message.Header{Key: key, Value: []byte(value)})
		}
		got, err := decode(m)
		require.NoError(t, err)
		assert.Equal(t, c.want, got, c)
	}
}

func TestOwnEncodingsErrors(t *testing.T) {
	oops := errors.New("oops")
	for _, c := range []struct {
		value    event.Value
		err      error
		is       error
		ofFields bool
	}{
		{err: oops, is: message.ErrInvalid},
		{err: &event.FieldError{Field: "card", Err: oops}, is: message.ErrInvalid},
		{err: message.FieldErrors{oops}, is: message.ErrInvalid, ofFields: true},
		{err: message.FieldErrors{nil, oops}, is: message.ErrInvalid},
		{value: event.IntValue(1), is: message.ErrInvalid, ofFields: true},
		{err: fmt.Errorf("key service: %w", message.ErrUnavailable), is: message.ErrUnavailable},
		{err: message.FieldErrors{message.ErrUnavailable}, is: message.ErrUnavailable},
		{err: context.DeadlineExceeded, is: message.ErrUnavailable},
	} {
		options := message.Options{Encodings: map[string]message.Encoding{"own": constant(c.value, c.err)}}
		_, err := decoder(t, purchase[:1], options)(encoded("own", "x"))
		assert.ErrorIs(t, err, c.is)
		assert.NotEqual(t, errors.Is(err, message.ErrInvalid), errors.Is(err, message.ErrUnavailable), err)
		_, ofFields := errors.AsType[message.FieldErrors](err)
		assert.Equal(t, c.ofFields, ofFields, err)
	}
}

func TestFieldsOutsideTheValue(t *testing.T) {
	decode := decoder(t, event.Schema{
		{Name: "whole", Type: event.String, From: "message:key"},
		{Name: "id", Type: event.Int, From: "message:key.user.id"},
		{Name: "tries", Type: event.Int, From: "message:header.app.tries"},
		{Name: "ts", Type: event.Timestamp, From: "message:timestamp"},
		{Name: "own", Type: event.Int, From: "@timestamp"},
	}, message.Options{})
	value := func() []byte { return []byte(`{"@timestamp":5,"whole":"no","id":0}`) }
	tries := func(n string) message.Header { return message.Header{Key: "app.tries", Value: []byte(n)} }

	got, err := decode(message.Message{Value: value(), Key: []byte(`{"user":{"id":7}}`), Headers: []message.Header{tries("1"), tries("2")}, Timestamp: time.UnixMilli(1500)})
	require.NoError(t, err)
	assert.Equal(t, `[{"user":{"id":7}} 7 2 1970-01-01T00:00:01.5Z 5]`, got)

	for _, none := range []time.Time{{}, time.UnixMilli(-1)} {
		got, err = decode(message.Message{Value: value(), Timestamp: none})
		require.NoError(t, err)
		assert.Equal(t, "[null null null null 5]", got)
	}

	got, err = decode(message.Message{Value: value(), Key: []byte("c42"), Headers: []message.Header{tries("many")}, Timestamp: time.UnixMilli(1 << 60)})
	assert.Equal(t, "[c42 null null null 5]", got)
	var faults message.FieldErrors
	require.ErrorAs(t, err, &faults)
	assert.ErrorContains(t, faults[1], "the key: invalid JSON")
	assert.ErrorContains(t, faults[2], `"many" is not an int`)
	assert.ErrorContains(t, faults[3], "years 1 to 9999")
}

func TestBadMessages(t *testing.T) {
	topic := newTopic(t)
	decode := decoder(t, purchase, topic.options)
	const huge = "\x80\x80\x80\x80\x80\x40"
	for want, m := range map[string]message.Message{
		"tombstone":                   {},
		`"xml" is not one of avro, c`: encoded("xml", "<a/>"),
		"longer than the limit":       encoded("csv", strings.Repeat("x", message.MaxBytes+1)),
		"deeper than the limit":       encoded("json", strings.Repeat(`{"a":`, 100)),
		"byte 0x7b":                   encoded("confluent", purchaseJSON),
		"end of its schema id":        encoded("confluent", "\x00\x00"),
		"schema id 99: ":              encoded("confluent", framed(99, "x")),
		"schema id -1: ":              encoded("confluent", framed(1<<32-1, "x")),
		"needs 1099511627776 bytes":   encoded("confluent", framed(avroFirst, huge)),
		"Protobuf message is cut":     encoded("confluent", framed(protoFirst, "\x00\x0a"+huge)),
		"message indexes":             encoded("confluent", framed(protoFirst, huge+"\x00\x00")),
		"name no message":             encoded("confluent", framed(protoFirst, "\x02\x02")),
		"marker c3 01":                encoded("single", "\xc3\x02........"),
		"has the fingerprint":         encoded("single", "\xc3\x01........"),
	} {
		_, err := decode(m)
		assert.ErrorContains(t, err, want)
		assert.ErrorIs(t, err, message.ErrInvalid)
		assert.NotErrorIs(t, err, message.ErrUnavailable)
		assert.NotErrorAs(t, err, new(message.FieldErrors))
	}
}

func TestBadOptions(t *testing.T) {
	from := func(from string, typ event.Type) event.Schema {
		return event.Schema{{Name: "x", From: from, Type: typ}}
	}
	one := func(e message.Encoding) message.Options {
		return message.Options{Encodings: map[string]message.Encoding{"e": e}}
	}
	for want, c := range map[string]struct {
		schema  event.Schema
		options message.Options
	}{
		"is not message:key":      {schema: from("message:headers.a", event.Int)},
		"must be timestamp":       {schema: from("message:timestamp", event.Int)},
		"cannot be a list":        {schema: from("message:key", event.ListOf(event.Int))},
		"not a scalar":            {schema: from("a", event.Null)},
		`"avro" is not one of`:    {options: message.Options{Default: "avro"}},
		`topic "t"`:               {options: message.Options{Topics: map[string]string{"t": "avro"}}},
		"two encodings":           {options: message.Options{Encodings: map[string]message.Encoding{"a": message.JSON(), "A": message.JSON()}}},
		"it is nil":               {options: one(nil)},
		"needs a schema registry": {options: one(message.Confluent(nil))},
		"needs the writer's":      {options: one(message.Avro(nil))},
		"the writer's schema":     {options: one(message.Protobuf(nil))},
		"writer's schema":         {options: one(message.AvroSingleObject(nil))},
		"cannot separate":         {options: one(message.CSV('"', []string{"a"}))},
		"each once":               {options: one(message.CSV(',', []string{"a", "a"}))},
	} {
		_, err := message.NewDecoder(c.schema, c.options)
		assert.ErrorContains(t, err, want)
	}
}

func FuzzDecode(f *testing.F) {
	topic := newTopic(f)
	for encoding, payloads := range topic.payloads {
		for _, payload := range payloads {
			f.Add(encoding, []byte(payload), []byte(`{"id":1}`))
		}
	}
	schema := append(event.Schema{{Name: "id", Type: event.Int, From: "message:key.id"}, {Name: "tags", Type: event.ListOf(event.String)}}, purchase...)
	d, err := message.NewDecoder(schema, topic.options)
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, encoding string, payload, key []byte) {
		m, row := encoded(encoding, string(payload)), make(event.Row, len(schema))
		m.Key = key
		err := d.Decode(t.Context(), &m, row)
		if _, usable := errors.AsType[message.FieldErrors](err); err == nil || usable {
			require.NoError(t, schema.Check(row))
		} else {
			require.ErrorIs(t, err, message.ErrInvalid)
		}
	})
}
