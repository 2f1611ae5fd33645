package aggregator_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sawtile/sawtile/aggregator"
	"github.com/sawtile/sawtile/event"
)

func TestEveryOperationKeepsTheLaws(t *testing.T) {
	everyShape(t, func(t *testing.T, input event.Type, s shape) {
		if row := fullRow(t, input, s); *full {
			require.NoError(t, aggregator.CheckLaws(row))
		} else {
			require.NoError(t, aggregator.CheckLawsBriefly(row))
		}
	})
}

func TestSketchesKeepTheLawsWithManyValues(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	samples := make([]aggregator.Sample, 300)
	for i := range samples {
		samples[i].Row = event.Row{event.DoubleValue(1e6 * random.NormFloat64())}
	}
	x := shape{input: "x"}
	row := newRow(t, event.Schema{{Name: "x", Type: event.Double}},
		x.of(spec{Op: "approx_unique_count"}), x.of(spec{Op: "approx_percentile", Percentiles: []float64{0, 0.5, 0.99}}))
	require.NoError(t, aggregator.CheckLaws(row, samples...))
}

// sorted gives its inputs in order. Each field that is set replaces one sound step.
type sorted struct {
	add    func(state *[]byte, n byte)
	merge  func(into, from *[]byte)
	result func(state *[]byte) []byte
	decode func(state *[]byte, src []byte) error
}

func (sorted) Type() event.Type { return event.Bytes }

func (s sorted) Add(state *[]byte, _ int64, inputs []event.Value) {
	if s.add != nil {
		s.add(state, byte(inputs[0].Int()))
		return
	}
	*state = append(*state, byte(inputs[0].Int()))
}

func (s sorted) Merge(into, from *[]byte) {
	if s.merge != nil {
		s.merge(into, from)
		return
	}
	*into = append(*into, *from...)
}

func (s sorted) Result(state *[]byte, _ int64) (event.Value, error) {
	if s.result != nil {
		return event.BytesValue(s.result(state)), nil
	}
	return event.BytesValue(slices.Sorted(slices.Values(*state))), nil
}

func (sorted) Encode(dst []byte, state *[]byte) []byte { return append(dst, *state...) }

func (s sorted) Decode(state *[]byte, src []byte) error {
	if s.decode != nil {
		return s.decode(state, src)
	}
	*state = slices.Clone(src)
	return nil
}

func checkSorted(t *testing.T, op sorted) error {
	defined := aggregator.Define("sorted", 1, func(aggregator.Setup) (aggregator.Operation[[]byte], error) { return op, nil })
	row, err := aggregator.NewRow(event.Schema{{Name: "x", Type: event.Int}}, []spec{{Op: "sorted", Inputs: []string{"x"}}}, defined)
	require.NoError(t, err)
	return aggregator.CheckLaws(row)
}

func TestCheckLawsCatchesBrokenOperations(t *testing.T) {
	require.NoError(t, checkSorted(t, sorted{}))
	const read, source = "a read changes nothing", "a merge leaves its source alone"
	for _, c := range []struct {
		name, law string
		op        sorted
	}{
		{"takes an empty state for a zero", "identity", sorted{merge: func(into, from *[]byte) {
			if *into = append(*into, *from...); len(*from) == 0 {
				*into = append(*into, 0)
			}
		}}},
		{"ignores a merge into a state in use", "associativity", sorted{merge: func(into, from *[]byte) {
			if len(*into) == 0 {
				*into = slices.Clone(*from)
			}
		}}},
		{"answers in arrival order", "any order", sorted{result: func(state *[]byte) []byte { return append([]byte{}, *state...) }}},
		{"empties on a read", read, sorted{result: func(state *[]byte) []byte {
			defer func() { *state = nil }()
			return slices.Sorted(slices.Values(*state))
		}}},
		{"drains its source", source, sorted{merge: func(into, from *[]byte) { *into, *from = append(*into, *from...), nil }}},
		{"shares its source's slice", source, sorted{merge: func(into, from *[]byte) {
			if len(*into) == 0 {
				*into = *from
			} else {
				*into = append(*into, *from...)
			}
		}}},
		{"decodes only a part", "encoding", sorted{decode: func(state *[]byte, src []byte) error {
			*state = slices.Clone(src[:min(len(src), 5)])
			return nil
		}}},
		{"keeps the encoded bytes", "encoding", sorted{decode: func(state *[]byte, src []byte) error {
			*state = src
			return nil
		}}},
		{"cannot decode", "encoding", sorted{decode: func(*[]byte, []byte) error { return errors.ErrUnsupported }}},
	} {
		t.Run(c.name, func(t *testing.T) {
			err := checkSorted(t, c.op)
			require.ErrorContains(t, err, `the law "`+c.law+`"`)
			assert.ErrorContains(t, err, "events:\n\ttime ")
			assert.EqualError(t, checkSorted(t, c.op), err.Error(), "a failure repeats")
		})
	}
}

func TestCheckLawsRefusesWrongArguments(t *testing.T) {
	assert.ErrorContains(t, aggregator.CheckLaws(nil), "NewRow")
	assert.ErrorContains(t, aggregator.CheckLaws(fullRow(t, event.Int, shapes[0]), aggregator.Sample{}), "sample 0")
}
