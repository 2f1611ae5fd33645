// Package rowfile turns users' files into typed rows.
//
// [Open] picks the format by the file's extension, and uses the names in [Columns] to find the
// header and the separator. A file as a spreadsheet saved it gives the same rows as a clean one;
// what could mean two things is refused. docs/files.md has the rules.
package rowfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sawtile/sawtile/event"
)

// Columns says what to read from a file.
type Columns struct {
	// Required are the columns that the file must have: under From if that is set and present,
	// else under Name.
	Required event.Schema
	// Optional columns are typed if the file has them.
	Optional event.Schema
	// Needed names the required columns that some row must mention in a format without a header,
	// where any other column may be absent throughout.
	Needed []string
	// Nulls are further spellings of null, for every column.
	Nulls []string
	// Others asks for [Record.Columns].
	Others bool
}

// declared returns the required fields, then the optional ones that will be returned.
func (c *Columns) declared() event.Schema {
	fields := slices.Clone(c.Required)
	for _, field := range c.Optional {
		if c.Others && fields.Index(field.Name) < 0 {
			fields = append(fields, field)
		}
	}
	return fields
}

// Record is one row of a file.
type Record struct {
	// Line is the line on which the row starts, from 1.
	Line int
	// Row has one valid value for each required field.
	Row event.Row
	// Columns, if asked for, has all of the row's columns in file order, no name twice: declared
	// ones typed and under the definition's name, the rest as the file has them.
	Columns []event.Entry
}

// RowError reports one bad row. The rows after it can still be read.
type RowError struct {
	Path string
	Line int
	// Column is the file's name for the column at fault, or empty if the whole row is.
	Column string
	Err    error
}

func (e *RowError) Error() string {
	if e.Column == "" {
		return fmt.Sprintf("%s: line %d: %v", e.Path, e.Line, e.Err)
	}
	return fmt.Sprintf("%s: line %d, column %q: %v", e.Path, e.Line, e.Column, e.Err)
}

// Unwrap returns the cause.
func (e *RowError) Unwrap() error { return e.Err }

func isRowError(err error) bool {
	_, ok := errors.AsType[*RowError](err)
	return ok
}

// format reads the rows of one kind of file.
type format interface {
	// read sets one value for each declared field. A RowError comes without its path and line.
	read(values event.Row) error
	// appendColumns appends every column of the row just read.
	appendColumns(dst []event.Entry, values event.Row) []event.Entry
}

// Reader reads the rows of one file. It is not safe for concurrent use.
type Reader struct {
	file   *os.File
	text   *text
	format format
	others bool
	values event.Row
	record Record
	units  unitCheck
	err    error // the end of the file, or what stopped the reading
}

// Open opens a CSV file (.csv, .tsv, .txt) or a JSON Lines file (.jsonl, .ndjson).
func Open(path string, columns Columns) (*Reader, error) {
	var newFormat func(*text, *Columns) (format, error)
	switch strings.ToLower(filepath.Ext(path)) {
	case ".csv", ".tsv", ".txt":
		newFormat = newCSV
	case ".jsonl", ".ndjson":
		newFormat = newJSONLines
	default:
		return nil, fmt.Errorf("%s: the extension gives a file's format, and must be .csv, .tsv, .txt, .jsonl or .ndjson", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	fields := columns.declared()
	r := &Reader{
		file:   file,
		text:   newText(file),
		others: columns.Others,
		values: make(event.Row, len(fields)),
		units:  newUnitCheck(fields),
	}
	if r.format, err = newFormat(r.text, &columns); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	r.record.Row = slices.Clip(r.values[:len(columns.Required)])
	return r, nil
}

// Next returns the next row, or [io.EOF] after the last. After a [*RowError] it can be called
// again; any other error is final. The next call reuses the record and its slices, but the values
// in them stay valid.
func (r *Reader) Next() (*Record, error) {
	if r.err != nil {
		return nil, r.err
	}
	if err := r.format.read(r.values); err != nil {
		return nil, r.locate(err)
	}
	r.units.observe(r.values)
	r.record.Line = r.text.rowLine
	if r.others {
		r.record.Columns = r.format.appendColumns(r.record.Columns[:0], r.values)
	}
	return &r.record, nil
}

// locate says where err happened, and keeps it if it is final.
func (r *Reader) locate(err error) error {
	if bad, ok := errors.AsType[*RowError](err); ok {
		bad.Path, bad.Line = r.file.Name(), r.text.rowLine
		return bad
	}
	if errors.Is(err, io.EOF) {
		err = r.units.verdict()
	}
	r.err = io.EOF
	if err != nil {
		r.err = fmt.Errorf("%s: %w", r.file.Name(), err)
	}
	return r.err
}

// Text returns the last row, good or bad, as it stood in the file, without its line ending.
func (r *Reader) Text() string { return strings.Clone(r.text.row) }

// Close closes the file.
func (r *Reader) Close() error { return r.file.Close() }
