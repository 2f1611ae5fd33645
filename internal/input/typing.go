package input

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/sawtile/sawtile/event"
)

// typing finds the type that holds all the values of a column, and loses nothing of any.
type typing struct {
	common event.Type
	// mixed is set once there is no such type.
	mixed bool
	// typed is set by a value that is not text.
	typed bool
	// wideInt is set by an int that a double cannot hold.
	wideInt bool
	// grouped is set by text such as 1.234, and pointed by text in which the point must be decimal.
	grouped, pointed bool
}

// observe takes one value. Untyped text counts as the number or bool that prints just like it.
func (c *typing) observe(v event.Value, untyped bool) {
	c.typed = c.typed || !v.IsNull() && v.Kind() != event.String
	if c.mixed || v.IsNull() {
		return
	}
	if text := v.Text(); untyped && c.common != event.String {
		if v = spelled(text); v.Kind() == event.Double {
			whole, fraction, _ := strings.Cut(strings.TrimPrefix(text, "-"), ".")
			grouped := len(fraction) == 3 && len(whole) <= 3 && whole != "0"
			c.grouped, c.pointed = c.grouped || grouped, c.pointed || !grouped
		}
	}
	c.common = c.join(c.common, c.typeOf(v))
}

// spelled returns the value that text is the plain spelling of, or else the text.
func spelled(text string) event.Value {
	var buffer [32]byte
	switch text {
	case "true", "True", "TRUE":
		return event.BoolValue(true)
	case "false", "False", "FALSE":
		return event.BoolValue(false)
	}
	if !strings.ContainsAny(text, ".e") {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil && string(strconv.AppendInt(buffer[:0], n, 10)) == text {
			return event.IntValue(n)
		}
	} else if f, err := strconv.ParseFloat(text, 64); err == nil {
		v := event.DoubleValue(f)
		if bytes.Equal(v.AppendJSON(buffer[:0]), []byte(text)) || string(strconv.AppendFloat(buffer[:0], f, 'e', -1, 64)) == text {
			return v
		}
	}
	return event.StringValue(text)
}

// typeOf gives a container without values elements of type Null, which joins with any other.
func (c *typing) typeOf(v event.Value) event.Type {
	var elem event.Type
	switch v.Kind() {
	case event.List:
		for _, item := range v.List() {
			elem = c.join(elem, c.typeOf(item))
		}
		return c.nest(event.ListOf, elem)
	case event.Map:
		for _, e := range v.Map() {
			elem = c.join(elem, c.typeOf(e.Value))
		}
		return c.nest(event.MapOf, elem)
	case event.Int:
		c.wideInt = c.wideInt || v.Int() > 1<<53 || v.Int() < -1<<53
	}
	return v.Kind()
}

// nest gives up on nesting that is deeper than a type can tell.
func (c *typing) nest(container func(event.Type) event.Type, elem event.Type) event.Type {
	t := container(elem)
	c.mixed = c.mixed || t.Elem() != elem
	return t
}

func (c *typing) join(a, b event.Type) event.Type {
	switch {
	case a == b || a == event.Null || b == event.Null:
		return max(a, b)
	case a.Kind() == event.List && b.Kind() == event.List:
		return event.ListOf(c.join(a.Elem(), b.Elem()))
	case a.Kind() == event.Map && b.Kind() == event.Map:
		return event.MapOf(c.join(a.Elem(), b.Elem()))
	case min(a, b) == event.Int && max(a, b) == event.Double:
		c.mixed = c.mixed || c.wideInt
		return event.Double
	}
	c.mixed = true
	return event.Null
}

// settled returns the column's type, or Null if its values must stay as they are.
func (c *typing) settled() event.Type {
	switch {
	case !c.mixed && c.common != event.Null && (!c.grouped || c.pointed):
		return c.common
	case c.typed:
		return event.Null
	}
	return event.String
}

// convert turns a value that was observed into one of the settled type.
func convert(v event.Value, to event.Type) event.Value {
	switch {
	case to == event.Null || to == v.Kind() || v.IsNull():
		return v
	case v.Kind() == event.String:
		return convert(spelled(v.Text()), to)
	case v.Kind() == event.List:
		items := slices.Clone(v.List())
		for i := range items {
			items[i] = convert(items[i], to.Elem())
		}
		return event.ListValue(items)
	case v.Kind() == event.Map:
		entries := slices.Clone(v.Map())
		for i := range entries {
			entries[i].Value = convert(entries[i].Value, to.Elem())
		}
		return event.MapValue(entries)
	}
	return event.DoubleValue(v.Float())
}
