// Customop defines an operation of its own, and uses it for a volume-weighted average price.
// Its unit test needs no engine.
package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/sawtile/sawtile"
)

const definition = `
name: trades
source:
  fields: {symbol: string, venue: string, ts: timestamp, price: double, shares: int}
keys: [symbol]
time: ts
aggregations:
  - {op: weighted_mean, input: [price, shares], name: vwap, windows: [5m]}
  - {op: weighted_mean, input: [price, shares], name: vwap, windows: [5m], bucket: venue}
`

// Trade is one event.
type Trade struct {
	Symbol, Venue string
	TS            time.Time
	Price         float64
	Shares        int
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	group, err := sawtile.ParseGroup([]byte(definition), WeightedMean)
	if err != nil {
		return err
	}
	engine, err := sawtile.Open(ctx, group, sawtile.Options{})
	if err != nil {
		return err
	}
	defer engine.Close(ctx)
	trades, err := sawtile.Bind[Trade](engine)
	if err != nil {
		return err
	}
	now := time.Now()
	batch := []Trade{{"ACME", "north", now, 10, 300}, {"ACME", "north", now, 14, 100}, {"ACME", "south", now, 16, 100}}
	if _, err := trades.AddBatch(ctx, batch, nil); err != nil {
		return err
	}
	features, err := engine.Get(ctx, sawtile.Query{Key: sawtile.Key("ACME")})
	if err != nil {
		return err
	}
	fmt.Println(features.Value("vwap_5m"), features.Value("vwap_5m_by_venue"))
	return nil
}
