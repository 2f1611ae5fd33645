package event

import (
	"encoding/base64"
	"math"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

const timeLayout = "2006-01-02T15:04:05.999Z"

// String returns the value as text: a string as it is, bytes in base64, a timestamp in RFC 3339
// UTC, and anything else as JSON.
func (v Value) String() string {
	if v.kind == String {
		return v.Text()
	}
	var buf [32]byte
	text := v.AppendJSON(buf[:0])
	if v.kind == Bytes || v.kind == Timestamp {
		text = text[1 : len(text)-1]
	}
	return string(text)
}

// MarshalJSON implements [encoding/json.Marshaler].
func (v Value) MarshalJSON() ([]byte, error) { return v.AppendJSON(nil), nil }

// AppendJSON appends the value as JSON. A double always has a fraction or an exponent, so that
// a reader which infers types sees a float.
func (v Value) AppendJSON(dst []byte) []byte {
	switch v.kind {
	case String:
		return appendQuoted(dst, v.Text())
	case Int:
		return strconv.AppendInt(dst, v.Int(), 10)
	case Double:
		return appendDouble(dst, v.Float())
	case Bool:
		return strconv.AppendBool(dst, v.Bool())
	case Bytes:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), []byte(v.Text())), '"')
	case Timestamp:
		return append(v.Time().AppendFormat(append(dst, '"'), timeLayout), '"')
	case List:
		dst = append(dst, '[')
		for i, item := range v.List() {
			dst = item.AppendJSON(appendComma(dst, i))
		}
		return append(dst, ']')
	case Map:
		dst = append(dst, '{')
		for i, entry := range v.Map() {
			dst = append(appendQuoted(appendComma(dst, i), entry.Key), ':')
			dst = entry.Value.AppendJSON(dst)
		}
		return append(dst, '}')
	default:
		return append(dst, "null"...)
	}
}

func appendComma(dst []byte, index int) []byte {
	if index == 0 {
		return dst
	}
	return append(dst, ',')
}

func appendQuoted(dst []byte, s string) []byte {
	// The error only reports invalid UTF-8, which has been written as U+FFFD.
	dst, _ = jsontext.AppendQuote(dst, s)
	return dst
}

func appendDouble(dst []byte, f float64) []byte {
	if size := math.Abs(f); size != 0 && (size < 1e-6 || size >= 1e21) {
		return strconv.AppendFloat(dst, f, 'e', -1, 64)
	}
	dst = strconv.AppendFloat(dst, f, 'f', -1, 64)
	if f == math.Trunc(f) {
		dst = append(dst, ".0"...)
	}
	return dst
}
