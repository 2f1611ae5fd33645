package event_test

import (
	"database/sql"
	"encoding/json"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sawtile/sawtile/event"
)

var noon = time.Date(2025, 3, 10, 12, 0, 0, 0, time.UTC)

// field takes the type as a definition spells it.
func field(name, spelling string) event.Field {
	t, unit, ok := event.ParseType(spelling)
	if !ok {
		panic("no such type: " + spelling)
	}
	return event.Field{Name: name, Type: t, Unit: unit}
}

func from(path string, f event.Field) event.Field {
	f.From = path
	return f
}

// bound returns the event's row as JSON, or else the error.
func bound[T any](t *testing.T, schema event.Schema, e T, accessors ...event.Accessor[T]) string {
	t.Helper()
	binding, err := event.Bind(schema, accessors...)
	if err != nil {
		return err.Error()
	}
	row := make(event.Row, len(schema))
	if err := binding.Fill(row, &e); err != nil {
		var wrong *event.FieldError
		require.ErrorAs(t, err, &wrong)
		return err.Error()
	}
	require.NoError(t, schema.Check(row))
	return event.ListValue(row).String()
}

// converts checks one Go value as a struct's field, as an accessor's result and in a map.
func converts[V any](t *testing.T, v V, spelling, want string) {
	t.Helper()
	type holder struct {
		Before byte
		X      V
	}
	schema := event.Schema{field("x", spelling)}
	assert.Contains(t, bound(t, schema, holder{0xff, v}), want, "%T in a struct", v)
	assert.Contains(t, bound(t, schema, 0, event.Access("x", func(int) V { return v })), want, "%T from an accessor", v)
	assert.Contains(t, bound(t, schema, map[string]any{"x": v}), want, "%T in a map", v)
}

func TestGoValuesConvert(t *testing.T) {
	type label string
	type stamp time.Time
	converts(t, label("é"), "string", `["é"]`)
	converts(t, int8(-128), "int", "[-128]")
	converts(t, int16(-2), "int", "[-2]")
	converts(t, int32(-3), "double", "[-3.0]")
	converts(t, uint8(255), "int", "[255]")
	converts(t, uint32(math.MaxUint32), "int", "[4294967295]")
	converts(t, uint64(1<<63), "double", "[9223372036854776000.0]")
	converts(t, float32(0.5), "double", "[0.5]")
	converts(t, true, "bool", "[true]")
	converts(t, []byte{}, "bytes", `[""]`)
	converts(t, stamp(noon), "timestamp", `["2025-03-10T12:00:00Z"]`)
	converts(t, "2025-03-10T13:00:00+01:00", "timestamp", `["2025-03-10T12:00:00Z"]`)
	converts(t, -1, "unix_ns", `["1969-12-31T23:59:59.999Z"]`)
	converts(t, 1.001, "unix_s", `["1970-01-01T00:00:01.001Z"]`)
	converts(t, new(7), "int", "[7]")
	converts(t, sql.NullInt32{Int32: 7, Valid: true}, "int", "[7]")
	converts(t, sql.Null[time.Time]{V: noon, Valid: true}, "timestamp", `["2025-03-10T12:00:00Z"]`)
	converts(t, event.IntValue(7), "int", "[7]")
	converts(t, []*int16{new(int16(1)), nil, new(int16(3))}, "list<int>", "[[1,null,3]]")
	converts(t, []string{}, "list<string>", "[[]]")
	converts(t, map[label]float32{"b": 2, "a": 1}, "map<double>", `[{"a":1.0,"b":2.0}]`)
}

func TestGoValuesThatAreNull(t *testing.T) {
	const null = "[null]"
	converts(t, (*string)(nil), "string", null)
	converts(t, []byte(nil), "bytes", null)
	converts(t, []int(nil), "list<int>", null)
	converts(t, map[string]int(nil), "map<int>", null)
	converts(t, sql.NullString{String: "stale"}, "string", null)
	converts(t, time.Time{}, "timestamp", null)
	converts(t, math.NaN(), "double", null)
	converts(t, math.Inf(1), "unix_s", null)
}

func TestGoValuesThatAreRefused(t *testing.T) {
	type loop *loop
	converts(t, "7", "int", `field "x": the Go type string does not convert to int`)
	converts(t, 7, "timestamp", "needs a unit")
	converts(t, uint64(1<<63), "int", "does not fit in a 64-bit int")
	converts(t, noon.UnixMilli(), "unix_s", "is the field's unit right?")
	converts(t, noon.AddDate(8000, 0, 0), "timestamp", "outside the years 1 to 9999")
	converts(t, event.StringValue("7"), "int", "got string, want int")
	converts(t, []string{"soon"}, "list<timestamp>", `"soon" is not a time`)
	converts(t, map[int]int{1: 1}, "map<int>", "does not convert")
	converts(t, loop(nil), "int", "does not convert")
}

