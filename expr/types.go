package expr

import (
	"slices"
	"strings"

	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"

	"github.com/sawtile/sawtile/event"
)

var celScalars = map[event.Type]*types.Type{
	event.String: types.StringType, event.Int: types.IntType, event.Double: types.DoubleType,
	event.Bool: types.BoolType, event.Bytes: types.BytesType, event.Timestamp: types.TimestampType,
}

var eventScalars = map[types.Kind]event.Type{
	types.StringKind: event.String, types.IntKind: event.Int, types.UintKind: event.Int,
	types.DoubleKind: event.Double, types.DurationKind: event.Double, types.BoolKind: event.Bool,
	types.BytesKind: event.Bytes, types.TimestampKind: event.Timestamp,
}

// celType returns a column's type, or nil if it has no valid one.
func celType(t event.Type) *types.Type {
	if t.Kind() != event.List && t.Kind() != event.Map {
		return celScalars[t]
	}
	switch inner := celType(t.Elem()); {
	case inner == nil:
		return nil
	case t.Kind() == event.List:
		return types.NewListType(inner)
	default:
		return types.NewMapType(types.StringType, inner)
	}
}

// eventType returns the type that a result comes out as, or Null if no column can hold it.
func eventType(t *types.Type) event.Type {
	if !isContainer(t) {
		return eventScalars[t.Kind()]
	}
	inner := eventType(elem(t))
	outer := event.ListOf(inner)
	if t.Kind() == types.MapKind {
		outer = event.MapOf(inner)
	}
	if inner == event.Null || outer.Elem() != inner || (t.Kind() == types.MapKind && t.Parameters()[0].Kind() != types.StringKind) {
		return event.Null
	}
	return outer
}

func isContainer(t *types.Type) bool { return t.Kind() == types.ListKind || t.Kind() == types.MapKind }

func isNumber(t *types.Type) bool {
	return t.Kind() == types.IntKind || t.Kind() == types.UintKind || t.Kind() == types.DoubleKind
}

// elem returns the type of a list's items or a map's values.
func elem(t *types.Type) *types.Type { return t.Parameters()[len(t.Parameters())-1] }

// contains reports whether t is of the kind, or holds values of it at any depth.
func contains(t *types.Type, kind types.Kind) bool {
	return t.Kind() == kind || (isContainer(t) && contains(elem(t), kind))
}

// commonType returns the type that holds both a and b, or nil. Null gives way to any type, and
// int to double.
func commonType(a, b *types.Type) *types.Type {
	switch {
	case a.Kind() == types.NullTypeKind || (a.Kind() == types.IntKind && b.Kind() == types.DoubleKind):
		return b
	case b.Kind() == types.NullTypeKind || (b.Kind() == types.IntKind && a.Kind() == types.DoubleKind):
		return a
	case a.Kind() != b.Kind():
		return nil
	case !isContainer(a):
		return a
	}
	inner := commonType(elem(a), elem(b))
	if inner == nil {
		return nil
	}
	if a.Kind() == types.ListKind {
		return types.NewListType(inner)
	}
	if key := commonType(a.Parameters()[0], b.Parameters()[0]); key != nil {
		return types.NewMapType(key, inner)
	}
	return nil
}

func canEqual(a, b *types.Type) bool { return commonType(a, b) != nil || (isNumber(a) && isNumber(b)) }

// nullAsDyn lets null, and a list of nothing else, stand for any type in cel-go's checker.
func nullAsDyn(t *types.Type) *types.Type {
	switch {
	case t.Kind() == types.NullTypeKind:
		return types.DynType
	case t.Kind() == types.ListKind && elem(t).Kind() == types.NullTypeKind:
		return types.NewListType(types.DynType)
	default:
		return t
	}
}

// typeName spells a type as a definition does.
func typeName(t *types.Type) string {
	switch t.Kind() {
	case types.ListKind:
		return "list<" + typeName(elem(t)) + ">"
	case types.MapKind:
		if key := t.Parameters()[0]; key.Kind() == types.IntKind || key.Kind() == types.BoolKind {
			return "map<" + typeName(key) + ", " + typeName(elem(t)) + ">"
		}
		return "map<" + typeName(elem(t)) + ">"
	case types.NullTypeKind:
		return "null"
	case types.DynKind, types.TypeParamKind:
		return "T"
	default:
		return strings.ToLower(strings.TrimPrefix(t.TypeName(), "google.protobuf."))
	}
}

// signature spells a call with types in place of its arguments.
func signature(function string, member bool, args []*types.Type) string {
	names := make([]string, len(args))
	for i, t := range args {
		names[i] = typeName(t)
	}
	switch symbol, isOperator := operators.FindReverse(function); {
	case isOperator && len(names) == 1:
		return symbol + names[0]
	case isOperator:
		return strings.Join(names, " "+symbol+" ")
	case member:
		return names[0] + "." + function + "(" + strings.Join(names[1:], ", ") + ")"
	default:
		return function + "(" + strings.Join(names, ", ") + ")"
	}
}

func typesOf(nodes []*node) []*types.Type {
	all := make([]*types.Type, len(nodes))
	for i, n := range nodes {
		all[i] = n.typ
	}
	return all
}

// findKind returns the first node of the kind, or nil.
func findKind(nodes []*node, kind types.Kind) *node {
	if i := slices.IndexFunc(nodes, func(n *node) bool { return n.is(kind) }); i >= 0 {
		return nodes[i]
	}
	return nil
}
