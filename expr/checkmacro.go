package expr

import (
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
)

var macroForms = map[string]string{
	operators.All:       "list.all(x, condition)",
	operators.Exists:    "list.exists(x, condition)",
	operators.ExistsOne: "list.exists_one(x, condition)",
	operators.Filter:    "list.filter(x, condition)",
	operators.Map:       "list.map(x, value) or list.map(x, condition, value)",
}

// The variables of a loop that the source cannot name.
const (
	loopResult = "@result"
	loopRange  = "@range"
)

// checkMacro checks a macro, whose operands are the list or map, the variable and the body.
func (c *typeChecker) checkMacro(at token, member bool, operands []ast.Expr) *node {
	macro := at.text
	if !member || (len(operands) != 3 && (len(operands) != 4 || macro != operators.Map)) || operands[1].Kind() != ast.IdentKind {
		return c.fail(at, "%s is written %s", at, macroForms[macro])
	}
	over, v := c.check(operands[0]), variable{name: c.tokenOf(operands[1], 0).name()}
	switch {
	case over == nil:
	case isContainer(over.typ):
		v.typ = over.typ.Parameters()[0]
	default:
		c.report(at, "%s takes a list or a map, not %s", at, typeName(over.typ))
	}
	c.variables = append(c.variables, v)
	body, ok := c.checkAll(operands[2:])
	c.variables = c.variables[:len(c.variables)-1]
	hasCondition := macro != operators.Map || len(body) == 2
	if !ok || v.typ == nil || (hasCondition && !c.isCondition(body[0], at)) {
		return nil
	}
	if over.is(types.MapKind) {
		over = newNode(opKeys, types.NewListType(v.typ), over)
	}
	n := expand(macro, over, &node{op: opVariable, name: "$" + v.name, typ: v.typ}, body)
	n.at = at
	return n
}

// expand writes a macro as a loop. Built from && and ||, all and exists have three values too.
func expand(macro string, over, item *node, body []*node) *node {
	yes, no := constant(types.True, types.BoolType, token{}), constant(types.False, types.BoolType, token{})
	result := &node{op: opVariable, name: loopResult}
	switch macro {
	case operators.All:
		return loop(over, item, yes, result, newNode(operators.LogicalAnd, types.BoolType, result, body[0]))
	case operators.Exists:
		undecided := newNode(operators.LogicalNot, types.BoolType, result)
		return loop(over, item, no, undecided, newNode(operators.LogicalOr, types.BoolType, result, body[0]))
	case operators.ExistsOne:
		count := newNode(overloads.Size, types.IntType, expand(operators.Filter, over, item, body))
		return newNode(operators.Equals, types.BoolType, count, constant(types.IntOne, types.IntType, token{}))
	case operators.Filter:
		return expand(operators.Map, over, item, []*node{body[0], item})
	}
	value := body[len(body)-1]
	list := types.NewListType(value.typ)
	next := newNode(opAppend, list, result, value)
	if len(body) == 2 {
		next = newNode(operators.Conditional, list, body[0], next, result)
	}
	return loop(over, item, constant(newList(nil), list, token{}), yes, next)
}

// loop folds a list. cel-go cannot range over null, so an outer loop of one turn names the list
// and tests it.
func loop(over, item, first, more, next *node) *node {
	list, none := &node{op: opVariable, name: loopRange}, constant(types.NullValue, next.typ, token{})
	inner := &node{op: opLoop, name: item.name, typ: next.typ, args: []*node{list, first, more, next}}
	guarded := newNode(operators.Conditional, next.typ, newNode(opIsNull, types.BoolType, list), none, inner)
	once := newNode(opList, types.NewListType(over.typ), over)
	return &node{op: opLoop, name: loopRange, typ: next.typ, args: []*node{once, none, constant(types.True, types.BoolType, token{}), guarded}}
}
