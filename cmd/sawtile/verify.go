package main

import (
	"context"
	"errors"
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/sawtile/sawtile/event"
	"github.com/sawtile/sawtile/internal/input"
	"github.com/sawtile/sawtile/internal/plan"
	"github.com/sawtile/sawtile/internal/verify"
	"github.com/sawtile/sawtile/kvstore"
)

func runVerify(ctx context.Context, c *call) error {
	spec, events, url, reports := c.specFlags(), c.eventsFlag(), c.storeFlag(), c.reportFlags()
	at := c.flag("at", "compare at this `TIME`, for a store that has later events than the files; by default just after the last event")
	if err := c.parseFlags("spec", "events", "store"); err != nil {
		return err
	}
	group, p, err := c.loadGroup(ctx, spec)
	if err != nil {
		return err
	}
	job := verify.Job{Plan: p, Now: time.Now()}
	if job.At, err = timeFlag("at", *at, p); err != nil {
		return err
	}
	c.reads(*events...)
	if err := reports.create(c); err != nil {
		return err
	}
	files, err := openFiles(ctx, *events, reports.onInvalid)
	if err != nil {
		return err
	}
	defer files.close()
	store, fetcher, closer, err := c.openFetcher(ctx, *url, group)
	if err != nil {
		return err
	}
	defer closer.Close()
	bar := c.progressBar()
	var counts event.Counts
	job.Fetcher, job.Lister = fetcher, store.(kvstore.Lister)
	job.Events = func(visit func(*plan.Event) error) (err error) {
		counts = event.Counts{}
		counts[event.Invalid], err = files.events(ctx, bar, "reading", p, func(e *input.Event) error {
			if counts[e.Outcome]++; e.Outcome != event.Accepted {
				return nil
			}
			return visit(&e.Event)
		})
		return err
	}
	report, err := verify.Run(ctx, job)
	bar.clear()
	if err := reports.finish(c, counts, err); err != nil {
		return err
	}
	fmt.Fprintf(c.stderr, "events: %s\n", counts)
	return c.printVerdict(report, p)
}

func (c *call) printVerdict(report *verify.Report, p *plan.Plan) error {
	w := tabwriter.NewWriter(c.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "FEATURE\tKEYS\tDIFFER\tSHARE\tNOT COMPARED")
	var compared, differing int
	for _, f := range report.Features {
		share, note := "-", ""
		if f.Compared > 0 {
			share = fmt.Sprintf("%.3g%%", 100*float64(f.Differ)/float64(f.Compared))
		}
		if f.Skipped {
			note = "it depends on the order of events"
		} else if f.Partial > 0 {
			note = fmt.Sprintf("%d partial", f.Partial)
		}
		fmt.Fprintf(w, "%s\t%d\t%d\t%s\t%s\n", f.Name, f.Compared, f.Differ, share, note)
		compared, differing = compared+f.Compared, differing+min(f.Differ, 1)
	}
	if err := w.Flush(); err != nil {
		return err
	}
	for _, f := range report.Features {
		for _, e := range f.Examples {
			fmt.Fprintf(c.stdout, "%s of %s at %s: the store serves %.200s, the events give %.200s\n",
				f.Name, e.Key, event.TimeValue(e.At), e.Served.AppendJSON(nil), e.Recomputed.AppendJSON(nil))
		}
	}
	if report.Inexact > 0 {
		fmt.Fprintf(c.stderr, "keys not compared, since the store has no exact answer at that time: %d of %d\n", report.Inexact, report.Keys)
	}
	switch {
	case differing > 0 && p.Policy.DropLate:
		return fmt.Errorf("%d of %d features differ; with late: drop, the store lacks the events that came too late", differing, len(report.Features))
	case differing > 0:
		return fmt.Errorf("%d of %d features differ", differing, len(report.Features))
	case compared == 0:
		return errors.New("nothing could be compared")
	}
	fmt.Fprintf(c.stderr, "no differences in %d keys\n", report.Keys-report.Inexact)
	return nil
}
