package expr

import (
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
)

// checkOperator types the operators that take any type, where null and int literals need rules
// that CEL lacks, and leaves the others to the library.
func (c *typeChecker) checkOperator(at token, op string, operands []ast.Expr) *node {
	args, ok := c.checkAll(operands)
	if !ok {
		return nil
	}
	n := &node{op: op, args: args, at: at, typ: types.BoolType}
	switch op {
	case operators.LogicalAnd, operators.LogicalOr:
		if left, right := c.isCondition(args[0], at), c.isCondition(args[1], at); !left || !right {
			return nil
		}
		return c.fold(n)
	case operators.Conditional:
		condition := c.isCondition(args[0], at)
		if n.typ = c.unify(n); n.typ == nil || !condition {
			return nil
		}
		return c.fold(n)
	case operators.Equals, operators.NotEquals:
		if i := slices.IndexFunc(operands, isNullLiteral); i >= 0 {
			return c.nullTest(n, args[1-i])
		}
		if !canEqual(args[0].typ, args[1].typ) {
			return c.mismatch(n, false, "two numbers, or two values of one type")
		}
		return c.fold(n)
	case operators.In:
		return c.checkIn(at, args[0], args[1])
	case operators.Index:
		return c.checkIndex(at, args[0], args[1])
	case operators.Add:
		if t := commonType(args[0].typ, args[1].typ); t != nil && t.Kind() == types.ListKind {
			if left, right := fit(args[0], t), fit(args[1], t); left != nil && right != nil {
				return c.fold(&node{op: op, args: []*node{left, right}, typ: t, at: at})
			}
		}
	}
	return c.checkOverloads(n, false)
}

func isNullLiteral(e ast.Expr) bool { return e.Kind() == ast.LiteralKind && isNull(e.AsLiteral()) }

func (c *typeChecker) nullTest(comparison, operand *node) *node {
	test := c.fold(&node{op: opIsNull, args: []*node{operand}, typ: types.BoolType, at: comparison.at})
	if test == nil || comparison.op == operators.Equals {
		return test
	}
	return c.fold(&node{op: operators.LogicalNot, args: []*node{test}, typ: types.BoolType, at: comparison.at})
}

// isCondition reports a problem unless n, an argument of the word owner, is a bool.
func (c *typeChecker) isCondition(n *node, owner token) bool {
	if n.is(types.BoolKind) || n.is(types.NullTypeKind) {
		return true
	}
	c.report(n.at, "%s gives %s, but %s needs a bool, such as a comparison", n.at, typeName(n.typ), owner)
	return false
}

func (c *typeChecker) checkIn(at token, value, container *node) *node {
	n := &node{op: operators.In, args: []*node{value, container}, typ: types.BoolType, at: at}
	switch {
	case container.is(types.NullTypeKind):
	case container.is(types.ListKind) && canEqual(value.typ, elem(container.typ)):
	case container.is(types.MapKind) && isKeyOf(value, container):
	default:
		return c.mismatch(n, false, "a value and a list of such values, or a key and a map")
	}
	return c.fold(n)
}

func (c *typeChecker) checkIndex(at token, container, key *node) *node {
	switch {
	case container.is(types.ListKind) && (key.is(types.IntKind) || key.is(types.NullTypeKind)):
	case container.is(types.MapKind) && isKeyOf(key, container):
	default:
		return c.fail(at, "%s cannot index %s by %s; it takes a list and an int, or a map and a key",
			at, typeName(container.typ), typeName(key.typ))
	}
	return c.fold(&node{op: operators.Index, args: []*node{container, key}, typ: elem(container.typ), at: at})
}

func isKeyOf(key, container *node) bool {
	want := container.typ.Parameters()[0].Kind()
	return key.is(want) || key.is(types.NullTypeKind) || (want == types.NullTypeKind && canBeKey(key))
}

func canBeKey(n *node) bool {
	return n.is(types.StringKind) || n.is(types.IntKind) || n.is(types.BoolKind)
}
