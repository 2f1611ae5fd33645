// Package packed turns rows of values into few bytes and back, for the process's own use.
package packed

import (
	"encoding/binary"
	"math"

	"github.com/sawtile/sawtile/event"
)

// Append appends a row to dst.
func Append(dst []byte, row []event.Value) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(row)))
	for i := range row {
		switch v := &row[i]; v.Kind() {
		case event.Null:
			dst = append(dst, byte(event.Null))
		case event.Double:
			dst = binary.LittleEndian.AppendUint64(append(dst, byte(event.Double)), math.Float64bits(v.Float()))
		case event.Timestamp:
			dst = binary.LittleEndian.AppendUint64(append(dst, byte(event.Timestamp)), uint64(v.Millis()))
		case event.Int, event.Bool:
			dst = binary.AppendVarint(append(dst, byte(v.Kind())), v.Int())
		case event.String, event.Bytes:
			dst = appendText(append(dst, byte(v.Kind())), v.Text())
		case event.List:
			dst = Append(append(dst, byte(event.List)), v.List())
		case event.Map:
			dst = binary.AppendUvarint(append(dst, byte(event.Map)), uint64(len(v.Map())))
			for _, e := range v.Map() {
				dst = Append(appendText(dst, e.Key), []event.Value{e.Value})
			}
		}
	}
	return dst
}

func appendText(dst []byte, text string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

// Read appends the values of the row at the front of src to dst, and returns what follows the row.
// The values share no memory with src. It must come from [Append], and so nothing is checked.
func Read(dst []event.Value, src []byte) (_ []event.Value, rest []byte) {
	count, at := binary.Uvarint(src)
	for range count {
		var v event.Value
		kind := event.Type(src[at])
		switch at++; kind {
		case event.Null:
		case event.Double:
			v, at = event.DoubleValue(math.Float64frombits(binary.LittleEndian.Uint64(src[at:]))), at+8
		case event.Timestamp:
			v, at = event.MillisValue(int64(binary.LittleEndian.Uint64(src[at:]))), at+8
		case event.Int:
			n, size := binary.Varint(src[at:])
			v, at = event.IntValue(n), at+size
		case event.Bool:
			v, at = event.BoolValue(src[at] != 0), at+1
		default:
			v, src = readSized(kind, src[at:])
			at = 0
		}
		dst = append(dst, v)
	}
	return dst, src[at:]
}

func readSized(kind event.Type, src []byte) (_ event.Value, rest []byte) {
	length, at := binary.Uvarint(src)
	switch kind {
	case event.String:
		return event.StringValue(string(src[at:][:length])), src[at:][length:]
	case event.Bytes:
		return event.BytesValue(src[at:][:length]), src[at:][length:]
	case event.List:
		items, rest := Read(make([]event.Value, 0, length), src)
		return event.ListValue(items), rest
	}
	entries, value := make([]event.Entry, length), make([]event.Value, 1)
	rest = src[at:]
	for i := range entries {
		var key event.Value
		key, rest = readSized(event.String, rest)
		value, rest = Read(value[:0], rest)
		entries[i] = event.Entry{Key: key.Text(), Value: value[0]}
	}
	return event.MapValue(entries), rest
}
