package aggregator_test

import (
	"fmt"
	"math"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sawtile/sawtile/aggregator"
	"github.com/sawtile/sawtile/event"
)

func upTo(n int) []event.Value {
	values := make([]event.Value, n)
	for i := range values {
		values[i] = event.IntValue(int64(i))
	}
	return values
}

func result(t testing.TB, state aggregator.State, aggregation int) event.Value {
	t.Helper()
	answer, err := state.Result(aggregation, 0)
	require.NoError(t, err)
	return answer
}

func TestPastMaxDistinctOnlyThatAnswerIsPartial(t *testing.T) {
	x := []string{"x"}
	row := newRow(t, event.Schema{{Name: "x", Type: event.Int}},
		spec{Op: "count"}, spec{Op: "unique_count", Inputs: x}, spec{Op: "histogram", Inputs: x}, spec{Op: "count", Bucket: "x"})
	full, extra := row.NewState(), row.NewState()
	for _, v := range upTo(aggregator.MaxDistinct) {
		if err := full.Add(0, event.Row{v}); err != nil {
			t.Fatal(err)
		}
	}
	assert.EqualValues(t, aggregator.MaxDistinct, result(t, full, 1).Int(), "the limit itself is not partial")
	require.NoError(t, extra.Add(0, ints(-1)))
	extra.Merge(full)
	require.NoError(t, full.Add(0, ints(-1)))
	decoded := row.NewState()
	require.NoError(t, decoded.UnmarshalBinary(encoded(t, extra)))

	for how, state := range map[string]aggregator.State{"added": full, "merged": extra, "decoded": decoded} {
		require.NoError(t, state.Add(0, ints(math.MaxInt64)))
		assert.EqualValues(t, aggregator.MaxDistinct+2, result(t, state, 0).Int(), how)
		unique, err := state.Result(1, 0)
		assert.ErrorIs(t, err, aggregator.ErrPartial, how)
		assert.EqualValues(t, aggregator.MaxDistinct, unique.Int(), how)
		for _, i := range []int{2, 3} {
			counts, err := state.Result(i, 0)
			assert.ErrorIs(t, err, aggregator.ErrPartial, how)
			require.Equal(t, aggregator.MaxDistinct, len(counts.Map()), how)
			assert.Equal(t, "-1", counts.Map()[0].Key, "%s: the smallest are kept", how)
			assert.Equal(t, strconv.Itoa(aggregator.MaxDistinct-2), counts.Map()[aggregator.MaxDistinct-1].Key, how)
		}
	}
}

func TestLimitsInsideContainers(t *testing.T) {
	long := event.ListValue(upTo(aggregator.MaxDistinct + 1))
	positions, err := stateOf(t, spec{Op: "count", Elementwise: true}, event.ListOf(event.Int), long).Result(0, 0)
	assert.ErrorIs(t, err, aggregator.ErrPartial)
	assert.Equal(t, aggregator.MaxDistinct, len(positions.List()))

	state := newRow(t, schemaOf(event.Int), shape{input: "list", bucket: "group"}.of(spec{Op: "unique_count"})).NewState()
	require.NoError(t, state.Add(0, event.Row{{}, long, {}, event.BoolValue(true), {}}))
	buckets, err := state.Result(0, 0)
	assert.ErrorIs(t, err, aggregator.ErrPartial)
	assert.Equal(t, `{"true":100000}`, buckets.String())
}

func TestLargestK(t *testing.T) {
	values := upTo(aggregator.MaxK + 5)
	lowest := result(t, stateOf(t, spec{Op: "bottom_k", K: aggregator.MaxK}, event.Int, values...), 0)
	assert.True(t, lowest.Equal(event.ListValue(values[:aggregator.MaxK])))
	bounded := stateOf(t, spec{Op: "bounded_unique_count", K: aggregator.MaxK}, event.Int, values...)
	assert.EqualValues(t, aggregator.MaxK, result(t, bounded, 0).Int(), "stopping at k is its answer, and not partial")
}

func TestAnswersAtTheEdgesOfNumbers(t *testing.T) {
	const most, least, overflow = math.MaxInt64, math.MinInt64, "overflow"
	for _, c := range []struct {
		op     spec
		values []event.Value
		want   string
	}{
		{spec{Op: "sum"}, ints(most, 1), overflow},
		{spec{Op: "sum"}, ints(least, -1), overflow},
		{spec{Op: "sum"}, ints(least, least), overflow},
		{spec{Op: "sum"}, ints(most, most, least, least, 7), "5"},
		{spec{Op: "sum"}, ints(most, 1, -1), "9223372036854775807"},
		{spec{Op: "mean"}, ints(most, most), "9223372036854776000.0"},
		{spec{Op: "max"}, ints(least), "-9223372036854775808"},
		{spec{Op: "min"}, ints(most), "9223372036854775807"},
		{spec{Op: "sum"}, doubles(math.MaxFloat64, math.MaxFloat64), overflow},
		{spec{Op: "variance"}, doubles(-1e200, 1e200), overflow},
		{spec{Op: "count"}, doubles(1, math.NaN(), math.Inf(-1)), "1"},
		{spec{Op: "unique_count"}, doubles(0, math.Copysign(0, -1)), "1"},
		{spec{Op: "variance"}, doubles(1e12+1, 1e12+2, 1e12+3), "1.0"},
		{spec{Op: "variance"}, doubles(0.1, 0.1, 0.1), "0.0"},
		{spec{Op: "skew"}, doubles(0.1, 0.1, 0.1, 0.1), "null"},
		{spec{Op: "decayed_sum", HalfLife: time.Millisecond}, doubles(8, 8), "6.0"},
		{spec{Op: "approx_percentile", Percentiles: []float64{0, 0.5, 1}}, doubles(4, -1, 9, 2), "[-1.0,2.0,9.0]"},
	} {
		t.Run(fmt.Sprint(c.op.Op, c.values), func(t *testing.T) {
			input := c.values[0].Kind()
			c.op.Inputs = []string{"x"}
			row := newRow(t, event.Schema{{Name: "x", Type: input}}, c.op)
			merged := row.NewState()
			for i := range c.values {
				merged.Merge(filled(t, row.NewState(), []aggregator.Sample{{Time: int64(i), Row: c.values[i : i+1]}}))
			}
			for _, state := range []aggregator.State{stateOf(t, c.op, input, c.values...), merged} {
				got, err := state.Result(0, int64(len(c.values)))
				if c.want == overflow {
					assert.ErrorIs(t, err, aggregator.ErrOverflow)
					assert.True(t, got.IsNull())
				} else if assert.NoError(t, err) {
					assert.Equal(t, c.want, got.String())
				}
			}
		})
	}
}

func TestOverflowInOneMapKeyFailsTheAnswer(t *testing.T) {
	huge := event.MapValue([]event.Entry{{Key: "a", Value: event.IntValue(math.MaxInt64)}})
	got, err := stateOf(t, spec{Op: "sum"}, event.MapOf(event.Int), huge, huge).Result(0, 0)
	assert.ErrorIs(t, err, aggregator.ErrOverflow)
	assert.True(t, got.IsNull())
}
