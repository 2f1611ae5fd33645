package sawtile_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/sawtile/sawtile"
	"github.com/sawtile/sawtile/spec"
)

func Example() {
	ctx := context.Background()
	group, err := sawtile.ParseGroup([]byte(`
name: card_activity
source: {fields: {card: string, ts: timestamp, amount: double}}
keys: [card]
time: ts
aggregations: [{op: sum, input: amount, windows: [1h, 7d]}]
`))
	if err != nil {
		log.Fatal(err)
	}
	engine, _ := sawtile.Open(ctx, group, sawtile.Options{})
	defer engine.Close(ctx)

	type Purchase struct {
		Card   string
		TS     time.Time
		Amount float64
	}
	purchases, _ := sawtile.Bind[Purchase](engine)
	fmt.Println(purchases.Add(ctx, Purchase{"c42", time.Now(), 12.5}))
	fmt.Println(purchases.Add(ctx, Purchase{"c42", time.Now().AddDate(0, 0, -2), 30}))

	features, _ := engine.Get(ctx, sawtile.Query{Key: sawtile.Key("c42")})
	fmt.Println(features.Float("amount_sum_1h"))
	fmt.Println(features.Float("amount_sum_7d"))
	// Output:
	// accepted <nil>
	// late <nil>
	// 12.5 true
	// 42.5 true
}

func ExampleCompileGroup() {
	group, err := sawtile.CompileGroup(spec.FeatureGroup{
		Name:   "logins",
		Source: spec.Source{Fields: []spec.Field{{Name: "user", Type: "string"}, {Name: "ts", Type: "unix_ms"}, {Name: "ip", Type: "string"}}},
		Keys:   []string{"user"},
		Time:   "ts",
		Aggregations: []spec.Aggregation{
			{Op: "count", Windows: []string{"5m", "30d"}},
			{Op: "last_k", K: 3, Input: []string{"ip"}, Windows: []string{"1d"}},
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range group.Features() {
		fmt.Println(f.Name, f.Type, f.Window.Hop())
	}
	// Output:
	// count_5m int 5s
	// count_30d int 1d
	// ip_last3_1d list<string> 1h
}

func ExampleWriter_GetThenAdd() {
	ctx := context.Background()
	group, err := sawtile.ParseGroup([]byte(`
name: payments
source: {fields: {card: string, ts: timestamp, amount: double}}
keys: [card]
time: ts
aggregations: [{op: mean, input: amount, windows: [30d]}]
request: [amount]
derive: {unusual: amount / amount_mean_30d}
`))
	if err != nil {
		log.Fatal(err)
	}
	unusual, _ := sawtile.FeatureOf[float64](group, "unusual")
	engine, _ := sawtile.Open(ctx, group, sawtile.Options{})
	defer engine.Close(ctx)
	payments, _ := sawtile.Bind[map[string]any](engine)

	var features sawtile.Features
	for _, amount := range []float64{10, 30, 500} {
		outcome, _ := payments.GetThenAdd(ctx, map[string]any{"card": "c42", "ts": time.Now(), "amount": amount}, &features)
		score, known := unusual.From(&features)
		fmt.Println(outcome, score, known)
	}
	// Output:
	// accepted 0 false
	// accepted 3 true
	// accepted 25 true
}
