package aggregator_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/hamba/avro/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sawtile/sawtile/aggregator"
	"github.com/sawtile/sawtile/event"
	"github.com/sawtile/sawtile/internal/kernel"
)

// readAsAvro decodes each field of a state with a generic reader, and checks that the field
// ends where our own decoder says.
func readAsAvro(t *testing.T, row *aggregator.Row, src []byte) {
	t.Helper()
	var decoder kernel.Decoder
	into, names := row.NewState(), new(avro.SchemaCache)
	for i, field := range inner(row).Fields() {
		schema, err := avro.ParseWithCache(field.Schema, "", names)
		require.NoError(t, err, field.Identity)
		rest, err := decoder.Field(kernel.State(into), i, src)
		require.NoError(t, err, field.Identity)

		reader := avro.NewReader(bytes.NewReader(src[:len(src)-len(rest)]), 64)
		reader.ReadNext(schema)
		require.NoError(t, reader.Error, field.Identity)
		reader.Read(make([]byte, 1))
		require.ErrorIs(t, reader.Error, io.ErrUnexpectedEOF, "%s has bytes that its schema does not explain", field.Identity)
		src = rest
	}
	require.Empty(t, src)
}

func answers(row *aggregator.Row, state aggregator.State) []string {
	texts := make([]string, row.Len())
	for i := range texts {
		texts[i] = fmt.Sprint(state.Result(i, 10_000))
	}
	return texts
}

func TestStatesRoundTripAndAreAvro(t *testing.T) {
	everyShape(t, func(t *testing.T, input event.Type, s shape) {
		row, random := fullRow(t, input, s), rand.New(rand.NewPCG(5, 5))
		decoded := row.NewState()
		for _, n := range []int{150, 0, 3} {
			state := filled(t, row.NewState(), randomSamples(random, input, n))
			stored := encoded(t, state)
			readAsAvro(t, row, stored)
			require.NoError(t, decoded.UnmarshalBinary(stored))
			assert.Equal(t, answers(row, state), answers(row, decoded))
			state.Reset()
			assert.Equal(t, encoded(t, row.NewState()), encoded(t, state), "the empty state has one encoding")
		}
	})
}

func TestFieldsFitInOneRecord(t *testing.T) {
	var specs []spec
	for _, s := range shapes {
		specs = append(specs, builtinSpecs(event.Double, s)...)
	}
	var fields []map[string]any
	for _, f := range inner(newRow(t, schemaOf(event.Double), specs...)).Fields() {
		fields = append(fields, map[string]any{"name": f.Name, "type": json.RawMessage(f.Schema)})
	}
	record, err := json.Marshal(map[string]any{"type": "record", "name": "State", "fields": fields})
	require.NoError(t, err)
	_, err = avro.ParseBytesWithCache(record, "", new(avro.SchemaCache))
	require.NoError(t, err)
}

func TestStoredBytesDoNotDependOnTheOrderOfSpecs(t *testing.T) {
	specs, samples := builtinSpecs(event.Int, shapes[0]), randomSamples(rand.New(rand.NewPCG(6, 6)), event.Int, 10)
	row := newRow(t, schemaOf(event.Int), specs...)
	slices.Reverse(specs)
	reversed := newRow(t, schemaOf(event.Int), specs...)
	assert.Equal(t, inner(row).Fields(), inner(reversed).Fields())
	assert.Equal(t, inner(row).Identity(0), inner(reversed).Identity(len(specs)-1))
	assert.Equal(t, encoded(t, filled(t, row.NewState(), samples)), encoded(t, filled(t, reversed.NewState(), samples)))
}

func TestIdentitiesTellAggregationsApart(t *testing.T) {
	specs := []spec{{Op: "count", Inputs: []string{"group"}}, {Op: "approx_percentile", Inputs: []string{"x"}, Percentiles: []float64{0.9}}}
	for _, s := range shapes {
		builtins := builtinSpecs(event.Int, s)
		specs = append(specs, builtins[:len(builtins)-1]...) // the count of events ignores the input
	}
	row, seen := newRow(t, schemaOf(event.Int), specs...), map[string]bool{}
	for i := range specs {
		assert.False(t, seen[inner(row).Identity(i)], inner(row).Identity(i))
		seen[inner(row).Identity(i)] = true
	}
	plain := newRow(t, nil, spec{Op: "count"}, spec{Op: "count", Percentiles: []float64{}})
	assert.Equal(t, inner(plain).Identity(0), inner(plain).Identity(1))
}

