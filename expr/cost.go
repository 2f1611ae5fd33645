package expr

import (
	"fmt"
	"strings"

	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

const (
	// maxCost bounds one run of the interpreter. A unit is an operand, an item of a list or map,
	// or bytesPerUnit bytes of text.
	maxCost      = 1_000_000
	bytesPerUnit = 16
	// patternCost is what each byte of a regular expression costs to compile.
	patternCost = 16
)

var errCost = fmt.Errorf("the expression went over its cost limit of %d steps", maxCost)

// meter counts the cost of a run. Unlike cel-go's, it charges before a call, so one call cannot
// fill the memory. Its methods report whether the run is still within the limit.
type meter struct{ spent int64 }

func (m *meter) spend(cost int) bool {
	m.spent += int64(cost)
	return m.spent <= maxCost
}

// spendBytes charges for handling size bytes, the given number of times.
func (m *meter) spendBytes(size, times int) bool {
	return m.spend(int(min(int64(size)*int64(times)/bytesPerUnit, maxCost+1)))
}

// weigh charges for everything in a value.
func (m *meter) weigh(value ref.Val) bool {
	switch v := value.(type) {
	case types.String:
		return m.spendBytes(len(v), 1)
	case types.Bytes:
		return m.spendBytes(len(v), 1)
	case traits.Iterable:
		entries, isMap := v.(traits.Mapper)
		for it := v.Iterator(); it.HasNext() == types.True; {
			item := it.Next()
			if !m.spend(1) || !m.weigh(item) || (isMap && !m.weigh(entries.Get(item))) {
				return false
			}
		}
	}
	return m.spend(0)
}

// charge charges for the work that a call is about to do on its arguments.
func (m *meter) charge(n *node, args []ref.Val) bool {
	switch n.op {
	case opList, opAppend, opIsNull:
		return true
	case "replace":
		m.spendBytes(len(textOf(args[2])), strings.Count(textOf(args[0]), textOf(args[1])))
	case "join":
		m.spendBytes(len(textOf(args[len(args)-1])), int(args[0].(traits.Lister).Size().(types.Int)))
	case "indexOf", "lastIndexOf", overloads.Matches:
		m.spendBytes(len(textOf(args[0])), len(textOf(args[1])))
		if n.op == overloads.Matches && n.args[1].op != opConstant {
			m.spendBytes(len(textOf(args[1])), patternCost*bytesPerUnit)
		}
	}
	// These look at one item of a list or map, or none.
	shallow := n.op == operators.Index || n.op == overloads.Size || n.op == opMap ||
		(n.op == operators.In && n.args[1].is(types.MapKind))
	for _, arg := range args {
		if _, container := arg.(traits.Iterable); !container || !shallow {
			m.weigh(arg)
		}
	}
	return m.spend(0)
}
