package expr

import (
	"math"
	"time"

	"github.com/sawtile/sawtile/event"
)

var (
	i64 = event.IntValue
	f64 = event.DoubleValue
	str = event.StringValue
)

func list(items ...event.Value) event.Value { return event.ListValue(items) }

func mapOf(entries ...event.Entry) event.Value { return event.MapValue(entries) }

func entry(key string, v event.Value) event.Entry { return event.Entry{Key: key, Value: v} }

var noon = time.Date(2025, 3, 10, 12, 0, 0, 0, time.UTC)

// The columns that start with no_ are null.
var testSchema, testRow = func() (schema event.Schema, row event.Row) {
	add := func(name string, t event.Type, v event.Value) {
		schema, row = append(schema, event.Field{Name: name, Type: t}), append(row, v)
	}
	add("amount", event.Double, f64(12.5))
	add("cents", event.Int, i64(1250))
	add("country", event.String, str("US"))
	add("yes", event.Bool, event.BoolValue(true))
	add("raw", event.Bytes, event.BytesValue([]byte("é")))
	add("ts", event.Timestamp, event.TimeValue(noon))
	add("at", event.Timestamp, event.TimeValue(noon.Add(90500*time.Millisecond)))
	add("zero", event.Int, i64(0))
	add("huge", event.Int, i64(math.MaxInt64))
	add("ints", event.ListOf(event.Int), list(i64(3), i64(1), i64(2)))
	add("gaps", event.ListOf(event.Double), list(f64(1), null, f64(4)))
	add("tags", event.ListOf(event.String), list(str("a"), null, str("b")))
	add("counts", event.MapOf(event.Int), mapOf(entry("CH", i64(1)), entry("US", i64(7)), entry("a b", null)))
	add("nested", event.MapOf(event.ListOf(event.Double)), mapOf(entry("US", list(f64(0.5), f64(9)))))
	add("no_double", event.Double, null)
	add("no_int", event.Int, null)
	add("no_string", event.String, null)
	add("no_bool", event.Bool, null)
	add("no_ts", event.Timestamp, null)
	add("no_list", event.ListOf(event.Int), null)
	add("no_map", event.MapOf(event.Int), null)
	return schema, row
}()

// compileInterpreted compiles as Compile does, but never to closures.
func compileInterpreted(source string, schema event.Schema) (*Program, error) {
	return compile(source, schema, nil, interpret)
}

// usesClosures reports whether Compile runs the source without the interpreter.
func usesClosures(source string, schema event.Schema) (compiled bool) {
	_, err := compile(source, schema, nil, func(root *node, _ []input) (evaluator, error) {
		eval := compileClosures(root)
		compiled = eval != nil
		return eval, nil
	})
	return compiled && err == nil
}
