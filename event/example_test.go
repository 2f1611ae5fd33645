package event_test

import (
	"fmt"
	"log"
	"time"

	"github.com/sawtile/sawtile/event"
)

func ExampleBind() {
	type Purchase struct {
		Number string `sawtile:"card"`
		Amount *float64
		TS     time.Time
	}
	schema := event.Schema{{Name: "card", Type: event.String}, {Name: "amount", Type: event.Double}, {Name: "ts", Type: event.Timestamp}}
	binding, err := event.Bind[Purchase](schema)
	if err != nil {
		log.Fatal(err)
	}
	row := make(event.Row, len(schema))
	if err := binding.Fill(row, &Purchase{Number: "c42", TS: time.Unix(1741608000, 0)}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(row)
	// Output: [c42 null 2025-03-10T12:00:00Z]
}

// An accessor reads what a tag cannot reach, such as the getters of a generated Protobuf type.
func ExampleAccess() {
	binding, err := event.Bind(event.Schema{{Name: "cents", Type: event.Int}}, event.Access("cents", (*message).GetCents))
	if err != nil {
		log.Fatal(err)
	}
	row, m := make(event.Row, 1), &message{cents: 1250}
	if err := binding.Fill(row, &m); err != nil {
		log.Fatal(err)
	}
	fmt.Println(row[0].Int())
	// Output: 1250
}

func ExampleField_Parse() {
	field := event.Field{Name: "ts", Type: event.Timestamp, Unit: event.UnixSeconds}
	fmt.Println(field.Parse("1741608000.25"))
	fmt.Println(field.Parse("1741608000250"))
	// Output:
	// 2025-03-10T12:00:00.25Z <nil>
	// null "1741608000250": the time is outside the years 1 to 9999: is the field's unit right?
}
