// Quickstart adds a few purchases and reads a card's features over the last hour, day and month.
package main

import (
	"context"
	_ "embed"
	"fmt"
	"log"
	"time"

	"github.com/sawtile/sawtile"
)

//go:embed card_activity.yaml
var definition []byte

// Purchase is matched to the definition's fields by name.
type Purchase struct {
	Card   string
	TS     time.Time
	Amount float64
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	group, err := sawtile.ParseGroup(definition)
	if err != nil {
		return err
	}
	engine, err := sawtile.Open(ctx, group, sawtile.Options{})
	if err != nil {
		return err
	}
	defer engine.Close(ctx)
	purchases, err := sawtile.Bind[Purchase](engine)
	if err != nil {
		return err
	}

	now := time.Now()
	for _, p := range []Purchase{
		{"c42", now.AddDate(0, 0, -12), 250},
		{"c42", now.Add(-20 * time.Minute), 12.50},
		{"c42", now.Add(-5 * time.Hour), 40}, // out of order, and still counted
		{"c42", now, 7.50},
	} {
		outcome, err := purchases.Add(ctx, p)
		if err != nil {
			return err
		}
		fmt.Printf("%6.2f %s\n", p.Amount, outcome)
	}

	features, err := engine.Get(ctx, sawtile.Query{Key: sawtile.Key("c42")})
	if err != nil {
		return err
	}
	fmt.Println("\nwindow  count     sum  stddev")
	for _, window := range []string{"1h", "1d", "30d"} {
		count, _ := features.Int("count_" + window)
		sum, _ := features.Float("amount_sum_" + window)
		stddev, _ := features.Float("amount_stddev_" + window)
		fmt.Printf("%-6s %6d %7.2f %7.2f\n", window, count, sum, stddev)
	}
	return nil
}
