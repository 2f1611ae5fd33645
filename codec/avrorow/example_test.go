package avrorow_test

import (
	"fmt"
	"log"

	"github.com/sawtile/sawtile/codec/avrorow"
	"github.com/sawtile/sawtile/event"
)

func ExampleDecoder() {
	writer, err := avrorow.ParseSchema(`{"type": "record", "name": "Visit", "fields": [
		{"name": "page", "type": "string"},
		{"name": "day", "type": {"type": "int", "logicalType": "date"}},
		{"name": "user", "type": "string"}]}`)
	if err != nil {
		log.Fatal(err)
	}
	schema := event.Schema{{Name: "user", Type: event.String}, {Name: "ts", Type: event.Timestamp, From: "day"}}
	decoder, err := avrorow.NewDecoder(writer, schema)
	if err != nil {
		log.Fatal(err)
	}
	row := make(event.Row, len(schema))
	err = decoder.Decode([]byte("\x02/\xfa\xba\x02\x04u7"), row)
	fmt.Println(row, err)
	// Output: [u7 2025-03-10T00:00:00Z] <nil>
}
