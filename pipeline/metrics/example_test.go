package metrics_test

import (
	"context"
	"fmt"
	"log"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/sawtile/sawtile"
	"github.com/sawtile/sawtile/pipeline/metrics"
)

func ExampleEngines() {
	group, err := sawtile.ParseGroup([]byte(visitsYAML))
	if err != nil {
		log.Fatal(err)
	}
	engine, err := sawtile.Open(context.Background(), group, sawtile.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer engine.Close(context.Background())

	registry := prometheus.NewRegistry() // serve it with promhttp.HandlerFor
	registry.MustRegister(metrics.Engines(engine))

	families, _ := registry.Gather()
	for _, family := range families {
		fmt.Println(family.GetName())
	}
	// Output:
	// sawtile_events_total
	// sawtile_keys
	// sawtile_unflushed_keys
}
