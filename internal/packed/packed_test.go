package packed

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sawtile/sawtile/event"
)

func TestRowsComeBackAndShareNoMemory(t *testing.T) {
	scalars := []event.Value{
		{}, event.StringValue(""), event.StringValue("Zoë"), event.BytesValue([]byte{}), event.BytesValue([]byte{0, 255}),
		event.IntValue(math.MinInt64), event.IntValue(-1), event.IntValue(0), event.IntValue(300), event.DoubleValue(0), event.DoubleValue(-0.1),
		event.BoolValue(true), event.BoolValue(false), event.MillisValue(event.MinTime),
	}
	nested := event.MapValue([]event.Entry{{Key: "a", Value: event.ListValue(scalars)}, {Key: ""}})
	rows := [][]event.Value{scalars, {}, {nested, event.ListValue(nil), event.MapValue(nil), event.IntValue(1)}}
	var data []byte
	for _, row := range rows {
		data = Append(data, row)
	}
	got, rest := make([][]event.Value, len(rows)), data
	for i := range got {
		got[i], rest = Read(nil, rest)
	}
	require.Empty(t, rest)
	clear(data)
	for i, row := range rows {
		require.True(t, event.ListValue(row).Equal(event.ListValue(got[i])), "got %v, want %v", got[i], row)
	}
}
