package sawtile_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/sawtile/sawtile"
)

func ExampleOpenRollup() {
	ctx := context.Background()
	rollup, err := sawtile.ParseRollup([]byte(`
kind: Rollup
name: hourly
source: {fields: {sensor: string, ts: timestamp, value: double}}
keys: [sensor]
time: ts
every: [1h]
aggregations: [{op: mean, input: value}]`))
	if err != nil {
		log.Fatal(err)
	}
	printRows := sawtile.RowSinkFunc(func(_ context.Context, rows []sawtile.RollupRow) error {
		for _, row := range rows {
			fmt.Println(row.Key[0], row.Start.Format("15:04"), "revision", row.Revision, "mean", row.Value("value_mean"))
		}
		return nil
	})
	engine, err := sawtile.OpenRollup(ctx, rollup, printRows, sawtile.Options{})
	if err != nil {
		log.Fatal(err)
	}
	type Reading struct {
		Sensor string
		TS     time.Time
		Value  float64
	}
	readings, err := sawtile.Bind[Reading](engine)
	if err != nil {
		log.Fatal(err)
	}

	at := func(hour, minute int) time.Time { return time.Date(2024, 5, 1, hour, minute, 0, 0, time.UTC) }
	if _, err := readings.AddBatch(ctx, []Reading{
		{"s1", at(8, 10), 20},
		{"s1", at(9, 5), 25},  // closes the first hour
		{"s1", at(8, 40), 22}, // revises it
	}, nil); err != nil {
		log.Fatal(err)
	}
	if err := engine.Close(ctx); err != nil {
		log.Fatal(err)
	}
	// Output:
	// s1 08:00 revision 0 mean 20.0
	// s1 08:00 revision 1 mean 21.0
	// s1 09:00 revision 0 mean 25.0
}
