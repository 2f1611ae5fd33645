package frame

import (
	"encoding/binary"
	"fmt"
)

// AppendLong appends an Avro long.
func AppendLong(dst []byte, n int64) []byte { return binary.AppendVarint(dst, n) }

// AppendBool appends an Avro boolean.
func AppendBool(dst []byte, b bool) []byte {
	if b {
		return append(dst, 1)
	}
	return append(dst, 0)
}

// AppendBytes appends Avro bytes, or a string.
func AppendBytes[T ~string | ~[]byte](dst []byte, b T) []byte {
	return append(AppendLong(dst, int64(len(b))), b...)
}

// AppendArray appends an Avro array, as one block.
func AppendArray[T any](dst []byte, items []T, appendItem func([]byte, T) []byte) []byte {
	if len(items) > 0 {
		dst = AppendLong(dst, int64(len(items)))
	}
	for _, item := range items {
		dst = appendItem(dst, item)
	}
	return append(dst, 0)
}

// Reader reads Avro values. It keeps its first error and returns zeros from then on, and it
// checks every count against the bytes that are left.
type Reader struct {
	Rest []byte
	Err  error
}

// Require fails the reader unless ok.
func (r *Reader) Require(ok bool) {
	if !ok && r.Err == nil {
		r.Rest, r.Err = nil, fmt.Errorf("%w: they do not fit their schema", ErrDamaged)
	}
}

// Long reads a long.
func (r *Reader) Long() int64 {
	n, size := binary.Varint(r.Rest)
	if r.Require(size > 0); r.Err != nil {
		return 0
	}
	r.Rest = r.Rest[size:]
	return n
}

// Take returns the next n bytes, which are part of the input, or nil.
func (r *Reader) Take(n int64) []byte {
	if r.Require(0 <= n && n <= int64(len(r.Rest))); r.Err != nil {
		return nil
	}
	taken := r.Rest[:n:n]
	r.Rest = r.Rest[n:]
	return taken
}

// Bool reads a boolean.
func (r *Reader) Bool() bool {
	b := r.Take(1)
	r.Require(b != nil && b[0] <= 1)
	return r.Err == nil && b[0] == 1
}

// Bytes reads bytes or a string. The result is part of the input.
func (r *Reader) Bytes() []byte { return r.Take(r.Long()) }

// Array calls item for each item of an array. Each must take a byte at least.
func (r *Reader) Array(item func()) {
	for n := r.Long(); n != 0; n = r.Long() {
		r.Require(0 < n && n <= int64(len(r.Rest)))
		for ; n > 0 && r.Err == nil; n-- {
			before := len(r.Rest)
			item()
			r.Require(len(r.Rest) < before)
		}
	}
}

// Finish returns the reader's error, or one if bytes are left over.
func (r *Reader) Finish() error {
	r.Require(len(r.Rest) == 0)
	return r.Err
}
