package pgsink

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sawtile/sawtile/event"
)

// maxKeyBytes is shared by a row's key columns. An entry of an index holds about 2,700 bytes.
const maxKeyBytes = 2048

// arrays turns rows, end to end, into an array for each column.
func (t table) arrays(rows event.Row) []any {
	arrays, width := make([]any, len(t.columns)), len(t.columns)
	for c, column := range t.columns {
		var values []event.Value
		for i := c; i < len(rows); i += width {
			values = append(values, storable(rows[i]))
		}
		text := event.Value.Text
		if c < t.keys {
			text = func(v event.Value) string { return shorten(v.Text(), maxKeyBytes/t.keys) }
		}
		switch column.Type {
		case event.String:
			arrays[c] = nullable(values, text)
		case event.Int:
			arrays[c] = nullable(values, event.Value.Int)
		case event.Double:
			arrays[c] = nullable(values, event.Value.Float)
		case event.Bool:
			arrays[c] = nullable(values, event.Value.Bool)
		case event.Bytes:
			arrays[c] = nullable(values, func(v event.Value) []byte { return append([]byte{}, text(v)...) })
		case event.Timestamp:
			arrays[c] = nullable(values, event.Value.Time)
		default:
			arrays[c] = nullable(values, event.Value.String)
		}
	}
	return arrays
}

func nullable[T any](values []event.Value, convert func(event.Value) T) []*T {
	array := make([]*T, len(values))
	for i, v := range values {
		if !v.IsNull() {
			array[i] = new(convert(v))
		}
	}
	return array
}

// storable escapes all the text in a value. Refusing a row would hold its rollup back for good.
func storable(v event.Value) event.Value {
	switch v.Kind() {
	case event.String:
		return event.StringValue(escape(v.Text()))
	case event.List:
		items := slices.Clone(v.List())
		for i := range items {
			items[i] = storable(items[i])
		}
		return event.ListValue(items)
	case event.Map:
		entries := slices.Clone(v.Map())
		for i, e := range entries {
			entries[i] = event.Entry{Key: escape(e.Key), Value: storable(e.Value)}
		}
		return event.MapValue(entries)
	}
	return v
}

// escape writes NUL and each byte that is not UTF-8 as U+FFFD and two hex digits, and U+FFFD
// itself twice.
func escape(text string) string {
	if !strings.ContainsAny(text, "\x00\uFFFD") { // which finds invalid bytes too
		return text
	}
	var escaped []byte
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == 0 || r == utf8.RuneError && size == 1:
			escaped = fmt.Appendf(escaped, "\uFFFD%02x", text[0])
		case r == utf8.RuneError:
			escaped = append(escaped, "\uFFFD\uFFFD"...)
		default:
			escaped = append(escaped, text[:size]...)
		}
		text = text[size:]
	}
	return string(escaped)
}

// shorten replaces the end of a key that is over the limit with a digest of the whole.
func shorten(key string, limit int) string {
	if len(key) <= limit {
		return key
	}
	digest := sha256.Sum256([]byte(key))
	ending := fmt.Sprintf("\uFFFD#%x", digest[:16])
	cut := limit - len(ending)
	for cut > 0 && !utf8.RuneStart(key[cut]) {
		cut--
	}
	return key[:max(cut, 0)] + ending
}
