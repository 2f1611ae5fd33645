package output

import (
	"bytes"
	"io"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"

	"github.com/sawtile/sawtile/event"
	"github.com/sawtile/sawtile/internal/packed"
)

const textBatchBytes = 128 << 10

// textEncoder writes a line for each row.
type textEncoder struct {
	w          io.Writer
	appendLine func(dst []byte, row event.Row) []byte
	gzipped    bool
	batch      *textBatch
	spares     spares[textBatch]
}

type textBatch struct {
	rows, text []byte
	zipped     bytes.Buffer
	zipper     *gzip.Writer
}

func newText(w io.Writer, format Format, schema event.Schema, escaped *atomic.Int64) *textEncoder {
	e := &textEncoder{w: w, gzipped: format.gzipped, batch: new(textBatch)}
	if format.separator == 0 {
		e.appendLine = jsonLines(schema)
		return e
	}
	e.appendLine = (&csvLines{format: format, escaped: escaped}).appendLine
	header := make(event.Row, len(schema))
	for i := range schema {
		header[i] = event.StringValue(schema[i].Name)
	}
	e.add(header)
	return e
}

func (e *textEncoder) add(row event.Row) bool {
	e.batch.rows = packed.Append(e.batch.rows, row)
	return len(e.batch.rows) >= textBatchBytes
}

func (e *textEncoder) cut() task {
	b := e.batch
	e.batch = e.spares.get()
	var encoded []byte
	return task{
		encode: func() { encoded = e.encode(b) },
		write: func() error {
			defer e.spares.put(b)
			_, err := e.w.Write(encoded)
			return err
		},
	}
}

func (e *textEncoder) encode(b *textBatch) []byte {
	var row event.Row
	b.text = b.text[:0]
	for rest := b.rows; len(rest) > 0; {
		row, rest = packed.Read(row[:0], rest)
		b.text = e.appendLine(b.text, row)
	}
	if b.rows = b.rows[:0]; !e.gzipped {
		return b.text
	}
	// A gzip file may be several, end to end. Writing to memory cannot fail.
	if b.zipped.Reset(); b.zipper == nil {
		b.zipper = gzip.NewWriter(&b.zipped)
	}
	b.zipper.Reset(&b.zipped)
	_, _ = b.zipper.Write(b.text)
	_ = b.zipper.Close()
	return b.zipped.Bytes()
}

func (e *textEncoder) finish() error { return nil }

func jsonLines(schema event.Schema) func(dst []byte, row event.Row) []byte {
	labels := make([][]byte, len(schema))
	for i := range schema {
		if i > 0 {
			labels[i] = []byte{','}
		}
		labels[i] = append(event.StringValue(schema[i].Name).AppendJSON(labels[i]), ':')
	}
	return func(dst []byte, row event.Row) []byte {
		dst = append(dst, '{')
		for i, v := range row {
			dst = v.AppendJSON(append(dst, labels[i]...))
		}
		return append(dst, "}\n"...)
	}
}
