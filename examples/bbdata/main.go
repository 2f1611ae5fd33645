// Bbdata does the job of BBData's aggregator: statistics for each sensor of a building, by the
// quarter hour and by the hour, from values that arrive as text.
//
// The measures in measures.jsonl are made up. Sensor 2 falls silent, and then sends a value that
// is two hours behind sensor 1's but on time by its own clock. The last measure is late, and
// revises two rows.
package main

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/sawtile/sawtile"
	"github.com/sawtile/sawtile/event"
)

var (
	//go:embed measures.yaml
	definition []byte
	//go:embed measures.jsonl
	measures []byte
)

// Measure is one message from a sensor.
type Measure struct {
	ObjectID   int64
	UnitSymbol string
	Timestamp  time.Time
	Value      string
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) (err error) {
	rollup, err := sawtile.ParseRollup(definition)
	if err != nil {
		return err
	}
	engine, err := sawtile.OpenRollup(ctx, rollup, sawtile.RowSinkFunc(printRows), sawtile.Options{OnReject: printRejection})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, engine.Close(ctx)) }() // which emits the open windows
	writer, err := sawtile.Bind[Measure](engine)
	if err != nil {
		return err
	}

	fmt.Println("sensor window start rev count    sum   mean    min    max   last    at    std")
	for line := range bytes.Lines(measures) {
		var m Measure
		if err := json.Unmarshal(line, &m); err != nil {
			return err
		}
		if outcome, err := writer.Add(ctx, m); err != nil && outcome != event.Invalid {
			return err
		}
	}
	return nil
}

func printRows(_ context.Context, rows []sawtile.RollupRow) error {
	for _, row := range rows {
		fmt.Printf("%6s %6s %s %3d %5s", row.Key[0], row.Window, row.Start.Format("15:04"), row.Revision, row.Value("count"))
		for _, name := range []string{"sum", "mean", "min", "max", "last"} {
			fmt.Printf(" %6.1f", row.Value(name).Float())
		}
		fmt.Printf(" %s %6.2f\n", row.Value("last_ts").Time().Format("15:04"), row.Value("std").Float())
	}
	return nil
}

func printRejection(r sawtile.Rejection) {
	m := r.Event.(Measure)
	fmt.Printf("%6d sent %q in %s: %s\n", m.ObjectID, m.Value, m.UnitSymbol, r.Outcome)
}
