// Package backfill computes point-in-time features for training, from files.
//
// [Run] answers each query as a live engine would have at the query's time, had it seen just
// the events before that time. It replays each key's events, sorted, through the tile code that
// the engine uses. It has no clocks, so it takes events of any time in any order, and its
// answers are always exact.
package backfill

import (
	"context"
	"errors"

	"github.com/sawtile/sawtile"
	"github.com/sawtile/sawtile/event"
	"github.com/sawtile/sawtile/internal/input"
	"github.com/sawtile/sawtile/internal/plan"
	"github.com/sawtile/sawtile/internal/rowfile"
)

// Job says what to compute. The files are CSV or JSON Lines: see docs/files.md.
type Job struct {
	Group *sawtile.Group
	// Events is the path of the events.
	Events string
	// Queries is the path of a file with the key, time and request columns. If it is empty,
	// every valid event is a query.
	Queries string
	// OnInvalid is called for each bad row of either file, and returns nil to go on without it.
	// If it is nil, a bad row stops the job.
	OnInvalid func(InvalidRow) error
}

// InvalidRow is a row that could not be used.
type InvalidRow struct {
	File string
	Line int
	// Column is empty if the whole row is at fault.
	Column string
	Cause  error
	// Text is the row as it stands in the file.
	Text string
}

// Summary is what a job did.
type Summary struct {
	// Events counts the events by outcome.
	Events event.Counts
	// Rows is the number of rows emitted, and InvalidQueries that of bad rows in the queries.
	Rows, InvalidQueries int64
	// Partial counts, for each feature that ever stopped at a limit, the rows in which it did.
	Partial map[string]int64
}

// Run calls emit for each query, in order, with the query's columns and then the features. The
// row is reused for the next call. Nothing is emitted unless every answer could be computed.
// The events and the answers are held in memory.
func Run(ctx context.Context, job Job, emit func(row []event.Entry) error) (Summary, error) {
	p := (*plan.Handle)(job.Group).Plan()
	if p == nil || emit == nil {
		return Summary{}, errors.New("a backfill needs a compiled group and a function to emit rows")
	}
	r := &run{plan: p, keys: map[string]int32{}, queryFile: job.Queries}
	err := r.load(ctx, &job)
	if err == nil {
		err = r.replay(ctx)
	}
	if err == nil {
		err = r.emit(ctx, emit)
	}
	return r.summary, err
}

func (j *Job) file(path string) input.File {
	file := input.File{Path: path}
	if j.OnInvalid != nil {
		file.OnInvalid = func(fault *rowfile.RowError, text string) error {
			return j.OnInvalid(InvalidRow{fault.Path, fault.Line, fault.Column, fault.Err, text})
		}
	}
	return file
}
