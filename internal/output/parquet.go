package output

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/sawtile/sawtile/event"
)

const (
	parquetMagic = "PAR1"
	// A batch gives each column one page. It is small enough to stay in the processor's cache.
	parquetBatchBytes = 512 << 10
	// A row group, which is held in memory, ends at either limit. Bytes count after compression.
	rowGroupBytes, rowGroupRows = 12 << 20, 1 << 20
)

// parquetEncoder fills pages itself, and leaves their headers and the footer to the library. The
// library's writer would sort the columns by name, and copy each value twice on its way to a page.
type parquetEncoder struct {
	schema *parquetSchema
	chunks []chunk

	// The rest belongs to the batch that is being written. Nothing is written after err.
	w      io.Writer
	offset int64
	err    error
	// The chunks have this many rows and bytes.
	rows, gathered int64
	footer         format.FileMetaData
	dictionaryPage stored
	compressed     []byte
}

func newParquet(w io.Writer, schema event.Schema) *parquetEncoder {
	e := &parquetEncoder{schema: newParquetSchema(schema), w: w}
	e.chunks = make([]chunk, len(e.schema.leaves))
	for i := range e.chunks {
		l := &e.schema.leaves[i]
		e.chunks[i].leaf = l
		e.chunks[i].plain.Store(l.physical != format.Int64 && l.physical != format.Double)
	}
	return e
}

func (e *parquetEncoder) encode(b *batch) (write func() error) {
	if len(b.starts) == 0 {
		return func() error { return nil }
	}
	buffers := &b.parquet
	if buffers.pages == nil {
		buffers.pages = make([]page, len(e.chunks))
	}
	e.schema.transpose(buffers.pages, b)
	var err error
	for i := range e.chunks {
		if c := &e.chunks[i]; c.plain.Load() {
			err = errors.Join(err, buffers.pages[i].encode(c.leaf, nil, buffers))
		}
	}
	return func() error {
		e.fail(err)
		for i := range e.chunks {
			size, err := e.chunks[i].add(&buffers.pages[i], buffers)
			e.gathered += size
			e.fail(err)
		}
		if e.rows += int64(len(b.starts)); e.gathered >= rowGroupBytes || e.rows >= rowGroupRows {
			e.writeGroup()
		}
		return e.err
	}
}

// writeGroup also starts the file, even if there are no rows.
func (e *parquetEncoder) writeGroup() {
	if e.offset == 0 {
		e.write([]byte(parquetMagic))
	}
	if e.rows == 0 {
		return
	}
	group := format.RowGroup{NumRows: e.rows, FileOffset: e.offset, Ordinal: int16(len(e.footer.RowGroups))}
	for i := range e.chunks {
		meta := e.chunks[i].flush(e)
		group.Columns = append(group.Columns, format.ColumnChunk{MetaData: meta})
		group.TotalByteSize += meta.TotalUncompressedSize
		group.TotalCompressedSize += meta.TotalCompressedSize
	}
	e.footer.NumRows, e.footer.RowGroups = e.footer.NumRows+e.rows, append(e.footer.RowGroups, group)
	e.rows, e.gathered = 0, 0
}

func (e *parquetEncoder) fail(err error) { e.err = cmp.Or(e.err, err) }

func (e *parquetEncoder) write(data []byte) {
	if e.offset += int64(len(data)); e.err == nil {
		_, e.err = e.w.Write(data)
	}
}

func (e *parquetEncoder) finish() error {
	e.writeGroup()
	e.footer.Version, e.footer.CreatedBy = 1, "sawtile"
	e.footer.Schema, e.footer.KeyValueMetadata = e.schema.elements, e.schema.pandasHints(e.footer.RowGroups)
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &e.footer)
	e.fail(err)
	e.write(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), parquetMagic...))
	return e.err
}
