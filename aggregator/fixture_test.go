package aggregator_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sawtile/sawtile/aggregator"
	"github.com/sawtile/sawtile/event"
	"github.com/sawtile/sawtile/internal/kernel"
)

type spec = aggregator.Spec

var (
	scalarTypes = []event.Type{event.String, event.Int, event.Double, event.Bool, event.Bytes, event.Timestamp}

	numericOps = []spec{
		{Op: "sum"}, {Op: "mean"}, {Op: "variance"}, {Op: "stddev"}, {Op: "variance_pop"}, {Op: "stddev_pop"},
		{Op: "skew"}, {Op: "kurtosis"}, {Op: "decayed_sum", HalfLife: 7 * time.Second},
		{Op: "approx_percentile", Percentiles: []float64{0, 0.25, 0.5, 1}},
	}
	generalOps = []spec{
		{Op: "count"}, {Op: "min"}, {Op: "max"}, {Op: "first"}, {Op: "last"},
		{Op: "first_k", K: 3}, {Op: "last_k", K: 3}, {Op: "last_k_distinct", K: 3}, {Op: "top_k", K: 3}, {Op: "bottom_k", K: 3},
		{Op: "unique_count"}, {Op: "bounded_unique_count", K: 5}, {Op: "approx_unique_count"},
		{Op: "histogram"}, {Op: "histogram", K: 2}, {Op: "approx_histogram", K: 3},
	}
)

// shape is one way to feed an operation, from the columns of schemaOf.
type shape struct {
	input          string
	elementwise    bool
	bucket, filter string
}

func (s shape) String() string {
	return fmt.Sprintf("%s,elementwise=%t,bucket=%s,filter=%s", s.input, s.elementwise, s.bucket, s.filter)
}

var shapes = []shape{
	{input: "x"}, {input: "x", filter: "ok"}, {input: "x", bucket: "group"},
	{input: "list"}, {input: "list", elementwise: true}, {input: "map"},
	{input: "list", bucket: "group", filter: "ok"},
	{input: "list", elementwise: true, bucket: "group"}, {input: "map", bucket: "group"},
}

func schemaOf(t event.Type) event.Schema {
	return event.Schema{
		{Name: "x", Type: t}, {Name: "list", Type: event.ListOf(t)}, {Name: "map", Type: event.MapOf(t)},
		{Name: "group", Type: event.Bool}, {Name: "ok", Type: event.Bool},
	}
}

// builtinSpecs gives every built-in operation that takes the type, in one shape.
func builtinSpecs(t event.Type, s shape) []spec {
	specs := append([]spec{}, generalOps...)
	if t == event.Int || t == event.Double || t == event.Bool {
		specs = append(specs, numericOps...)
	}
	for i := range specs {
		specs[i] = s.of(specs[i])
	}
	return append(specs, spec{Op: "count", Bucket: s.bucket, Filter: s.filter})
}

func (s shape) of(op spec) spec {
	op.Inputs, op.Elementwise, op.Bucket, op.Filter = []string{s.input}, s.elementwise, s.bucket, s.filter
	return op
}

// fullRow has every built-in operation and one of our own.
func fullRow(t testing.TB, input event.Type, s shape) *aggregator.Row {
	return newRow(t, schemaOf(input), append(builtinSpecs(input, s), s.of(spec{Op: "text_length"}))...)
}

func everyShape(t *testing.T, test func(t *testing.T, input event.Type, s shape)) {
	everyShapeOf(t, scalarTypes, test)
}

func everyShapeOf(t *testing.T, inputs []event.Type, test func(t *testing.T, input event.Type, s shape)) {
	for _, input := range inputs {
		for _, s := range shapes {
			t.Run(fmt.Sprint(input, "/", s), func(t *testing.T) {
				t.Parallel()
				test(t, input, s)
			})
		}
	}
}

func newRow(t testing.TB, schema event.Schema, specs ...spec) *aggregator.Row {
	t.Helper()
	row, err := aggregator.NewRow(schema, specs, textLengthOp)
	require.NoError(t, err)
	return row
}

// stateOf runs one aggregation over the column x. The times are the values' positions.
func stateOf(t testing.TB, op spec, input event.Type, values ...event.Value) aggregator.State {
	t.Helper()
	op.Inputs = []string{"x"}
	state := newRow(t, event.Schema{{Name: "x", Type: input}}, op).NewState()
	for i := range values {
		if err := state.Add(int64(i), values[i:i+1]); err != nil {
			t.Fatal(err)
		}
	}
	return state
}

func filled(t testing.TB, state aggregator.State, samples []aggregator.Sample) aggregator.State {
	t.Helper()
	for _, s := range samples {
		require.NoError(t, state.Add(s.Time, s.Row))
	}
	return state
}

func encoded(t testing.TB, state aggregator.State) []byte {
	t.Helper()
	bytes, err := state.AppendBinary(nil)
	require.NoError(t, err)
	return bytes
}

// randomSamples fits schemaOf. Times lie on both sides of 1970, and times and values repeat.
func randomSamples(random *rand.Rand, t event.Type, n int) []aggregator.Sample {
	samples := make([]aggregator.Sample, n)
	for i := range samples {
		var items []event.Value
		var entries []event.Entry
		for _, key := range random.Perm(3)[:random.IntN(4)] {
			items = append(items, randomScalar(random, t))
			entries = append(entries, event.Entry{Key: fmt.Sprint("k", key), Value: randomScalar(random, t)})
		}
		row := event.Row{randomScalar(random, t), event.ListValue(items), event.MapValue(entries),
			randomScalar(random, event.Bool), randomScalar(random, event.Bool)}
		if random.IntN(10) == 0 {
			row[1], row[2] = event.Value{}, event.Value{}
		}
		samples[i] = aggregator.Sample{Time: 1000 * (random.Int64N(20) - 10), Row: row}
	}
	return samples
}

func randomScalar(random *rand.Rand, t event.Type) event.Value {
	n := random.Int64N(40) - 20
	if random.IntN(6) == 0 {
		return event.Value{}
	}
	return map[event.Type]event.Value{
		event.String: event.StringValue(fmt.Sprint("é", n)), event.Int: event.IntValue(n),
		event.Double: event.DoubleValue(float64(n) + 0.25), event.Bool: event.BoolValue(n < 5),
		event.Bytes: event.BytesValue([]byte{byte(n), 0xff}), event.Timestamp: event.MillisValue(1001 * n),
	}[t]
}

// textLength is a sound operation of our own: the total length of the inputs as text.
type textLength struct{}

var textLengthOp = aggregator.Define("text_length", 1, func(aggregator.Setup) (aggregator.Operation[int64], error) {
	return textLength{}, nil
})

var errNoLength = errors.New("not a length")

func (textLength) Type() event.Type { return event.Int }

func (textLength) Add(total *int64, _ int64, inputs []event.Value) {
	for _, v := range inputs {
		*total += int64(len(v.String()))
	}
}

func (textLength) Merge(into, from *int64) { *into += *from }

func (textLength) Result(total *int64, _ int64) (event.Value, error) {
	return event.IntValue(*total), nil
}

func (textLength) Encode(dst []byte, total *int64) []byte { return binary.AppendVarint(dst, *total) }

func (textLength) Decode(total *int64, src []byte) error {
	var size int
	if *total, size = binary.Varint(src); size <= 0 {
		return errNoLength
	}
	return nil
}

// inner gives a row the methods that tiles and the codec use.
func inner(row *aggregator.Row) *kernel.Row { return (*kernel.Row)(row) }
