package main

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/sawtile/sawtile"
	"github.com/sawtile/sawtile/aggregator"
	"github.com/sawtile/sawtile/backfill"
)

func runBackfill(ctx context.Context, c *call) error {
	spec, events, out, reports := c.specFlag(), c.eventsFlag(), c.outFlag(), c.reportFlags()
	queries := c.flag("queries", "a `FILE` with the key, time and request columns; without it every event is a query")
	if err := c.parseFlags("spec", "events"); err != nil {
		return err
	}
	group, err := sawtile.LoadGroup(*spec)
	if err != nil {
		return err
	}
	c.reads(*spec, *events, *queries)
	rows, err := c.createRows(*out)
	if err != nil {
		return err
	}
	if err := reports.create(c); err != nil {
		return err
	}
	job := backfill.Job{Group: group, Events: *events, Queries: *queries, OnInvalid: reports.onInvalid}
	summary, err := backfill.Run(ctx, job, rows.WriteRow)
	if err := reports.finish(c, summary.Events, err); err != nil {
		return err
	}
	fmt.Fprintf(c.stderr, "events: %s\nrows written: %d\n", summary.Events, summary.Rows)
	if summary.InvalidQueries > 0 {
		fmt.Fprintf(c.stderr, "invalid queries, which got no row: %d\n", summary.InvalidQueries)
	}
	for _, name := range slices.Sorted(maps.Keys(summary.Partial)) {
		fmt.Fprintf(c.stderr, "%s is partial in %d rows: it stopped at the limit of %d distinct values\n",
			name, summary.Partial[name], aggregator.MaxDistinct)
	}
	return nil
}
