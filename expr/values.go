package expr

import (
	"math"
	"slices"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/sawtile/sawtile/event"
)

var null event.Value

func toCEL(v event.Value) ref.Val {
	switch v.Kind() {
	case event.String:
		return types.String(v.Text())
	case event.Int:
		return types.Int(v.Int())
	case event.Double:
		return types.Double(v.Float())
	case event.Bool:
		return types.Bool(v.Bool())
	case event.Bytes:
		return types.Bytes(v.Text())
	case event.Timestamp:
		return types.Timestamp{Time: v.Time()}
	case event.List:
		all := make([]ref.Val, len(v.List()))
		for i, item := range v.List() {
			all[i] = toCEL(item)
		}
		return newList(all)
	case event.Map:
		entries := make(map[ref.Val]ref.Val, len(v.Map()))
		for _, entry := range v.Map() {
			entries[types.String(entry.Key)] = toCEL(entry.Value)
		}
		return newMap(entries)
	default:
		return types.NullValue
	}
}

// fromCEL returns a result as the type that [eventType] gives for it.
func fromCEL(value ref.Val) (_ event.Value, err error) {
	switch v := value.(type) {
	case types.String:
		return event.StringValue(string(v)), nil
	case types.Int:
		return event.IntValue(int64(v)), nil
	case types.Uint:
		if v > math.MaxInt64 {
			return null, errOverflow
		}
		return event.IntValue(int64(v)), nil
	case types.Double:
		return event.DoubleValue(float64(v)), nil
	case types.Bool:
		return event.BoolValue(bool(v)), nil
	case types.Bytes:
		if v == nil {
			v = types.Bytes{}
		}
		return event.BytesValue(v), nil
	case types.Timestamp:
		return event.MillisValue(v.UnixMilli()), nil
	case types.Duration:
		return event.DoubleValue(seconds(v.Duration)), nil
	case traits.Lister:
		all := items(v)
		list := make([]event.Value, len(all))
		for i, item := range all {
			if list[i], err = fromCEL(item); err != nil {
				return null, err
			}
		}
		return event.ListValue(list), nil
	case traits.Mapper:
		keys := sortedKeys(v)
		entries := make([]event.Entry, len(keys))
		for i, key := range keys {
			entries[i].Key = textOf(key)
			if entries[i].Value, err = fromCEL(v.Get(key)); err != nil {
				return null, err
			}
		}
		return event.MapValue(entries), nil
	default:
		return null, nil
	}
}

// normalize holds each step to what an [event.Value] can be, as the closures are by construction:
// no NaN, infinity or -0, and whole milliseconds.
func normalize(value ref.Val) ref.Val {
	switch v := value.(type) {
	case types.Double:
		return toCEL(event.DoubleValue(float64(v)))
	case types.Timestamp:
		return toCEL(event.MillisValue(v.UnixMilli()))
	default:
		return value
	}
}

func isNull(v ref.Val) bool { return v.Type() == types.NullType }

// textOf returns a string's content, and "" for anything else.
func textOf(v ref.Val) string {
	text, _ := v.(types.String)
	return string(text)
}

func newList(all []ref.Val) ref.Val { return types.NewRefValList(types.DefaultTypeAdapter, all) }

func newMap(entries map[ref.Val]ref.Val) ref.Val {
	return types.NewRefValMap(types.DefaultTypeAdapter, entries)
}

// items returns a new slice of a list's items or a map's keys.
func items(container ref.Val) []ref.Val {
	all := make([]ref.Val, 0, container.(traits.Sizer).Size().(types.Int))
	for it := container.(traits.Iterable).Iterator(); it.HasNext() == types.True; {
		all = append(all, it.Next())
	}
	return all
}

// sortedKeys keeps answers from depending on the order of a Go map.
func sortedKeys(m traits.Mapper) []ref.Val {
	keys := items(m)
	slices.SortFunc(keys, func(a, b ref.Val) int { return int(a.(traits.Comparer).Compare(b).(types.Int)) })
	return keys
}
