package expr_test

import (
	"errors"
	"fmt"

	"github.com/sawtile/sawtile/event"
	"github.com/sawtile/sawtile/expr"
)

var purchase = event.Schema{{Name: "amount", Type: event.Double}, {Name: "country", Type: event.String}}

func ExampleCompile() {
	fee, err := expr.Compile(`country == "CH" ? 0 : coalesce(amount, 0) * 2 / 100`, purchase)
	if err != nil {
		fmt.Println(err)
		return
	}
	value, err := fee.Eval(event.Row{event.DoubleValue(250), event.StringValue("US")})
	fmt.Println(fee.Type(), value, err)
	// Output: double 5.0 <nil>
}

func ExampleCompileFilter() {
	large, err := expr.CompileFilter(`amount > 10 && country == "US"`, purchase)
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, row := range []event.Row{
		{event.DoubleValue(25), event.StringValue("US")},
		{{}, event.StringValue("US")},
		{{}, event.StringValue("CH")},
	} {
		value, _ := large.Eval(row)
		fmt.Println(value, "passes:", value.Bool())
	}
	// Output:
	// true passes: true
	// null passes: false
	// false passes: false
}

func ExampleError() {
	_, err := expr.CompileFilter(`amout > 10 && country == 41`, purchase)
	if failure, ok := errors.AsType[*expr.Error](err); ok {
		for _, p := range failure.Problems {
			fmt.Println(p.Column, p.Message)
		}
	}
	// Output:
	// 1 unknown name "amout"; did you mean amount?
	// 23 "==" cannot do string == int; it takes two numbers, or two values of one type
}
