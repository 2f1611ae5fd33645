package output

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// page is one leaf's part of a batch.
type page struct {
	// values has those that are not null, in the plain encoding, but a bool as a whole byte.
	values []byte
	// definitions has a level for each value or null. So has repetitions, inside a container.
	definitions, repetitions []byte

	// The rest is set by encode.
	header, compressed []byte
	size, count, nulls int64
}

// encode makes a compressed data page of version 1, and empties what it is made from.
func (p *page) encode(l *leaf, buffers *parquetBuffers) error {
	buffers.body = buffers.body[:0]
	if err := errors.Join(buffers.appendLevels(p.repetitions, l.depth), buffers.appendLevels(p.definitions, l.defined)); err != nil {
		return err
	}
	if l.physical == format.Boolean {
		p.values = packBits(p.values)
	}
	buffers.body = append(buffers.body, p.values...)
	p.compressed = s2.EncodeSnappy(p.compressed[:cap(p.compressed)], buffers.body)
	p.count = int64(len(p.definitions))
	p.nulls = p.count - int64(bytes.Count(p.definitions, []byte{l.defined}))
	p.values, p.definitions, p.repetitions = p.values[:0], p.definitions[:0], p.repetitions[:0]

	var err error
	p.header, err = thrift.Marshal(new(thrift.CompactProtocol), &format.PageHeader{
		Type:                 format.DataPage,
		UncompressedPageSize: int32(len(buffers.body)),
		CompressedPageSize:   int32(len(p.compressed)),
		DataPageHeader: thrift.New(format.DataPageHeader{
			NumValues: int32(p.count), Encoding: format.Plain,
			DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
			Statistics: format.Statistics{NullCount: p.nulls},
		}),
	})
	p.size = int64(len(p.header) + len(buffers.body))
	return err
}

func (b *parquetBuffers) appendLevels(levels []byte, highest byte) (err error) {
	if highest > 0 {
		b.levels, err = (&rle.Encoding{BitWidth: bits.Len8(highest)}).EncodeLevels(b.levels, levels)
		b.body = append(binary.LittleEndian.AppendUint32(b.body, uint32(len(b.levels))), b.levels...)
	}
	return err
}

// packBits turns bytes of 0 and 1 into bits, in place.
func packBits(flags []byte) []byte {
	for i, flag := range flags {
		if i%8 == 0 {
			flags[i/8] = 0
		}
		flags[i/8] |= flag << (i % 8)
	}
	return flags[:(len(flags)+7)/8]
}
