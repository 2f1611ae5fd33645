package backfill_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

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

// Two groups, each with its own events, are joined onto labelled queries.
func ExampleResult_Save() {
	spend, err := sawtile.LoadGroup("testdata/spend.yaml")
	if err != nil {
		log.Fatal(err)
	}
	logins, err := sawtile.LoadGroup("testdata/logins.yaml")
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	result, err := backfill.Run(ctx, backfill.Job{
		Sources: []backfill.Source{
			{Group: spend, Events: []string{"testdata/purchases.csv"}},
			{Group: logins, Events: []string{"testdata/logins.jsonl"}},
		},
		Queries: []string{"testdata/labels.csv"},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer result.Close()
	folder, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(folder)
	path := filepath.Join(folder, "train.csv") // or train.parquet
	if err := result.Save(ctx, path); err != nil {
		fmt.Println(err)
	}
	content, _ := os.ReadFile(path)
	fmt.Print(string(content))
	// Output:
	// card,ts,fraud,spend_amount_sum_1h,logins_count_1d
	// c42,2025-03-10T10:30:00Z,1,42.5,1
	// c7,2025-03-10T10:10:00Z,0,,0
}
