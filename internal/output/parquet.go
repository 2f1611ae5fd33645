package output

import (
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
	parquetBatchBytes = 1 << 20
	// rowGroupBytes is measured after compression. One row group is held in memory.
	rowGroupBytes = 16 << 20
)

// parquetEncoder fills pages itself, and leaves their headers and the footer to the library. The
// library's writer would sort the columns by name, and copy each value twice on its way to a page.
type parquetEncoder struct {
	schema *parquetSchema
	batch  *parquetBatch
	spares spares[parquetBatch]

	// The rest belongs to the task that is writing.
	w      io.Writer
	offset int64
	chunks []chunk
	group  format.RowGroup
	footer format.FileMetaData
}

type parquetBatch struct {
	pages      []page
	rows, size int
	buffers    pageBuffers
}

// chunk is one leaf's part of a row group.
type chunk struct {
	pages              []byte
	size, count, nulls int64
}

func newParquet(w io.Writer, schema event.Schema) *parquetEncoder {
	e := &parquetEncoder{schema: newParquetSchema(schema), w: w}
	e.chunks, e.batch = make([]chunk, len(e.schema.leaves)), e.newBatch()
	return e
}

func (e *parquetEncoder) newBatch() *parquetBatch {
	b := e.spares.get()
	if b.rows, b.size = 0, 0; b.pages == nil {
		b.pages = make([]page, len(e.schema.leaves))
	}
	return b
}

func (e *parquetEncoder) add(row event.Row) bool {
	b, size := e.batch, len(row)
	for i, v := range row {
		switch n := &e.schema.fields[i]; {
		case n.elem != nil:
			size += shred(b.pages, n, v, 0)
		case v.IsNull():
			p := &b.pages[n.first]
			p.definitions = append(p.definitions, 0)
		default:
			p := &b.pages[n.first]
			p.definitions = append(p.definitions, 1)
			size += p.appendValue(n.kind, v)
		}
	}
	b.rows, b.size = b.rows+1, b.size+size
	return b.size >= parquetBatchBytes
}

func (e *parquetEncoder) cut() task {
	b := e.batch
	e.batch = e.newBatch()
	var err error
	return task{
		encode: func() {
			for i := range b.pages {
				err = errors.Join(err, b.pages[i].encode(&e.schema.leaves[i], &b.buffers))
			}
		},
		write: func() error {
			defer e.spares.put(b)
			if err != nil || b.rows == 0 {
				return err
			}
			return e.gather(b)
		},
	}
}

func (e *parquetEncoder) gather(b *parquetBatch) error {
	e.group.NumRows += int64(b.rows)
	for i := range b.pages {
		p, c := &b.pages[i], &e.chunks[i]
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
