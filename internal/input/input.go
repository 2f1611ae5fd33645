// Package input reads a definition's events and queries from files.
package input

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/sawtile/sawtile/event"
	"github.com/sawtile/sawtile/internal/plan"
	"github.com/sawtile/sawtile/internal/rowfile"
)

// File is a file to read.
type File struct {
	Path string
	// OnInvalid is given each bad row with its text, and returns nil to go on. If it is nil, a
	// bad row stops the reading.
	OnInvalid func(fault *rowfile.RowError, text string) error
}

// invalidError is how a visitor refuses a row.
type invalidError struct{ error }

// Invalid marks a visitor's error as a fault of the row.
func Invalid(err error) error { return invalidError{err} }

// scan calls visit for each good row, with its number from 1 among all rows. It returns the
// number of bad ones.
func (f File) scan(ctx context.Context, columns rowfile.Columns, visit func(number int64, r *rowfile.Record) error) (invalid int64, _ error) {
	reader, err := rowfile.Open(f.Path, columns)
	if err != nil {
		return 0, err
	}
	defer reader.Close()
	for number := int64(1); ctx.Err() == nil; number++ {
		record, err := reader.Next()
		if err == nil {
			if err = visit(number, record); err == nil {
				continue
			}
			if refused, ok := errors.AsType[invalidError](err); ok {
				err = f.rowError(record.Line, refused.error)
			}
		} else if errors.Is(err, io.EOF) {
			return invalid, nil
		}
		fault, ok := errors.AsType[*rowfile.RowError](err)
		if !ok || f.OnInvalid == nil {
			return invalid, err
		}
		invalid++
		if err := f.OnInvalid(fault, reader.Text()); err != nil {
			return invalid, err
		}
	}
	return invalid, context.Cause(ctx)
}

func (f File) rowError(line int, err error) *rowfile.RowError {
	if field, ok := err.(*event.FieldError); ok { //nolint:errorlint // a wrapper's words would be lost
		return &rowfile.RowError{Path: f.Path, Line: line, Column: field.Field, Err: field.Err}
	}
	return &rowfile.RowError{Path: f.Path, Line: line, Err: err}
}

// Event is a valid row of an events file. It is reused for the next.
type Event struct {
	plan.Event
	// Outcome is Filtered, NoKey or Accepted.
	Outcome event.Outcome
	// Number counts the file's rows from 1, the bad ones too.
	Number int64
	Line   int
	// Columns has all of the row's columns, if they were asked for.
	Columns []event.Entry
}

// Events calls visit for each valid event, prepared, and returns the number of invalid ones.
func (f File) Events(ctx context.Context, in *plan.Intake, withColumns bool, visit func(*Event) error) (invalid int64, _ error) {
	columns := rowfile.Columns{Required: in.Fields, Nulls: in.Nulls, Others: withColumns}
	for _, i := range append([]int{in.Time}, in.Keys...) {
		if i < len(in.Fields) {
			columns.Needed = append(columns.Needed, in.Fields[i].Name)
		}
	}
	e := Event{Event: in.NewEvent()}
	return f.scan(ctx, columns, func(number int64, record *rowfile.Record) (err error) {
		copy(e.Row, record.Row)
		if e.Outcome, err = in.Prepare(&e.Event); err != nil {
			return Invalid(err)
		}
		e.Number, e.Line, e.Columns = number, record.Line, record.Columns
		return visit(&e)
	})
}

// Queries calls visit for each valid row of a queries file. Its Row has only the key, time and
// request columns. It returns the number of invalid rows.
func (f File) Queries(ctx context.Context, p *plan.Plan, visit func(*Event) error) (invalid int64, _ error) {
	positions := p.QueryColumns()
	columns := rowfile.Columns{Nulls: p.Nulls, Others: true}
	for _, i := range positions {
		columns.Required = append(columns.Required, p.Columns[i])
	}
	columns.Needed = columns.Required.Names()
	for i, field := range p.Fields {
		if !slices.Contains(positions, i) {
			columns.Optional = append(columns.Optional, field)
		}
	}
	e := Event{Event: p.NewEvent()}
	return f.scan(ctx, columns, func(number int64, record *rowfile.Record) (err error) {
		for n, i := range positions {
			e.Row[i] = record.Row[n]
		}
		if e.Outcome, err = p.Locate(&e.Event); err != nil {
			return Invalid(err)
		}
		e.Number, e.Line, e.Columns = number, record.Line, record.Columns
		return visit(&e)
	})
}
