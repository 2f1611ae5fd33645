package jsonrow_test

import (
	"fmt"
	"log"

	"github.com/sawtile/sawtile/codec/jsonrow"
	"github.com/sawtile/sawtile/event"
)

func ExampleDecoder() {
	schema := event.Schema{
		{Name: "user", Type: event.String, From: "user.id"},
		{Name: "ts", Type: event.Timestamp, Unit: event.UnixSeconds},
		{Name: "prices", Type: event.ListOf(event.Double)},
	}
	decoder, err := jsonrow.NewDecoder(schema)
	if err != nil {
		log.Fatal(err)
	}
	row := make(event.Row, len(schema))

	err = decoder.Decode([]byte(`{"user": {"id": "u7"}, "ts": 1741600800, "prices": [2.5, NaN], "page": "/"}`), row)
	fmt.Println(row, err)

	fmt.Println(decoder.Decode([]byte(`{"prices": ["free"]}`), row))
	// Output:
	// [u7 2025-03-10T10:00:00Z [2.5,null]] <nil>
	// field "prices": "free" is not a number
}

func ExampleDecodeValue() {
	stock := event.Field{Name: "stock", Type: event.MapOf(event.Int)}
	fmt.Println(jsonrow.DecodeValue(&stock, []byte(`{"pears": 2, "apples": "5"}`)))
	// Output: {"apples":5,"pears":2} <nil>
}

func ExampleMembers() {
	fmt.Println(jsonrow.Members([]byte(`{"label": true, "weight": 1e2, "id": 18446744073709551615}`)))
	// Output: [{label true} {weight 100.0} {id 18446744073709551615}] <nil>
}
