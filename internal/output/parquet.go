package output

import (
	"encoding/binary"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/sawtile/sawtile/event"
)

const (
	parquetMagic = "PAR1"
	// A batch gives each column one page. It is small enough to stay in the processor's cache.
	parquetBatchBytes = 512 << 10
	// rowGroupBytes is measured after compression. One row group is held in memory.
	rowGroupBytes = 16 << 20
)

// parquetEncoder fills pages itself, and leaves their headers and the footer to the library. The
// library's writer would sort the columns by name, and copy each value twice on its way to a page.
type parquetEncoder struct {
	schema *parquetSchema

	// The rest belongs to the batch that is being written.
	w      io.Writer
	offset int64
	chunks []chunk
	group  format.RowGroup
	footer format.FileMetaData
}

type parquetBuffers struct {
	pages        []page
	body, levels []byte
}

// chunk is one leaf's part of a row group.
type chunk struct {
	pages              []byte
	size, count, nulls int64
}

func newParquet(w io.Writer, schema event.Schema) *parquetEncoder {
	e := &parquetEncoder{schema: newParquetSchema(schema), w: w}
	e.chunks = make([]chunk, len(e.schema.leaves))
	return e
}

func (e *parquetEncoder) encode(b *batch) (write func() error) {
	if len(b.starts) == 0 {
		return func() error { return nil }
	}
	buffers := &b.parquet
	if buffers.pages == nil {
		buffers.pages = make([]page, len(e.schema.leaves))
	}
	e.schema.transpose(buffers.pages, b)
	var err error
	for i := 0; i < len(buffers.pages) && err == nil; i++ {
		err = buffers.pages[i].encode(&e.schema.leaves[i], buffers)
	}
	return func() error {
		if err != nil {
			return err
		}
		return e.gather(buffers.pages, len(b.starts))
	}
}

func (e *parquetEncoder) gather(pages []page, rows int) error {
	e.group.NumRows += int64(rows)
	for i := range pages {
		p, c := &pages[i], &e.chunks[i]
		c.pages = append(append(c.pages, p.header...), p.compressed...)
		c.size, c.count, c.nulls = c.size+p.size, c.count+p.count, c.nulls+p.nulls
		e.group.TotalByteSize += p.size
		e.group.TotalCompressedSize += int64(len(p.header) + len(p.compressed))
	}
	if e.group.TotalCompressedSize < rowGroupBytes {
		return nil
	}
	return e.writeGroup()
}

// writeGroup also starts the file, even if there are no rows.
func (e *parquetEncoder) writeGroup() error {
	if e.offset == 0 {
		if err := e.write([]byte(parquetMagic)); err != nil {
			return err
		}
	}
	if e.group.NumRows == 0 {
		return nil
	}
	e.group.FileOffset, e.group.Ordinal = e.offset, int16(len(e.footer.RowGroups))
	for i, c := range e.chunks {
		e.group.Columns = append(e.group.Columns, format.ColumnChunk{MetaData: format.ColumnMetaData{
			Type: e.schema.leaves[i].physical, PathInSchema: e.schema.leaves[i].path,
			Encoding: []format.Encoding{format.Plain, format.RLE}, Codec: format.Snappy,
			NumValues: c.count, Statistics: format.Statistics{NullCount: c.nulls},
			DataPageOffset: e.offset, TotalUncompressedSize: c.size, TotalCompressedSize: int64(len(c.pages)),
		}})
		if err := e.write(c.pages); err != nil {
			return err
		}
		e.chunks[i] = chunk{pages: c.pages[:0]}
	}
	e.footer.NumRows += e.group.NumRows
	e.footer.RowGroups, e.group = append(e.footer.RowGroups, e.group), format.RowGroup{}
	return nil
}

func (e *parquetEncoder) write(data []byte) error {
	n, err := e.w.Write(data)
	e.offset += int64(n)
	return err
}

func (e *parquetEncoder) finish() error {
	if err := e.writeGroup(); err != nil {
		return err
	}
	e.footer.Version, e.footer.CreatedBy = 1, "sawtile"
	e.footer.Schema, e.footer.KeyValueMetadata = e.schema.elements, e.schema.pandasHints(e.footer.RowGroups)
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &e.footer)
	if err != nil {
		return err
	}
	return e.write(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), parquetMagic...))
}
