package backfill

import (
	"context"
	"errors"
	"slices"

	"github.com/sawtile/sawtile/event"
	"github.com/sawtile/sawtile/internal/input"
	"github.com/sawtile/sawtile/internal/output"
	"github.com/sawtile/sawtile/internal/packed"
	"github.com/sawtile/sawtile/internal/spill"
)

// Result holds a row for each valid query. It is not safe for concurrent use.
type Result struct {
	Summary
	// Columns has the queries' columns, and then each source's features. A query column whose
	// values share no type has the type [event.Null].
	Columns event.Schema

	store   *spill.Store
	table   *input.Table
	queries *spill.Log
	answers spill.Runs
	// There is a row for each of count queries, with an answer from each of the groups.
	count  int64
	groups int
}

func (r *run) result() *Result {
	var computed event.Schema
	for _, i := range r.selected {
		column := r.groups[0].Columns[i]
		computed = append(computed, event.Field{Name: column.Name, Type: column.Type})
	}
	for _, g := range r.groups {
		for i := range computed[:len(r.selected)] {
			for g.features.Index(computed[i].Name) >= 0 {
				computed[i].Name += "_2"
			}
		}
		computed = slices.Concat(computed, g.features)
	}
	r.summary.SpilledBytes = r.store.Spilled()
	return &Result{
		Summary: r.summary, Columns: r.table.Schema(computed...),
		store: r.store, table: r.table, queries: r.columns, answers: r.answers, count: r.summary.Rows, groups: len(r.groups),
	}
}

// Each calls visit for each row, in the order of the queries, until that returns an error. The
// row is reused for the next call, but the values in it stay valid.
func (r *Result) Each(ctx context.Context, visit func(event.Row) error) error {
	if r.store == nil {
		return errors.New("the backfill's result is closed")
	}
	queries, answers := r.queries.Cursor(), r.answers.Merge()
	var row, selected event.Row
	for range r.count {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		data, err := queries.Next()
		if err != nil {
			return err
		}
		selected, data = packed.Read(selected[:0], data)
		row, _ = packed.Read(row[:0], data)
		row = append(r.table.Conform(row), selected...)
		for range r.groups {
			if _, data, err = answers.Next(); err != nil {
				return err
			}
			row, _ = packed.Read(row, data)
		}
		if err := visit(row); err != nil {
			return err
		}
	}
	return nil
}

// Save writes the rows to a file, which appears only once it is complete. Its extension gives the
// format. In CSV, text that a spreadsheet would run as a formula gets an apostrophe in front.
func (r *Result) Save(ctx context.Context, path string) error {
	format, err := output.FormatOf(path)
	if err != nil {
		return err
	}
	file, err := output.Create(path)
	if err != nil {
		return err
	}
	defer file.Discard()
	if err := r.Each(ctx, file.Rows(format, r.Columns).WriteRow); err != nil {
		return err
	}
	return file.Commit()
}

// Close frees the rows, and removes any temporary file. The summary and the columns stay.
func (r *Result) Close() error {
	store := r.store
	if *r = (Result{Summary: r.Summary, Columns: r.Columns}); store == nil {
		return nil
	}
	return store.Close()
}
