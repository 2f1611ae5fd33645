package protorow_test

import (
	"fmt"
	"log"
	"os"

	"github.com/sawtile/sawtile/codec/protorow"
	"github.com/sawtile/sawtile/event"
)

func ExampleDecoder() {
	descriptorSet, err := os.ReadFile("testdata/shop.binpb")
	if err != nil {
		log.Fatal(err)
	}
	writer, err := protorow.FindMessage(descriptorSet, "shop.Purchase")
	if err != nil {
		log.Fatal(err)
	}
	schema := event.Schema{{Name: "card", Type: event.String}, {Name: "country", Type: event.String, From: "merchant.country"}}
	decoder, err := protorow.NewDecoder(writer, schema)
	if err != nil {
		log.Fatal(err)
	}
	row := make(event.Row, len(schema))
	err = decoder.Decode([]byte("\x0a\x03c42\x22\x04\x0a\x02CH"), row)
	fmt.Println(row, err)
	// Output: [c42 CH] <nil>
}
