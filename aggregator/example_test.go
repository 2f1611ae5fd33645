package aggregator_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/sawtile/sawtile/aggregator"
	"github.com/sawtile/sawtile/event"
)

func Example() {
	schema := event.Schema{{Name: "cents", Type: event.Int}, {Name: "country", Type: event.String}}
	row, err := aggregator.NewRow(schema, []aggregator.Spec{
		{Op: "mean", Inputs: []string{"cents"}},
		{Op: "sum", Inputs: []string{"cents"}, Bucket: "country"},
		{Op: "last_k", Inputs: []string{"country"}, K: 2},
	})
	if err != nil {
		log.Fatal(err)
	}

	morning, evening := row.NewState(), row.NewState()
	if err := errors.Join(
		morning.Add(1000, event.Row{event.IntValue(300), event.StringValue("CH")}),
		morning.Add(2000, event.Row{event.IntValue(500), event.StringValue("CH")}),
		evening.Add(3000, event.Row{event.IntValue(100), event.StringValue("FR")}),
	); err != nil {
		log.Fatal(err)
	}
	morning.Merge(evening)
	for i := range row.Len() {
		fmt.Println(morning.Result(i, 4000))
	}
	// Output:
	// 300.0 <nil>
	// {"CH":800,"FR":100} <nil>
	// ["FR","CH"] <nil>
}

// allBits is the bitwise or of its inputs.
type allBits struct{}

func (allBits) Type() event.Type                           { return event.Int }
func (allBits) Add(s *byte, _ int64, inputs []event.Value) { *s |= byte(inputs[0].Int()) }
func (allBits) Merge(into, from *byte)                     { *into |= *from }
func (allBits) Encode(dst []byte, s *byte) []byte          { return append(dst, *s) }

func (allBits) Result(s *byte, _ int64) (event.Value, error) { return event.IntValue(int64(*s)), nil }

func (allBits) Decode(s *byte, src []byte) error {
	if len(src) != 1 {
		return errors.New("want one byte")
	}
	*s = src[0]
	return nil
}

func ExampleDefine() {
	op := aggregator.Define("all_bits", 1, func(setup aggregator.Setup) (aggregator.Operation[byte], error) {
		if len(setup.Inputs) != 1 || setup.Inputs[0] != event.Int {
			return nil, errors.New("want one int as the input")
		}
		return allBits{}, nil
	})
	schema := event.Schema{{Name: "flags", Type: event.ListOf(event.Int)}}
	row, err := aggregator.NewRow(schema, []aggregator.Spec{{Op: "all_bits", Inputs: []string{"flags"}}}, op)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("laws broken:", aggregator.CheckLaws(row))

	state := row.NewState()
	if err := state.Add(0, event.Row{event.ListValue([]event.Value{event.IntValue(1), event.IntValue(4)})}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(state.Result(0, 1))
	// Output:
	// laws broken: <nil>
	// 5 <nil>
}
