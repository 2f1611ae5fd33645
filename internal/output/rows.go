package output

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/sawtile/sawtile/event"
)

// Format says how rows are written. The zero Format is JSON Lines.
type Format struct {
	// KeepFormulas leaves text in a CSV file as it is, even if a spreadsheet would run it.
	KeepFormulas bool

	parquet, gzipped bool
	// separator is set for CSV.
	separator byte
}

var formatsByExtension = map[string]Format{
	".jsonl": {}, ".ndjson": {}, ".csv": {separator: ','}, ".tsv": {separator: '\t'}, ".parquet": {parquet: true},
}

// FormatOf returns the format that a file's extension gives.
func FormatOf(path string) (Format, error) {
	name, gzipped := strings.CutSuffix(strings.ToLower(path), ".gz")
	format, known := formatsByExtension[filepath.Ext(name)]
	if format.gzipped = gzipped; !known || gzipped && format.parquet {
		return Format{}, fmt.Errorf("cannot write %s: the extension gives a file's format, and must be .parquet, "+
			"or .jsonl, .ndjson, .csv or .tsv with or without .gz", path)
	}
	return format, nil
}

// Rows writes rows of one schema. It gathers them in batches, which other goroutines encode. It is
// not safe for concurrent use.
type Rows struct {
	width   int
	encoder encoder
	queue   queue
	escaped atomic.Int64
}

// encoder is a format of rows.
type encoder interface {
	// add copies a row into the batch, and reports whether that is full.
	add(row event.Row) (full bool)
	// cut starts a new batch, and returns the work left for the last.
	cut() task
	// finish writes what follows all the batches.
	finish() error
}

func newRows(w io.Writer, format Format, schema event.Schema) *Rows {
	r := &Rows{width: len(schema), queue: newQueue()}
	if format.parquet {
		r.encoder = newParquet(w, schema)
	} else {
		r.encoder = newText(w, format, schema, &r.escaped)
	}
	return r
}

// WriteRow takes a value for each column, of its type or null, and keeps no part of them. A column
// of type [event.Null] takes any value. An error may be that of an earlier row.
func (r *Rows) WriteRow(row event.Row) error {
	if len(row) != r.width {
		return fmt.Errorf("a row has %d values for %d columns", len(row), r.width)
	}
	if !r.encoder.add(row) {
		return nil
	}
	return r.queue.start(r.encoder.cut())
}

func (r *Rows) close() error {
	if err := r.queue.start(r.encoder.cut()); err != nil {
		return err
	}
	if err := r.queue.wait(); err != nil {
		return err
	}
	return r.encoder.finish()
}