func TestExtremeValuesSurviveEncoding(t *testing.T) {
	for input, values := range map[event.Type][]event.Value{
		event.Int:       ints(math.MinInt64, math.MaxInt64, math.MaxInt64, math.MaxInt64, 0),
		event.Double:    doubles(-math.MaxFloat64, math.MaxFloat64, 5e-324, 0, 2.3e-308, -2.3e-308),
		event.Timestamp: {event.MillisValue(event.MinTime), event.MillisValue(event.MaxTime)},
		event.String:    {event.StringValue(""), event.StringValue("\xff\x00")},
		event.Bytes:     {event.BytesValue([]byte{})},
	} {
		row := newRow(t, schemaOf(input), builtinSpecs(input, shapes[0])...)
		state, decoded := row.NewState(), row.NewState()
		for i, v := range slices.Repeat(values, 5) {
			require.NoError(t, state.Add([]int64{event.MinTime, event.MaxTime}[i%2], event.Row{v, {}, {}, {}, {}}))
			require.NoError(t, decoded.UnmarshalBinary(encoded(t, state)))
			require.Equal(t, answers(row, state), answers(row, decoded), "%s after %d values", input, i+1)
		}
	}
}

func TestMalformedBytesChangeNothing(t *testing.T) {
	row := fullRow(t, event.Int, shapes[0])
	state := filled(t, row.NewState(), randomSamples(rand.New(rand.NewPCG(7, 7)), event.Int, 40))
	stored, before := encoded(t, state), answers(row, state)
	for n := range stored {
		require.Error(t, state.UnmarshalBinary(stored[:n]), "cut to %d bytes", n)
	}
	require.Error(t, state.UnmarshalBinary(append(stored, 0)))
	assert.Equal(t, before, answers(row, state))
}

func TestImpossibleStatesAreRefused(t *testing.T) {
	percentile := spec{Op: "approx_percentile", Percentiles: []float64{0.5}}
	for name, c := range map[string]struct {
		op     spec
		stored []byte
	}{
		"a negative count":       {spec{Op: "sum"}, []byte{1, 0, 0}},
		"a third branch":         {spec{Op: "max"}, []byte{4, 0}},
		"more than k":            {spec{Op: "top_k", K: 1}, []byte{4, 4, 2, 0}},
		"values out of order":    {spec{Op: "top_k", K: 2}, []byte{4, 2, 4, 0}},
		"a key twice":            {spec{Op: "unique_count"}, []byte{0, 4, 2, 2, 0}},
		"a value seen no times":  {spec{Op: "histogram"}, []byte{0, 2, 2, 0, 0}},
		"more keys than bytes":   {spec{Op: "histogram"}, []byte{0, 0xfe, 0xff, 0x07}},
		"a bin past any double":  {percentile, []byte{2, 0, 2, 0xfe, 0xff, 0xff, 0x7f, 4, 0, 0}},
		"a sketch of other size": {spec{Op: "approx_unique_count"}, append([]byte{2, 48, 2, 4, 0, 0, 0, 0, 0, 16}, make([]byte, 16)...)},
	} {
		assert.ErrorContains(t, stateOf(t, c.op, event.Int).UnmarshalBinary(c.stored), "damaged", name)
	}
	assert.ErrorIs(t, stateOf(t, spec{Op: "text_length"}, event.Int).UnmarshalBinary([]byte{2, 0}), errNoLength)
}

// FuzzUnmarshalBinary gives each aggregation a row of its own, so that damage reaches its decoder.
func FuzzUnmarshalBinary(f *testing.F) {
	var rows []*aggregator.Row
	var samples [][]aggregator.Sample
	for _, input := range []event.Type{event.Double, event.String} {
		events := randomSamples(rand.New(rand.NewPCG(8, 8)), input, 40)
		for _, s := range []shape{shapes[0], shapes[7]} {
			for _, op := range append(builtinSpecs(input, s), s.of(spec{Op: "text_length"})) {
				row := newRow(f, schemaOf(input), op)
				f.Add(uint8(len(rows)), encoded(f, filled(f, row.NewState(), events)))
				rows, samples = append(rows, row), append(samples, events)
			}
		}
	}
	f.Fuzz(func(t *testing.T, pick uint8, stored []byte) {
		row, events := rows[int(pick)%len(rows)], samples[int(pick)%len(rows)]
		state := row.NewState()
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := state.UnmarshalBinary(stored)
		runtime.ReadMemStats(&after)
		// The worst is a percentile sketch that spans all doubles: 50 kB of pages from 10 bytes.
		require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20+len(stored)<<14))
		if err != nil {
			return
		}
		other := filled(t, row.NewState(), events)
		other.Merge(state)
		filled(t, state, events).Merge(other)
		for _, s := range []aggregator.State{state, other} {
			answer, _ := s.Result(0, 0)
			require.NoError(t, row.Type(0).Check(answer))
			encoded(t, s)
		}
	})
}

func ints(numbers ...int64) []event.Value { return valuesOf(event.IntValue, numbers) }

func doubles(numbers ...float64) []event.Value { return valuesOf(event.DoubleValue, numbers) }

func valuesOf[T any](value func(T) event.Value, items []T) []event.Value {
	values := make([]event.Value, len(items))
	for i := range items {
		values[i] = value(items[i])
	}
	return values
}
