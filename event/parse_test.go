package event_test

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sawtile/sawtile/event"
)

// parses checks each text against its value as text, or against a part of the error after a "!".
func parses(t *testing.T, f event.Field, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		got, err := f.Parse(text)
		if cause, refused := strings.CutPrefix(want, "!"); refused {
			assert.ErrorContains(t, err, cause, text)
		} else if assert.NoError(t, err, text) {
			assert.Equal(t, want, got.String(), text)
		}
	}
}

func TestParseScalars(t *testing.T) {
	parses(t, field("x", "int"), map[string]string{
		"-9223372036854775808": "-9223372036854775808", "+7": "7", "007": "7", "7.00": "7",
		"9223372036854775808": "!does not fit", "7.5": "!not an int", "1,000": "!not an int", "0x10": "!not an int", "": "!not an int",
	})
	parses(t, field("x", "list<double>"), map[string]string{
		"1e3": "1000.0", ".5": "0.5", "-0": "0.0", "NaN": "null", "-Inf": "null",
		"1e999": "!does not fit", "1,5": "!not a number", "0x1p2": "!not a number", "1_0": "!not a number",
	})
	parses(t, field("x", "bool"), map[string]string{"TRUE": "true", "t": "true", "No": "false", "0": "false", "2": "!not true or false"})
	parses(t, field("x", "bytes"), map[string]string{"/wA=": "/wA=", "": "", "a": "!not base64"})
	parses(t, field("x", "string"), map[string]string{" NA ": " NA "})
}

func TestParseUnixTimes(t *testing.T) {
	const justBefore = "1969-12-31T23:59:59.999Z"
	parses(t, field("x", "unix_s"), map[string]string{
		"1741608000": "2025-03-10T12:00:00Z", "1.0019": "1970-01-01T00:00:01.001Z", "-0.5": "1969-12-31T23:59:59.5Z", "-0.0001": justBefore,
		"-62135596800": "0001-01-01T00:00:00Z", "253402300799.9999": "9999-12-31T23:59:59.999Z",
		"253402300800": "!unit right?", "-62135596800.0001": "!unit right?", "9223372036854775807": "!unit right?",
		"-9223372036854775808.0001": "!unit right?", "1e9": "!not a Unix time", "": "!not a Unix time", "1.2.3": "!not a Unix time",
	})
	parses(t, field("x", "unix_ms"), map[string]string{"-1": justBefore, "-0.1": justBefore, "1.9": "1970-01-01T00:00:00.001Z"})
	parses(t, field("x", "unix_us"), map[string]string{"-1": justBefore, "-1000": justBefore, "-1000.1": "1969-12-31T23:59:59.998Z"})
	parses(t, field("x", "unix_ns"), map[string]string{"-1": justBefore, "1741608000000999999": "2025-03-10T12:00:00Z"})
}

func TestParseISOTimes(t *testing.T) {
	cases := map[string]string{
		"2025-03-10": "2025-03-10T00:00:00Z", "1969-12-31T23:59:59.9999Z": "1969-12-31T23:59:59.999Z",
		"2025-02-30": "!not a time", "03/10/2025": "!give the field a layout", "1741608000": "!unix_ms", "": "!not a time",
		"2025-03-10 12:00:00 PST": "!not a time", "0000-12-31T00:00:00Z": "!outside the years", "9999-12-31T23:00:00-02:00": "!outside the years",
	}
	for _, text := range []string{
		"2025-03-10T12:00:00Z", "2025-03-10T12:00Z", "2025-03-10 12:00", "2025-03-10 12:00:00.0004", "2025-03-10 12:00:00 UTC",
		"2025-03-10T17:30:00+05:30", "2025-03-10T07:00:00-0500", "2025-03-10 13:00:00+01", "2025-03-10 13:00:00 +0100",
	} {
		cases[text] = "2025-03-10T12:00:00Z"
	}
	parses(t, field("x", "timestamp"), cases)
}

func TestParseLocalTimes(t *testing.T) {
	zurich, err := time.LoadLocation("Europe/Zurich")
	require.NoError(t, err)
	f := event.Field{Type: event.Timestamp, Zone: zurich}
	parses(t, f, map[string]string{
		"2025-01-10": "2025-01-09T23:00:00Z", "2025-07-10 12:00": "2025-07-10T10:00:00Z",
		"2025-07-10T12:00:00Z": "2025-07-10T12:00:00Z", "2025-07-10 12:00:00 UTC": "2025-07-10T12:00:00Z",
		"2025-03-30 02:30": "!does not exist", "2025-03-30 03:00": "2025-03-30T01:00:00Z",
		"2025-10-26 02:30": "!comes twice", "2025-10-26 02:30+01:00": "2025-10-26T01:30:00Z", "2025-10-26 03:00": "2025-10-26T02:00:00Z",
	})
	f.Layout = "02.01.2006 15:04"
	parses(t, f, map[string]string{"10.07.2025 12:00": "2025-07-10T10:00:00Z", "2025-07-10": "!in the layout"})
	f.Layout = "2006-01-02T15:04Z"
	parses(t, f, map[string]string{"2025-07-10T12:00Z": "2025-07-10T12:00:00Z"})
	f.Layout = "2006-01-02 15:04 MST"
	parses(t, f, map[string]string{
		"2025-10-26 02:30 CEST": "2025-10-26T00:30:00Z", "2025-10-26 02:30 CET": "2025-10-26T01:30:00Z",
		"2025-10-26 02:30 GMT": "2025-10-26T02:30:00Z", "2025-10-26 02:30 PST": "!names a zone",
	})
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"-1.5", "2025-03-10 12:00:00 +01", "true", strings.Repeat("\xff", 500)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, spelling := range []string{"int", "double", "bool", "bytes", "timestamp", "unix_s", "unix_ns"} {
			typed := field("x", spelling)
			v, err := typed.Parse(text)
			if err != nil {
				require.Less(t, len(err.Error()), 1000, "a message does not grow with the input")
				continue
			}
			require.NoError(t, typed.Type.Check(v))
			if !v.IsNull() {
				again, err := (&event.Field{Type: typed.Type}).Parse(v.String())
				require.NoError(t, err)
				require.True(t, v.Equal(again), "%s comes back as %s", v, again)
			}
		}
	})
}

func TestParseType(t *testing.T) {
	for _, text := range []string{"string", "int", "double", "bool", "bytes", "timestamp", "list<int>", "map<timestamp>"} {
		assert.Equal(t, text, field("x", text).Type.String())
	}
	assert.Equal(t, event.Field{Type: event.ListOf(event.Timestamp), Unit: event.UnixMicros}, field("", "list< unix_us >"))
	for _, text := range []string{"", "null", "float", "Int", "list", "list<>", "list<int", "set<int>", "list<list<int>>", "map<string,int>"} {
		_, _, ok := event.ParseType(text)
		assert.False(t, ok, text)
	}
}
