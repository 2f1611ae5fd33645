package avrorow

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/sawtile/sawtile/internal/decoding"
)

var (
	errCutShort = errors.New("the Avro record is cut short, or was written with another schema")
	errOverflow = errors.New("the Avro record has a number too large for its type")
)

// reader keeps its first error, and has no bytes left from then on.
type reader struct {
	buf   []byte
	at    int
	depth int
	err   error
}

func (r *reader) fail(err error) {
	if r.buf, r.at = nil, 0; r.err == nil {
		r.err = err
	}
}

func (r *reader) left() int64 { return int64(len(r.buf) - r.at) }

func (r *reader) long() int64 {
	n, size := binary.Varint(r.buf[r.at:])
	switch {
	case size > 0:
		r.at += size
		return n
	case size == 0:
		r.fail(errCutShort)
	default:
		r.fail(errOverflow)
	}
	return 0
}

// take returns the next n bytes, which are part of the input.
func (r *reader) take(n int64) []byte {
	if n < 0 || n > r.left() {
		r.fail(fmt.Errorf("%w: it needs %d bytes where %d are left", errCutShort, n, r.left()))
		return nil
	}
	r.at += int(n)
	return r.buf[r.at-int(n) : r.at]
}

// choice reads the index of a branch or symbol. It is below count unless the reader has failed.
func (r *reader) choice(count int) (int, bool) {
	i := r.long()
	if i < 0 || i >= int64(count) {
		r.fail(fmt.Errorf("the Avro record has the index %d in a union or enum of %d", i, count))
	}
	return int(i), r.err == nil
}

// block returns the number of items in the next block of an array or map, and 0 at its end.
func (r *reader) block(container *node) int64 {
	count := r.long()
	if count < 0 {
		count = -count
		r.long() // the block's length, which its items imply
	}
	takesBytes := container.kind == kindMap || !container.parts[0].empty
	if count < 0 || count > MaxBytes || (takesBytes && count > r.left()) {
		r.fail(fmt.Errorf("%w: it has a count of %d where %d bytes are left", errCutShort, count, r.left()))
	}
	if r.err != nil {
		return 0
	}
	return count
}

// enter goes one level down, and reports whether to go on. The caller comes back up with leave.
func (r *reader) enter() bool {
	if r.depth++; r.depth > MaxDepth {
		r.fail(decoding.ErrTooDeep)
	}
	return r.err == nil
}

func (r *reader) leave() { r.depth-- }

func (r *reader) skip(n *node) {
	switch n.kind {
	case kindBoolean:
		r.take(1)
	case kindInt, kindLong, kindEnum:
		r.long()
	case kindFloat:
		r.take(4)
	case kindDouble:
		r.take(8)
	case kindString, kindBytes:
		r.take(r.long())
	case kindFixed:
		r.take(int64(n.size))
	case kindUnion:
		if i, ok := r.choice(len(n.parts)); ok {
			r.skip(n.parts[i])
		}
	case kindRecord:
		if r.enter() {
			for _, field := range n.solid {
				r.skip(field)
			}
		}
		r.leave()
	case kindArray, kindMap:
		r.skipItems(n)
	}
}

func (r *reader) skipItems(n *node) {
	r.enter()
	for count := r.block(n); count > 0; count = r.block(n) {
		if n.kind == kindArray && n.parts[0].empty {
			continue
		}
		for ; count > 0 && r.err == nil; count-- {
			if n.kind == kindMap {
				r.take(r.long())
			}
			r.skip(n.parts[0])
		}
	}
	r.leave()
}
