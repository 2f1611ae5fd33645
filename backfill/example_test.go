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
	ctx := context.Background()
	result, err := backfill.Run(ctx, backfill.Job{
		Sources: []backfill.Source{{Group: group, Events: []string{"testdata/purchases.csv"}}},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer result.Close()
	fmt.Println(result.Columns.Names())
	err = result.Each(ctx, func(row event.Row) error {
		_, err := fmt.Println(row)
		return err
	})
	if err != nil {
		fmt.Println(err)
	}
	// Output:
	// [card ts amount amount_sum_1h]
	// [c42 2025-03-10T10:00:00Z 12.5 null]
	// [c42 2025-03-10T10:20:00Z 30.0 12.5]
	// [c7 2025-03-10T10:25:00Z 4.0 null]
}
