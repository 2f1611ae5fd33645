package expr

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"

	"github.com/sawtile/sawtile/event"
)

// interpret is the back end that can run any tree. The values, loops and functions are cel-go's;
// each call is wrapped in a [step], which adds the rules for null and the cost limit.
func interpret(root *node, inputs []input) (evaluator, error) {
	lib, err := loadLibrary()
	if err != nil {
		return nil, err
	}
	plan, err := lib.plan(root)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(inputs))
	for i, in := range inputs {
		names[i] = strconv.Itoa(in.position)
	}
	return func(row event.Row) (event.Value, error) {
		s := &scope{names: names, values: make([]ref.Val, len(inputs)), meter: &meter{}}
		for i, in := range inputs {
			s.values[i] = toCEL(row[in.position])
		}
		value, err := run(plan, s)
		if err != nil {
			return null, err
		}
		return fromCEL(value)
	}, nil
}

func run(plan interpreter.Interpretable, s *scope) (value ref.Val, err error) {
	defer func() {
		// cel-go's functions count on their caller to recover, as its own programs do.
		if cause := recover(); cause != nil {
			value, err = nil, fmt.Errorf("evaluation failed: %v", cause)
		}
	}()
	value = plan.Eval(s)
	// A short result can hold the same long list many times over.
	if !s.meter.weigh(value) {
		return nil, errCost
	}
	if failure, failed := value.(*types.Err); failed {
		return nil, failure.Unwrap()
	}
	return value, nil
}

// scope gives one run its columns and its meter.
type scope struct {
	names  []string
	values []ref.Val
	meter  *meter
}

const meterName = "@meter"

func (s *scope) Parent() interpreter.Activation { return nil }

func (s *scope) ResolveName(name string) (any, bool) {
	if name == meterName {
		return s.meter, true
	}
	if i := slices.Index(s.names, name); i >= 0 {
		return s.values[i], true
	}
	return nil, false
}

// plan has cel-go plan a tree.
func (lib *library) plan(root *node) (interpreter.Interpretable, error) {
	l := lowering{factory: ast.NewExprFactory()}
	tree := ast.NewAST(l.lower(root), ast.NewSourceInfo(nil))
	return lib.planner.NewInterpretable(tree, interpreter.CustomDecoratorV2(
		func(planned interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
			call, ok := planned.(interpreter.InterpretableCall)
			if !ok {
				return planned, nil
			}
			n := l.nodes[call.ID()]
			return &step{node: n, id: call.ID(), operands: call.Args(), apply: lib.implement(n)}, nil
		}))
}

// lowering writes nodes as cel-go's syntax. An expression's ID is its position in nodes.
type lowering struct {
	factory ast.ExprFactory
	nodes   []*node
}

func (l *lowering) lower(n *node) ast.Expr {
	args := make([]ast.Expr, len(n.args))
	for i, arg := range n.args {
		args[i] = l.lower(arg)
	}
	id := int64(len(l.nodes))
	l.nodes = append(l.nodes, n)
	switch {
	case n.op == opConstant:
		return l.factory.NewLiteral(id, n.value)
	case n.op == opColumn || n.op == opVariable:
		return l.factory.NewIdent(id, n.name)
	case n.op == opLoop:
		result := l.lower(&node{op: opVariable, name: loopResult})
		return l.factory.NewComprehension(id, args[0], n.name, loopResult, args[1], args[2], args[3], result)
	case n.op == opList && len(args) == 0:
		return l.factory.NewList(id, nil, nil)
	case n.op == opMap && len(args) == 0:
		return l.factory.NewMap(id, nil)
	default:
		// Under its own name, the planner would give an operator CEL's rules for null.
		return l.factory.NewCall(id, "@step", args...)
	}
}

// step is one call in a plan.
type step struct {
	*node
	id       int64
	operands []interpreter.InterpretableV2
	apply    function
}

func (s *step) ID() int64 { return s.id }

func (s *step) Eval(vars interpreter.Activation) ref.Val { return s.Exec(interpreter.AsFrame(vars)) }

func (s *step) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	found, _ := frame.ResolveName(meterName)
	m := found.(*meter)
	if !m.spend(len(s.operands)) {
		return types.WrapErr(errCost)
	}
	switch s.op {
	case operators.LogicalAnd:
		return s.logic(frame, types.False)
	case operators.LogicalOr:
		return s.logic(frame, types.True)
	case operators.Conditional:
		return s.choose(frame)
	case opCoalesce:
		return s.coalesce(frame)
	default:
		return s.call(frame, m)
	}
}

func (s *step) logic(frame *interpreter.ExecutionFrame, decisive types.Bool) ref.Val {
	var result ref.Val = !decisive
	for _, operand := range s.operands {
		switch value := operand.Exec(frame); {
		case value == decisive:
			return value
		case !types.IsBool(value) && !types.IsError(result):
			result = value
		}
	}
	return result
}

func (s *step) choose(frame *interpreter.ExecutionFrame) ref.Val {
	switch condition := s.operands[0].Exec(frame); {
	case types.IsError(condition):
		return condition
	case condition == types.True:
		return s.operands[1].Exec(frame)
	default:
		return s.operands[2].Exec(frame)
	}
}

func (s *step) coalesce(frame *interpreter.ExecutionFrame) ref.Val {
	for _, operand := range s.operands {
		if value := operand.Exec(frame); !isNull(value) {
			return value
		}
	}
	return types.NullValue
}

func (s *step) call(frame *interpreter.ExecutionFrame, m *meter) ref.Val {
	args := make([]ref.Val, len(s.operands))
	for i, operand := range s.operands {
		if args[i] = operand.Exec(frame); types.IsError(args[i]) {
			return args[i]
		}
	}
	if isStrict(s.op) && slices.ContainsFunc(args, isNull) {
		return types.NullValue
	}
	if !m.charge(s.node, args) {
		return types.WrapErr(errCost)
	}
	result := s.apply(args)
	if list, ok := result.(traits.Lister); ok && s.op == "split" {
		m.weigh(list)
	}
	if failure, failed := result.(*types.Err); failed {
		return types.WrapErr(explain(s.node, args, failure))
	}
	return normalize(result)
}

// isStrict reports whether op gives null whenever it is given null.
func isStrict(op string) bool {
	switch op {
	case operators.LogicalAnd, operators.LogicalOr, operators.Conditional, opCoalesce, opIsNull, opList, opMap, opAppend:
		return false
	default:
		return true
	}
}
