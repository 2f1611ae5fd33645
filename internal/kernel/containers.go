package kernel

import (
	"errors"
	"slices"

	"github.com/sawtile/sawtile/event"
)

// The recipes here wrap another, to run it over the items of a list or once for each bucket,
// map key or list position.

func flattened(inner recipe) recipe {
	if inner.flat != nil {
		inner.flat = flatOverItems{inner.flat}
	} else {
		inner.boxed = boxedOverItems{inner.boxed}
	}
	return inner
}

type flatOverItems struct{ flatKernel }

func (k flatOverItems) add(state []uint64, time int64, list event.Value) {
	for _, item := range list.List() {
		if !item.IsNull() {
			k.flatKernel.add(state, time, item)
		}
	}
}

type boxedOverItems struct{ boxKernel }

func (k boxedOverItems) add(state *box, time int64, inputs []event.Value) {
	list := inputs[0]
	for _, inputs[0] = range list.List() {
		if !inputs[0].IsNull() {
			k.boxKernel.add(state, time, inputs)
		}
	}
	inputs[0] = list
}

// hasValue reports whether v is, or contains, something other than null.
func hasValue(v event.Value) bool {
	switch v.Kind() {
	case event.List:
		return slices.ContainsFunc(v.List(), hasValue)
	case event.Map:
		return slices.ContainsFunc(v.Map(), func(e event.Entry) bool { return hasValue(e.Value) })
	default:
		return !v.IsNull()
	}
}

// children keeps a state of the inner kernel under each key.
type children struct {
	tableCoding[box]
	inner recipe
}

func newChildren(keys event.Type, inner recipe) children {
	inner = inner.inBox()
	fields := func(name string) []string { return []string{"value", inner.boxed.schema(name)} }
	return children{tableCoding[box]{keys, MaxDistinct, fields, inner.boxed.encode, inner.boxed.decode}, inner}
}

func (c children) addUnder(t *table[box], key event.Value, time int64, inputs []event.Value) {
	if child := t.slot(key, c.limit); child != nil {
		c.inner.boxed.add(child, time, inputs)
	}
}

func (c children) Merge(into, from *table[box]) {
	into.merge(from, c.limit, func(into, from *box, _ bool) { c.inner.boxed.mergeOne(into, *from) })
}

// answers calls put with each key's answer.
func (c children) answers(t *table[box], at int64, put func(i int, key, answer event.Value)) error {
	completeness := t.completeness()
	for i, e := range t.entries {
		answer, err := c.inner.boxedAnswer(e.value, at)
		if errors.Is(err, ErrPartial) {
			completeness = err
		} else if err != nil {
			return err
		}
		put(i, e.key, answer)
	}
	return completeness
}

func (c children) asMap(t *table[box], at int64) (event.Value, error) {
	entries := make([]event.Entry, len(t.entries))
	err := c.answers(t, at, func(i int, key, answer event.Value) { entries[i] = event.Entry{Key: key.String(), Value: answer} })
	return event.MapValue(entries), err
}

func (c children) asList(t *table[box], at int64) (event.Value, error) {
	items := make([]event.Value, len(t.entries))
	err := c.answers(t, at, func(i int, _, answer event.Value) { items[i] = answer })
	return event.ListValue(items), err
}

// byBucket takes the bucket as its last input.
type byBucket struct{ children }

func (k byBucket) Add(t *table[box], time int64, inputs []event.Value) {
	last := len(inputs) - 1
	k.addUnder(t, inputs[last], time, inputs[:last])
}

func bucketed(bucket event.Type, inner recipe) recipe {
	k := byBucket{newChildren(bucket, inner)}
	return boxedRecipe(inner.state, k, event.MapOf(inner.result), k.asMap)
}

type byMapKey struct{ children }

func (k byMapKey) Add(t *table[box], time int64, inputs []event.Value) {
	whole := inputs[0]
	for _, e := range whole.Map() {
		if inputs[0] = e.Value; !e.Value.IsNull() {
			k.addUnder(t, event.StringValue(e.Key), time, inputs)
		}
	}
	inputs[0] = whole
}

func perMapKey(inner recipe) recipe {
	k := byMapKey{newChildren(event.String, inner)}
	return boxedRecipe(inner.state, k, event.MapOf(inner.result), k.asMap)
}

type byPosition struct{ children }

func (k byPosition) Add(t *table[box], time int64, inputs []event.Value) {
	whole := inputs[0]
	items := whole.List()
	for len(items) > 0 && items[len(items)-1].IsNull() {
		items = items[:len(items)-1]
	}
	for i, item := range items {
		if inputs[0] = item; item.IsNull() {
			t.slot(event.IntValue(int64(i)), k.limit) // holds the place
		} else {
			k.addUnder(t, event.IntValue(int64(i)), time, inputs)
		}
	}
	inputs[0] = whole
}

func perPosition(inner recipe) recipe {
	k := byPosition{newChildren(event.Int, inner)}
	return boxedRecipe(inner.state, k, event.ListOf(inner.result), k.asList)
}
