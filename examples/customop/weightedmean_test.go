package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sawtile/sawtile/aggregator"
	"github.com/sawtile/sawtile/event"
)

var schema = event.Schema{{Name: "price", Type: event.Double}, {Name: "shares", Type: event.Int}}

func newRow(inputs ...string) (*aggregator.Row, error) {
	return aggregator.NewRow(schema, []aggregator.Spec{{Op: "weighted_mean", Inputs: inputs}}, WeightedMean)
}

func TestWeightedMean(t *testing.T) {
	row, err := newRow("price", "shares")
	require.NoError(t, err)
	state := row.NewState()
	require.NoError(t, state.Add(1000, event.Row{event.DoubleValue(10), event.IntValue(300)}))
	require.NoError(t, state.Add(2000, event.Row{event.DoubleValue(14), event.IntValue(100)}))

	mean, err := state.Result(0, 3000)
	require.NoError(t, err)
	require.Equal(t, 11.0, mean.Float())
}

func TestWeightedMeanCanBeTiled(t *testing.T) {
	row, err := newRow("price", "shares")
	require.NoError(t, err)
	require.NoError(t, aggregator.CheckLaws(row))
}

func TestWeightedMeanNeedsAWeight(t *testing.T) {
	_, err := newRow("price")
	require.ErrorContains(t, err, "[value, weight]")
}

func Example() {
	main()
	// Output: 12.0 {"north":11.0,"south":16.0}
}
