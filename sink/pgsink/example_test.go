package pgsink_test

import (
	"context"
	"log"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sawtile/sawtile"
	"github.com/sawtile/sawtile/sink/pgsink"
)

func ExampleOpen() {
	ctx := context.Background()
	rollup, err := sawtile.LoadRollup("sensor_stats.yaml")
	if err != nil {
		log.Fatal(err)
	}
	pool, err := pgxpool.New(ctx, "postgres://app@db.example.com/sensors")
	if err != nil {
		log.Fatal(err)
	}
	table, err := pgsink.Open(ctx, pool, "sensor_stats", rollup)
	if err != nil {
		log.Fatal(err)
	}
	engine, err := sawtile.OpenRollup(ctx, rollup, table, sawtile.Options{})
	if err != nil {
		log.Fatal(err)
	}
	// Add events here. The pool must outlive the engine, whose last rows need it.
	if err := engine.Close(ctx); err != nil {
		log.Fatal(err)
	}
	pool.Close()
}
