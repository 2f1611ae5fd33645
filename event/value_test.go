package event_test

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sawtile/sawtile/event"
)

// scalars is in ascending order, and full of values that a careless key would confuse.
var scalars = []event.Value{
	{}, event.StringValue(""), event.StringValue("\x00"), event.StringValue("\x01\x00"), event.StringValue("\x01\x01a"),
	event.StringValue("1"), event.StringValue("a"), event.StringValue("a\x01\x00"), event.StringValue("aa"),
	event.StringValue(strings.Repeat("a", 257)), event.StringValue("é"),
	event.IntValue(math.MinInt64), event.IntValue(-1), event.IntValue(0), event.IntValue(1), event.IntValue(math.MaxInt64),
	event.DoubleValue(-2), event.DoubleValue(-1), event.DoubleValue(0), event.DoubleValue(5e-324), event.DoubleValue(1),
	event.BoolValue(false), event.BoolValue(true), event.BytesValue([]byte{}), event.BytesValue([]byte("a")),
	event.MillisValue(-1), event.MillisValue(0), event.MillisValue(1),
}

func list(items ...event.Value) event.Value { return event.ListValue(items) }

func entry(key string, v event.Value) event.Value {
	return event.MapValue([]event.Entry{{Key: key, Value: v}})
}

func TestCompare(t *testing.T) {
	one, two := event.IntValue(1), event.IntValue(2)
	ascending := append(slices.Clone(scalars), list(), list(one), list(one, two), list(two), entry("a", one), entry("a", two), entry("b", one))
	for i, a := range ascending {
		for j, b := range ascending {
			require.Equal(t, cmp.Compare(i, j), event.Compare(a, b), "%s and %s", a, b)
			require.Equal(t, i == j, a.Equal(b))
		}
	}
}

func TestKeysNeverCollide(t *testing.T) {
	var keys []string
	for _, a := range scalars {
		for _, b := range scalars {
			keys = append(keys, string(event.AppendKey(event.AppendKey(nil, a), b)))
		}
	}
	slices.Sort(keys)
	for i := 1; i < len(keys); i++ {
		require.False(t, strings.HasPrefix(keys[i], keys[i-1]), "%q starts with %q", keys[i], keys[i-1])
	}
	assert.Equal(t, event.AppendKey(nil, event.DoubleValue(0)), event.AppendKey(nil, event.DoubleValue(math.Copysign(0, -1))))
}

// Stores hold these bytes, so they may never change.
func TestKeyBytesAreFrozen(t *testing.T) {
	for want, v := range map[string]event.Value{
		"01026162": event.StringValue("ab"), "02fffffffffffffffe": event.IntValue(-2), "033ff0000000000000": event.DoubleValue(1),
		"040000000000000001": event.BoolValue(true), "0501ff": event.BytesValue([]byte{0xff}), "060000000000000100": event.MillisValue(256),
	} {
		assert.Equal(t, want, hex.EncodeToString(event.AppendKey(nil, v)))
	}
}

func TestAccessorsOfAnotherKindGiveZero(t *testing.T) {
	text, number := event.StringValue("text"), event.IntValue(7)
	assert.Equal(t, []any{int64(0), 0.0, false, int64(0), time.Time{}}, []any{text.Int(), text.Float(), text.Bool(), text.Millis(), text.Time()})
	assert.Equal(t, []any{"", 0, 0, 7.0}, []any{number.Text(), len(number.List()), len(number.Map()), number.Float()})
}

func TestBytesAreCopied(t *testing.T) {
	buffer := []byte("ab")
	v := event.BytesValue(buffer)
	clear(buffer)
	assert.Equal(t, "ab", v.Text())
}

func TestTimesFloorAndNeverWrap(t *testing.T) {
	assert.EqualValues(t, -1, event.TimeValue(time.Unix(0, -1)).Millis())
	assert.Equal(t, noon, event.TimeValue(noon.Add(999*time.Microsecond)).Time())
	assert.Equal(t, "0001-01-01T00:00:00Z", event.MillisValue(event.MinTime).String())
	assert.Equal(t, "9999-12-31T23:59:59.999Z", event.MillisValue(event.MaxTime).String())
	assert.Error(t, event.Timestamp.Check(event.TimeValue(time.Unix(1<<61, 0))), "in milliseconds this wraps to 0")
}

func TestJSON(t *testing.T) {
	for want, v := range map[string]event.Value{
		`"a\"\n"`: event.StringValue("a\"\n"), "\"\ufffd\"": event.StringValue("\xff"), `"/w=="`: event.BytesValue([]byte{0xff}),
		"2.0": event.DoubleValue(2), "0.1": event.DoubleValue(0.1), "1e+21": event.DoubleValue(1e21), "1e-07": event.DoubleValue(1e-7),
		`[null,{"\"":true},[]]`: list(event.Value{}, entry(`"`, event.BoolValue(true)), list()),
	} {
		got, err := json.Marshal(v)
		require.NoError(t, err)
		assert.Equal(t, want, string(got))
	}
}

func TestCheckLooksInsideContainers(t *testing.T) {
	nested := event.MapOf(event.ListOf(event.Int))
	assert.NoError(t, nested.Check(entry("a", list(event.IntValue(1), event.Value{}))))
	assert.EqualError(t, nested.Check(entry("a", list(event.DoubleValue(1)))), "got double, want int")
	assert.EqualError(t, nested.Check(list()), "got list, want map<list<int>>")
}

func TestOutcomesAndCounts(t *testing.T) {
	var counts event.Counts
	assert.Equal(t, "no events", counts.String())
	counts[event.Accepted] = 5
	counts.Add(event.Counts{event.Accepted: 2, event.NoKey: 1})
	assert.Equal(t, "7 accepted, 1 no_key", counts.String())
	text, err := json.Marshal(counts)
	require.NoError(t, err)
	assert.JSONEq(t, `{"invalid":0,"filtered":0,"no_key":1,"duplicate":0,"future":0,"too_late":0,"late":0,"accepted":7}`, string(text))
	for o := range event.Accepted + 2 {
		assert.Equal(t, o.String() == "late" || o.String() == "accepted", o.Taken(), o)
	}
}
