package main

import (
	"encoding/binary"
	"errors"

	"github.com/sawtile/sawtile/aggregator"
	"github.com/sawtile/sawtile/event"
)

// WeightedMean is the mean of its first input, weighted by its second.
var WeightedMean = aggregator.Define("weighted_mean", 1, func(setup aggregator.Setup) (aggregator.Operation[sums], error) {
	isNumber := func(t event.Type) bool { return t == event.Int || t == event.Double }
	if len(setup.Inputs) != 2 || !isNumber(setup.Inputs[0]) || !isNumber(setup.Inputs[1]) {
		return nil, errors.New("want two numbers as the input: [value, weight]")
	}
	return weightedMean{}, nil
})

// sums is the state. Two means could not be merged, but their sums can.
type sums struct{ Weighted, Weight float64 }

type weightedMean struct{}

func (weightedMean) Type() event.Type { return event.Double }

func (weightedMean) Add(s *sums, _ int64, inputs []event.Value) {
	s.Weighted += inputs[0].Float() * inputs[1].Float()
	s.Weight += inputs[1].Float()
}

func (weightedMean) Merge(into, from *sums) {
	into.Weighted += from.Weighted
	into.Weight += from.Weight
}

// Result is null without any weight, since that is what DoubleValue makes of 0/0.
func (weightedMean) Result(s *sums, _ int64) (event.Value, error) {
	return event.DoubleValue(s.Weighted / s.Weight), nil
}

func (weightedMean) Encode(dst []byte, s *sums) []byte {
	dst, _ = binary.Append(dst, binary.LittleEndian, s) // fails only on a type without a fixed size
	return dst
}

func (weightedMean) Decode(s *sums, src []byte) error {
	_, err := binary.Decode(src, binary.LittleEndian, s)
	return err
}
