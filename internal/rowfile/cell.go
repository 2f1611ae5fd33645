package rowfile

import (
	"slices"
	"strings"

	"github.com/sawtile/sawtile/event"
)

// column is a declared column of a CSV file.
type column struct {
	field event.Field
	name  string // as the header has it
	cell  int    // its place in the file's rows
	value int    // its place among the declared fields
}

func (c *column) blame(err error) error { return &RowError{Column: c.name, Err: err} }

func (c *column) holdsTime(cell string) bool {
	_, err := c.field.Parse(cell)
	return c.field.Type == event.Timestamp && err == nil
}

func (f *csvFile) isNull(cell string) bool { return cell == "" || slices.Contains(f.nulls, cell) }

func (f *csvFile) parseCell(c *column, cell string) (event.Value, error) {
	if f.isNull(cell) {
		return event.Value{}, nil
	}
	if c.field.Type == event.String {
		return event.StringValue(strings.Clone(cell)), nil
	}
	switch cell = trimPadding(cell); cell {
	case "", "NA", "N/A", "null", "NULL", `\N`:
		return event.Value{}, nil
	}
	v, err := c.field.Parse(cell)
	if err == nil {
		err = c.field.Type.Check(v)
	}
	return v, err
}
