package expr

import (
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"

	"github.com/sawtile/sawtile/event"
)

// columnWithConstant does the commonest shape, such as amount > 10, in one closure where the
// general way takes four. It returns nil for any other shape.
func columnWithConstant(n *node) evaluator {
	if len(n.args) != 2 || n.args[0].op != opColumn || n.args[1].op != opConstant || isNull(n.args[1].value) {
		return nil
	}
	left, k, accepted := n.args[0], n.args[1].fixed(), orderings[n.op]
	switch {
	case accepted != 0 && left.is(types.DoubleKind):
		return compareDoubleColumn(left.column, k.Float(), accepted)
	case accepted != 0 && left.is(types.IntKind) && k.Kind() == event.Int:
		return compareIntColumn(left.column, k.Int(), accepted)
	case (n.op == operators.Equals || n.op == operators.NotEquals) && left.is(types.StringKind):
		return equalTextColumn(left.column, k.Text(), n.op == operators.Equals)
	case n.overload == overloads.MultiplyDouble:
		return scaleColumn(left.column, k.Float())
	default:
		return nil
	}
}

// These are not inlined because the compiler would then stop inlining within their closures.

//go:noinline
func compareDoubleColumn(column int, k float64, accepted ordering) evaluator {
	return func(row event.Row) (event.Value, error) {
		if v := row[column]; v.Kind() == event.Double {
			return event.BoolValue(order(v.Float(), k)&accepted != 0), nil
		}
		return null, nil
	}
}

//go:noinline
func compareIntColumn(column int, k int64, accepted ordering) evaluator {
	return func(row event.Row) (event.Value, error) {
		if v := row[column]; v.Kind() == event.Int {
			return event.BoolValue(order(v.Int(), k)&accepted != 0), nil
		}
		return null, nil
	}
}

//go:noinline
func equalTextColumn(column int, k string, want bool) evaluator {
	return func(row event.Row) (event.Value, error) {
		if v := row[column]; v.Kind() == event.String {
			return event.BoolValue((v.Text() == k) == want), nil
		}
		return null, nil
	}
}

//go:noinline
func scaleColumn(column int, k float64) evaluator {
	return func(row event.Row) (event.Value, error) {
		if v := row[column]; v.Kind() == event.Double {
			return event.DoubleValue(v.Float() * k), nil
		}
		return null, nil
	}
}
