package backfill_test

import (
	"context"
	"fmt"
	"log"

	"github.com/sawtile/sawtile"
	"github.com/sawtile/sawtile/backfill"
	"github.com/sawtile/sawtile/event"
)

// Without queries, each event gets the features from just before it.
func ExampleRun() {
	group, err := sawtile.LoadGroup("testdata/spend.yaml")
	if err != nil {
		log.Fatal(err)
	}
	_, err = backfill.Run(context.Background(), backfill.Job{Group: group, Events: "testdata/purchases.csv"}, func(row []event.Entry) error {
		fmt.Println(event.MapValue(row))
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// {"card":"c42","ts":"2025-03-10T10:00:00Z","amount":12.5,"amount_sum_1h":null}
	// {"card":"c42","ts":"2025-03-10T10:20:00Z","amount":30.0,"amount_sum_1h":12.5}
	// {"card":"c7","ts":"2025-03-10T10:25:00Z","amount":4.0,"amount_sum_1h":null}
}
