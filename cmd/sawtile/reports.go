package main

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/sawtile/sawtile/backfill"
	"github.com/sawtile/sawtile/event"
	"github.com/sawtile/sawtile/internal/output"
	"github.com/sawtile/sawtile/internal/rowfile"
)

// reports is the --rejects and --stats files of a command that reads events.
type reports struct {
	rejectsPath, statsPath *string
	stats                  *output.File
	// onInvalid is nil without --rejects.
	onInvalid func(backfill.InvalidRow) error
}

func (c *call) reportFlags() *reports {
	return &reports{
		rejectsPath: c.flag("rejects", "set invalid rows aside in this `FILE` (JSON Lines, or CSV if it ends in .csv) and go on"),
		statsPath:   c.flag("stats", "write the number of events for each outcome to this JSON `FILE`"),
	}
}

// create starts the files, so that a wrong path is found before the work is done.
func (r *reports) create(c *call) (err error) {
	if *r.statsPath != "" {
		if r.stats, err = c.create(*r.statsPath); err != nil {
			return err
		}
	}
	if *r.rejectsPath == "" {
		return nil
	}
	rejects, err := c.create(*r.rejectsPath)
	if err != nil {
		return err
	}
	write := rejects.WriteRow
	if strings.EqualFold(filepath.Ext(*r.rejectsPath), ".csv") {
		write = csvRows(csv.NewWriter(rejects))
	}
	r.onInvalid = func(row backfill.InvalidRow) error {
		return write([]event.Entry{
			{Key: "file", Value: event.StringValue(row.File)},
			{Key: "line", Value: event.IntValue(int64(row.Line))},
			{Key: "column", Value: event.StringValue(row.Column)},
			{Key: "error", Value: event.StringValue(row.Cause.Error())},
			{Key: "row", Value: event.StringValue(row.Text)},
		})
	}
	return nil
}

func csvRows(w *csv.Writer) func([]event.Entry) error {
	wroteHeader := false
	return func(row []event.Entry) error {
		var header, cells []string
		for _, e := range row {
			cell := e.Value.String()
			if strings.IndexAny(cell, "=+-@\t\r") == 0 {
				cell = "'" + cell // a spreadsheet would run it as a formula
			}
			header, cells = append(header, e.Key), append(cells, cell)
		}
		if wroteHeader {
			return w.WriteAll([][]string{cells})
		}
		wroteHeader = true
		return w.WriteAll([][]string{header, cells})
	}
}

// finish writes the counts and puts every file of the call in its place, unless the work failed.
func (r *reports) finish(c *call, counts event.Counts, failure error) error {
	if _, badRow := errors.AsType[*rowfile.RowError](failure); badRow {
		return fmt.Errorf("%w (nothing was written; --rejects FILE sets such rows aside)", failure)
	}
	if failure == nil && r.stats != nil {
		failure = json.NewEncoder(r.stats).Encode(counts)
	}
	if failure != nil {
		return failure
	}
	return c.commitFiles()
}
