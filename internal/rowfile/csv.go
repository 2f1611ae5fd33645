package rowfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sawtile/sawtile/event"
)

// csvFile reads comma-, semicolon- and tab-separated rows.
type csvFile struct {
	text    *text
	header  *header
	row     splitter
	columns []column // the declared columns that the file has
	outputs []output
	wanted  *Columns
	// The numbers of cells that a row may have: with or without the header's unnamed last
	// columns, or as many as the first row has if each row ends in a separator.
	namedWidth, firstWidth int

	sawComma bool      // some number has had a decimal comma
	whole    *evidence // from a second pass, once a cell has needed one
}

// output is one entry of Record.Columns.
type output struct {
	name  string
	cell  int
	value int // its place among the declared fields, or -1
}

func newCSV(t *text, columns *Columns) (format, error) { return openCSV(t, columns) }

func openCSV(t *text, columns *Columns) (*csvFile, error) {
	fields := columns.declared()
	h, err := findHeader(t, fields, len(columns.Required))
	if err != nil {
		return nil, err
	}
	f := &csvFile{text: t, header: h, row: splitter{separator: h.separator}, wanted: columns, namedWidth: filled(h.names)}
	for i, found := range h.matches {
		if found != nil {
			f.columns = append(f.columns, column{field: fields[i], value: i, cell: found[0], name: h.names[found[0]]})
		}
	}
	for i, line := range h.above {
		if f.looksLikeRow(line) {
			return nil, fmt.Errorf("line %d is a row of data, but the header comes after it, on line %d", i+1, h.line)
		}
	}
	f.planOutputs(newNameSet(fields))
	return f, nil
}

func (f *csvFile) planOutputs(names nameSet) {
	declared := make(map[int]bool)
	for _, c := range f.columns {
		declared[c.cell] = true
		f.outputs = append(f.outputs, output{name: c.field.Name, cell: c.cell, value: c.value})
	}
	for cell, name := range f.header.names {
		if !declared[cell] && name != "" {
			f.outputs = append(f.outputs, output{name: names.claim(name), cell: cell, value: -1})
		}
	}
	slices.SortStableFunc(f.outputs, func(a, b output) int { return a.cell - b.cell })
}

func (f *csvFile) read(values event.Row) error {
	cells, err := f.nextCells()
	if err != nil {
		return err
	}
	for i := range f.columns {
		c := &f.columns[i]
		if values[c.value], err = f.parseCell(c, cells[c.cell]); err != nil {
			return c.blame(err)
		}
	}
	return nil
}

func (f *csvFile) appendColumns(dst []event.Entry, values event.Row) []event.Entry {
	for _, out := range f.outputs {
		entry := event.Entry{Key: out.name}
		if out.value >= 0 {
			entry.Value = values[out.value]
		} else if cell := f.row.cells[out.cell]; !f.isNull(cell) {
			entry.Value = event.StringValue(strings.Clone(cell))
		}
		dst = append(dst, entry)
	}
	return dst
}

// nextCells returns the cells of the next row of data, one at least for each named column.
func (f *csvFile) nextCells() ([]string, error) {
	for {
		if err := f.takeRow(); err != nil {
			return nil, err
		}
		cells := f.row.cells
		used := filled(cells)
		if used == 0 || f.header.repeatedBy(cells) || (used == 1 && f.namedWidth > 1 && f.headerComesNext()) {
			continue
		}
		if !utf8.ValidString(f.text.row) {
			return nil, &RowError{Err: errNotUTF8}
		}
		return cells, f.checkWidth(len(cells), used)
	}
}

// takeRow consumes a row or, if its quotes are wrong, only its first line.
func (f *csvFile) takeRow() error {
	ahead, err := f.text.peek()
	if err != nil {
		return err
	}
	length, fault := f.row.split(ahead)
	if fault == nil && f.row.breaks > 0 && f.swallowsRow(ahead[:length]) {
		fault = errUnclosedQuote
	}
	if fault == nil {
		return f.text.take(length, f.row.breaks)
	}
	if _, err := f.text.takeLine(); err != nil {
		return err
	}
	return &RowError{Err: fault}
}

func (f *csvFile) checkWidth(width, used int) error {
	headerWidth := len(f.header.names)
	if f.firstWidth == 0 {
		f.firstWidth = width
	}
	if width == headerWidth || (width == f.firstWidth && width >= f.namedWidth && used <= f.namedWidth) {
		return nil
	}
	hint := ""
	if width > headerWidth {
		hint = fmt.Sprintf("; a cell that holds %q needs quotes", f.header.separator)
	}
	return &RowError{Err: fmt.Errorf("the header has %d columns, but this row has %d%s", headerWidth, width, hint)}
}

// headerComesNext reports whether the last row is a title above a repeat of the header.
func (f *csvFile) headerComesNext() bool {
	rest, next := f.text.unread, splitter{separator: f.row.separator}
	for range maxHeaderLine {
		var line string
		line, rest = cutLine(rest)
		if _, err := next.split(line); err != nil || filled(next.cells) > 0 {
			return err == nil && f.header.repeatedBy(next.cells)
		}
	}
	return false
}

// swallowsRow tells two stray quotes on different rows from a cell with a line break in it: its
// first line is as wide as a row already, and the next reads as one.
func (f *csvFile) swallowsRow(row string) bool {
	first, rest := cutLine(row)
	second, _ := cutLine(strings.TrimLeft(rest, "\r\n"))
	return strings.Count(first, string(f.row.separator)) >= f.namedWidth-1 && f.looksLikeRow(strings.ReplaceAll(second, `"`, ""))
}

// looksLikeRow reports whether line has a row's width, and a time where one belongs.
func (f *csvFile) looksLikeRow(line string) bool {
	row := splitter{separator: f.row.separator}
	if _, err := row.split(line); err != nil || len(row.cells) < f.namedWidth || filled(row.cells) > len(f.header.names) {
		return false
	}
	return filled(row.cells) > 1 && slices.ContainsFunc(f.columns, func(c column) bool { return c.holdsTime(row.cells[c.cell]) })
}

func isRowError(err error) bool {
	_, ok := errors.AsType[*RowError](err)
	return ok
}
