package message

import (
	"slices"
	"time"

	"github.com/sawtile/sawtile/internal/decoding"
)

// MaxBytes is the length of the longest value, and of the longest key or header that is decoded.
const MaxBytes = decoding.MaxBytes

// Message is one record of a topic.
type Message struct {
	Topic     string
	Partition int32
	Offset    int64
	Key       []byte
	Headers   []Header
	// Value is nil in a tombstone, which holds no event.
	Value     []byte
	Timestamp time.Time
}

// Header is one header of a [Message]. Several may have the same key.
type Header struct {
	Key   string
	Value []byte
}

// header returns the value of the last header with a key, or nil.
func (m *Message) header(key string) []byte {
	for _, h := range slices.Backward(m.Headers) {
		if h.Key == key {
			return h.Value
		}
	}
	return nil
}
