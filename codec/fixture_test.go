package codec_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sawtile/sawtile/aggregator"
	"github.com/sawtile/sawtile/codec"
	"github.com/sawtile/sawtile/event"
	"github.com/sawtile/sawtile/internal/kernel"
	"github.com/sawtile/sawtile/tile"
	"github.com/sawtile/sawtile/window"
)

var schema = event.Schema{
	{Name: "n", Type: event.Int}, {Name: "x", Type: event.Double}, {Name: "s", Type: event.String},
	{Name: "b", Type: event.Bool}, {Name: "t", Type: event.Timestamp}, {Name: "raw", Type: event.Bytes},
	{Name: "list", Type: event.ListOf(event.Double)}, {Name: "map", Type: event.MapOf(event.Int)},
}

// everyState has every kind of state that is stored.
func everyState() (specs []aggregator.Spec) {
	of := func(op, input string) aggregator.Spec { return aggregator.Spec{Op: op, Inputs: []string{input}} }
	for _, input := range []string{"n", "x", "s", "b", "t", "raw"} {
		specs = append(specs, of("min", input), of("last", input), of("unique_count", input))
	}
	for _, op := range []string{"first_k", "top_k", "last_k_distinct", "bounded_unique_count", "histogram"} {
		specs = append(specs, aggregator.Spec{Op: op, Inputs: []string{"s"}, K: 2})
	}
	return append(specs, aggregator.Spec{Op: "count"}, of("sum", "n"), of("sum", "x"), of("variance", "x"), of("skew", "x"),
		of("approx_unique_count", "x"), of("sum", "list"), of("max", "map"), of("joined_length", "s"),
		aggregator.Spec{Op: "approx_histogram", Inputs: []string{"s"}, K: 8},
		aggregator.Spec{Op: "approx_percentile", Inputs: []string{"x"}, Percentiles: []float64{0.5}},
		aggregator.Spec{Op: "decayed_sum", Inputs: []string{"x"}, HalfLife: time.Hour},
		aggregator.Spec{Op: "sum", Inputs: []string{"list"}, Elementwise: true},
		aggregator.Spec{Op: "last", Inputs: []string{"n"}, Bucket: "s", Filter: "b"},
	)
}

// joinedLength is an operation of a user's own.
type joinedLength struct{}

func (joinedLength) Type() event.Type { return event.Int }

func (joinedLength) Add(n *int64, _ int64, inputs []event.Value) { *n += int64(len(inputs[0].Text())) }

func (joinedLength) Merge(into, from *int64) { *into += *from }

func (joinedLength) Result(n *int64, _ int64) (event.Value, error) { return event.IntValue(*n), nil }

func (joinedLength) Encode(dst []byte, n *int64) []byte { return fmt.Append(dst, *n) }

func (joinedLength) Decode(n *int64, src []byte) error {
	_, err := fmt.Sscan(string(src), n)
	return err
}

type fixture struct {
	layout *tile.Layout
	codec  *codec.Codec
}

// newFixture gives each spec a window of an hour, one of two days and the lifetime.
func newFixture(t testing.TB, specs ...aggregator.Spec) fixture {
	own := aggregator.Define("joined_length", 1, func(aggregator.Setup) (aggregator.Operation[int64], error) { return joinedLength{}, nil })
	row, err := aggregator.NewRow(schema, specs, own)
	require.NoError(t, err)
	var features []tile.Feature
	for i := range specs {
		for _, length := range []window.Duration{window.Hour, 2 * window.Day, window.Lifetime} {
			w, err := window.Ladder{}.Window(length, 0)
			require.NoError(t, err)
			features = append(features, tile.Feature{Aggregation: i, Window: w})
		}
	}
	layout, err := tile.NewLayout(row, window.Ladder{}, features)
	require.NoError(t, err)
	c, err := codec.New(layout)
	require.NoError(t, err)
	return fixture{layout, c}
}

// readAt follows the last event of a filled series. The events begin before 1970.
const readAt = int64(3 * window.Day)

// filled returns the same events each time, ever closer together, so that tiles have every length.
func (f fixture) filled(t testing.TB, events int) *tile.Series {
	r, series := rand.NewPCG(1, 2), f.layout.NewSeries()
	for age := int64(events); age > 0; age-- {
		at := readAt - 1 - int64(9*window.Day)*age*age*age*age/int64(events*events*events*events)
		n := int64(r.Uint64() % 1000)
		x, s := event.DoubleValue(float64(n)/4-20), string(rune('a'+n%5))
		row := event.Row{
			event.IntValue(n - 500), x, event.StringValue(s), event.BoolValue(n%2 == 0), event.MillisValue(at - n),
			event.BytesValue([]byte{0xff, byte(n % 3)}), event.ListValue([]event.Value{x, {}, x}),
			event.MapValue([]event.Entry{{Key: s, Value: event.IntValue(n)}}),
		}
		row[r.Uint64()%uint64(len(row))] = event.Value{}
		require.NoError(t, series.Add(at, row, at))
	}
	series.Advance(readAt)
	return &series
}

func (f fixture) encoded(series *tile.Series) []byte {
	return f.codec.Append(nil, slices.Collect(series.Tiles())...)
}

func (f fixture) decoded(t testing.TB, c *codec.Codec, frames ...[]byte) *tile.Series {
	series := f.layout.NewSeries()
	for _, frame := range frames {
		require.NoError(t, c.Decode(frame, &series))
	}
	return &series
}

// lastDigits matches the end of a long fraction, in which processors may differ.
var lastDigits = regexp.MustCompile(`(\.\d{7})\d+`)

// answers returns each aggregation's three answers as text, by its identity.
func (f fixture) answers(t testing.TB, series ...*tile.Series) map[string]string {
	var reading tile.Reading
	require.NoError(t, f.layout.Read(&reading, readAt, series...))
	answers := map[string]string{}
	for a := range f.layout.Row().Len() {
		answers[(*kernel.Row)(f.layout.Row()).Identity(a)] = lastDigits.ReplaceAllString(event.ListValue(reading.Values[3*a:3*a+3]).String(), "$1")
	}
	return answers
}
