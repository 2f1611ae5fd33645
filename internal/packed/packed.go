// Package packed holds many rows of values in little memory, and out of the garbage collector's sight.
package packed

import (
	"encoding/binary"
	"math"
	"unsafe"

	"github.com/sawtile/sawtile/event"
)

const chunkSize = 1 << 20

// Rows only grows. The zero value is empty.
type Rows struct {
	chunks [][]byte
	buffer []byte
}

// Ref finds a row again.
type Ref struct{ chunk, offset uint32 }

// Append stores a row.
func (r *Rows) Append(row []event.Value) Ref {
	r.buffer = appendList(r.buffer[:0], row)
	last := len(r.chunks) - 1
	if last < 0 || len(r.buffer) > cap(r.chunks[last])-len(r.chunks[last]) {
		r.chunks = append(r.chunks, make([]byte, 0, max(chunkSize, len(r.buffer))))
		last++
	}
	ref := Ref{uint32(last), uint32(len(r.chunks[last]))}
	r.chunks[last] = append(r.chunks[last], r.buffer...)
	return ref
}

// Get appends a stored row's values to dst.
func (r *Rows) Get(dst []event.Value, ref Ref) []event.Value {
	c := cursor(r.chunks[ref.chunk][ref.offset:])
	return c.list(dst)
}

func appendList(dst []byte, items []event.Value) []byte {
	dst = binary.AppendVarint(dst, int64(len(items)))
	for _, item := range items {
		dst = appendValue(dst, item)
	}
	return dst
}

func appendText(dst []byte, text string) []byte {
	return append(binary.AppendVarint(dst, int64(len(text))), text...)
}

func appendValue(dst []byte, v event.Value) []byte {
	dst = append(dst, byte(v.Kind()))
	switch v.Kind() {
	case event.String, event.Bytes:
		return appendText(dst, v.Text())
	case event.Int, event.Bool:
		return binary.AppendVarint(dst, v.Int())
	case event.Timestamp:
		return binary.AppendVarint(dst, v.Millis())
	case event.Double:
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(v.Float()))
	case event.List:
		return appendList(dst, v.List())
	case event.Map:
		dst = binary.AppendVarint(dst, int64(len(v.Map())))
		for _, e := range v.Map() {
			dst = appendValue(appendText(dst, e.Key), e.Value)
		}
	}
	return dst
}

// cursor reads bytes that this package wrote, and so checks nothing.
type cursor []byte

func (c *cursor) take(n int) []byte {
	taken := (*c)[:n]
	*c = (*c)[n:]
	return taken
}

func (c *cursor) int() int64 {
	n, size := binary.Varint(*c)
	c.take(size)
	return n
}

// text shares the chunk's memory, which never changes once written.
func (c *cursor) text() string {
	b := c.take(int(c.int()))
	return unsafe.String(unsafe.SliceData(b), len(b))
}

func (c *cursor) list(dst []event.Value) []event.Value {
	for range c.int() {
		dst = append(dst, c.value())
	}
	return dst
}

func (c *cursor) value() event.Value {
	switch event.Type(c.take(1)[0]) {
	case event.String:
		return event.StringValue(c.text())
	case event.Bytes:
		return event.BytesValue(c.take(int(c.int())))
	case event.Int:
		return event.IntValue(c.int())
	case event.Bool:
		return event.BoolValue(c.int() != 0)
	case event.Timestamp:
		return event.MillisValue(c.int())
	case event.Double:
		return event.DoubleValue(math.Float64frombits(binary.LittleEndian.Uint64(c.take(8))))
	case event.List:
		return event.ListValue(c.list(nil))
	case event.Map:
		entries := make([]event.Entry, c.int())
		for i := range entries {
			entries[i].Key = c.text()
			entries[i].Value = c.value()
		}
		return event.MapValue(entries)
	default:
		return event.Value{}
	}
}