func TestStructFieldsMatchByTagThenJSONThenName(t *testing.T) {
	type purchase struct {
		Card    string
		Number  string `json:"card"`
		Token   string `sawtile:"card"`
		Shop    string
		Store   string `json:"shop,omitempty"`
		UserID  string
		Country string `sawtile:"-"`
		region  string
	}
	p := purchase{"name", "json", "tag", "name", "json", "name", "hidden", "hidden"}
	assert.Equal(t, `["tag","json","name"]`, bound(t, event.Schema{field("card", "string"), field("shop", "string"), field("user_id", "string")}, p))
	faults := bound(t, event.Schema{field("country", "string"), field("region", "string")}, p)
	assert.Contains(t, faults, `field "country": no exported struct field matches`)
	assert.Contains(t, faults, `field "region": no exported struct field matches`)
	assert.Contains(t, bound(t, event.Schema{field("id", "int")}, struct{ ID, Id int }{}), "both ID and Id match") //nolint:revive // the clash is the point
}

func TestNestedAndEmbeddedStructs(t *testing.T) {
	type address struct{ Street, Country string }
	type header struct{ Version, Sequence int }
	type order struct {
		Note string
		*header
		Merchant struct {
			Name    string
			Address *address
		}
	}
	schema := event.Schema{field("sequence", "int"), from("merchant.address.country", field("country", "string"))}
	o := order{header: &header{1, 2}}
	o.Merchant.Address = &address{"Rue Neuve", "CH"}
	assert.Equal(t, `[2,"CH"]`, bound(t, schema, o))
	assert.Equal(t, `[2,"CH"]`, bound(t, schema, &o))
	assert.Equal(t, "[null,null]", bound(t, schema, order{}))
	assert.Equal(t, "[null,null]", bound(t, schema, (*order)(nil)))
}

// message has getters as generated Protobuf types do, but none that survives a nil receiver.
type message struct {
	Card  string
	cents int64
}

func (m *message) GetCents() int64 { return m.cents }

func TestAccessors(t *testing.T) {
	schema, cents := event.Schema{field("card", "string"), field("cents", "int")}, event.Access("cents", (*message).GetCents)
	assert.Equal(t, `["c1",250]`, bound(t, schema, &message{"c1", 250}, cents))
	assert.Equal(t, "[null,null]", bound(t, schema, nil, cents))
	assert.Contains(t, bound(t, schema, nil, cents, cents), "two accessors")
	assert.Contains(t, bound(t, schema, nil, cents, event.Access("euros", (*message).GetCents)), `an accessor names "euros"`)
	assert.Contains(t, bound(t, schema, nil, event.Access[*message, int]("cents", nil)), "its accessor is nil")

	type priced interface{ GetCents() int64 }
	assert.Equal(t, "[250]", bound[priced](t, schema[1:], &message{cents: 250}, event.Access("cents", priced.GetCents)))
	assert.Equal(t, "[null]", bound(t, schema[1:], nil, event.Access("cents", priced.GetCents)))
}

func TestMapsFromJSON(t *testing.T) {
	schema := event.Schema{field("n", "int"), from("a.b", field("b", "list<int>")), field("m", "map<double>")}
	for text, want := range map[string]string{
		`{"n": 3, "a": {"b": [1, null]}, "m": {"y": 1, "x": null}}`: `[3,[1,null],{"x":null,"y":1.0}]`,
		`{"a.b": [1], "a": {"b": [2]}}`:                             "[null,[1],null]",
		`{"b": [3], "a": null}`:                                     "[null,[3],null]",
		`null`:                                                      "[null,null,null]",
		`{"n": 1.5}`:                                                `field "n": 1.5 is not an int`,
		`{"n": 9007199254740993}`:                                   "may have lost digits",
		`{"a": 1}`:                                                  "not map[string]any",
		`{"a": {"b": [[1]]}}`:                                       "does not convert to int",
	} {
		var record map[string]any
		require.NoError(t, json.Unmarshal([]byte(text), &record))
		assert.Contains(t, bound(t, schema, record), want, text)
	}
	assert.Equal(t, "[9007199254740993]", bound(t, schema[:1], map[string]any{"n": json.Number("9007199254740993")}))
}

func TestRowsAndWrongArguments(t *testing.T) {
	schema := event.Schema{field("n", "int")}
	assert.Equal(t, "[1]", bound(t, schema, event.Row{event.IntValue(1)}))
	assert.Equal(t, `field "n": got bool, want int`, bound(t, schema, event.Row{event.BoolValue(true)}))

	binding, err := event.Bind[event.Row](schema)
	require.NoError(t, err)
	row := event.Row{event.IntValue(1)}
	assert.ErrorContains(t, binding.Fill(nil, &row), "got 0 values, want 1")
	assert.ErrorContains(t, binding.Fill(row, &event.Row{}), "got 0 values, want 1")
	require.NoError(t, binding.Fill(row, nil))
	assert.True(t, row[0].IsNull())
}
