package kernel

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/sawtile/sawtile/event"
)

var errDamaged = errors.New("the encoded state is damaged")

func appendInt(dst []byte, n int64) []byte { return binary.AppendVarint(dst, n) }

func appendCount(dst []byte, n int) []byte { return appendInt(dst, int64(n)) }

func appendBool(dst []byte, b bool) []byte { return append(dst, byte(event.BoolValue(b).Int())) }

// appendBranch picks the first or second branch of a union.
func appendBranch(dst []byte, second bool) []byte {
	return appendInt(dst, event.BoolValue(second).Int())
}

// appendArray writes the items as one block.
func appendArray[T any](dst []byte, items []T, appendItem func([]byte, T) []byte) []byte {
	if len(items) > 0 {
		dst = appendCount(dst, len(items))
	}
	for _, item := range items {
		dst = appendItem(dst, item)
	}
	return append(dst, 0)
}

func appendFloat(dst []byte, f float64) []byte {
	return binary.LittleEndian.AppendUint64(dst, math.Float64bits(f))
}

func appendBytes[T string | []byte](dst []byte, b T) []byte {
	return append(appendCount(dst, len(b)), b...)
}

func appendWords(dst []byte, words []uint64) []byte {
	for _, w := range words {
		dst = binary.LittleEndian.AppendUint64(dst, w)
	}
	return dst
}

// appendScalar writes a value that is not null. Its type is known to the reader.
func appendScalar(dst []byte, v event.Value) []byte {
	switch v.Kind() {
	case event.String, event.Bytes:
		return appendBytes(dst, v.Text())
	case event.Double:
		return appendFloat(dst, v.Float())
	case event.Timestamp:
		return appendInt(dst, v.Millis())
	case event.Bool:
		return appendBool(dst, v.Bool())
	default:
		return appendInt(dst, v.Int())
	}
}

// reader keeps its first error and returns zeros from then on.
type reader struct {
	rest []byte
	err  error
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.rest, r.err = nil, err
	}
}

func (r *reader) require(ok bool) {
	if !ok {
		r.fail(errDamaged)
	}
}

func (r *reader) int() int64 {
	if len(r.rest) > 0 && r.rest[0] < 0x80 {
		b := int64(r.rest[0])
		r.rest = r.rest[1:]
		return b>>1 ^ -(b & 1)
	}
	n, size := binary.Varint(r.rest)
	if size <= 0 {
		r.fail(errDamaged)
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// count reads a number of items. Each takes a byte at least, so a false count allocates nothing.
func (r *reader) count(limit int) int {
	n := r.int()
	if n < 0 || n > int64(min(limit, len(r.rest))) {
		r.fail(errDamaged)
		return 0
	}
	return int(n)
}

// array calls item for each item of an array, which has one block at most.
func (r *reader) array(limit int, item func()) {
	n := r.count(limit)
	for i := 0; i < n && r.err == nil; i++ {
		item()
	}
	r.require(n == 0 || r.int() == 0)
}

func (r *reader) time() int64 { return r.scalar(event.Timestamp).Millis() }

func (r *reader) positive() int64 {
	n := r.int()
	r.require(n > 0)
	return n
}

func (r *reader) natural() int64 {
	n := r.int()
	r.require(n >= 0)
	return n
}

// bool reads the byte 0 or 1, which as a long would be 0 or -1.
func (r *reader) bool() bool {
	n := r.int()
	r.require(n == 0 || n == -1)
	return n == -1
}

func (r *reader) branch() bool {
	n := r.int()
	r.require(n == 0 || n == 1)
	return n == 1
}

func (r *reader) word() uint64 {
	if len(r.rest) < 8 {
		r.fail(errDamaged)
		return 0
	}
	w := binary.LittleEndian.Uint64(r.rest)
	r.rest = r.rest[8:]
	return w
}

func (r *reader) words(into []uint64) {
	for i := range into {
		into[i] = r.word()
	}
}

func (r *reader) float() float64 { return math.Float64frombits(r.word()) }

// bytes returns a part of the input.
func (r *reader) bytes() []byte {
	n := r.count(math.MaxInt)
	b := r.rest[:n:n]
	r.rest = r.rest[n:]
	return b
}

func (r *reader) scalar(t event.Type) (v event.Value) {
	switch t {
	case event.String:
		v = event.StringValue(string(r.bytes()))
	case event.Bytes:
		v = event.BytesValue(r.bytes())
	case event.Double:
		v = event.DoubleValue(r.float())
	case event.Timestamp:
		v = event.MillisValue(r.int())
	case event.Bool:
		v = event.BoolValue(r.bool())
	default:
		v = event.IntValue(r.int())
	}
	r.require(!v.IsNull() && (t != event.Timestamp || t.Check(v) == nil))
	return v
}
