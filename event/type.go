package event

import "strings"

// Type is the type of a column or of a feature. Types are compared with ==.
type Type uint64

// The scalar types, and the two kinds of container.
const (
	// Null is the kind of a null value. No column has this type.
	Null Type = iota
	String
	Int
	Double
	Bool
	Bytes
	Timestamp
	// List is the [Type.Kind] of every [ListOf] type.
	List
	// Map is the [Type.Kind] of every [MapOf] type.
	Map
)

// A container keeps its kind in the low bits and its element type above them.
const kindBits = 4

var kindNames = [1 << kindBits]string{"null", "string", "int", "double", "bool", "bytes", "timestamp", "list", "map"}

// ListOf returns the type of lists of elem.
func ListOf(elem Type) Type { return elem<<kindBits | List }

// MapOf returns the type of maps from strings to elem.
func MapOf(elem Type) Type { return elem<<kindBits | Map }

// Kind returns [List] or [Map] for a container, and the type itself for a scalar.
func (t Type) Kind() Type { return t & (1<<kindBits - 1) }

// Elem returns a container's element type, and [Null] for a scalar.
func (t Type) Elem() Type { return t >> kindBits }

// IsScalar reports whether t is one of the six scalar types.
func (t Type) IsScalar() bool { return String <= t && t <= Timestamp }

// String returns the type as a definition spells it, such as list<double>.
func (t Type) String() string {
	if t.Elem() == Null {
		return kindNames[t]
	}
	return kindNames[t.Kind()] + "<" + t.Elem().String() + ">"
}

// Unit is the unit of a timestamp that arrives as a number. The zero Unit means that it does not.
type Unit uint8

// The units, spelled unix_s, unix_ms, unix_us and unix_ns in a definition.
const (
	UnixSeconds Unit = iota + 1
	UnixMillis
	UnixMicros
	UnixNanos
)

var unitsByName = map[string]Unit{"unix_s": UnixSeconds, "unix_ms": UnixMillis, "unix_us": UnixMicros, "unix_ns": UnixNanos}

// ParseType reads a field's type as a definition spells it: a scalar, a unit such as unix_ms,
// or list<T> or map<T> of one of those.
func ParseType(text string) (t Type, unit Unit, ok bool) {
	outer, inner, nested := strings.Cut(text, "<")
	if !nested {
		return parseScalarType(text)
	}
	inner, closed := strings.CutSuffix(inner, ">")
	elem, unit, ok := parseScalarType(strings.TrimSpace(inner))
	switch {
	case closed && ok && outer == "list":
		return ListOf(elem), unit, true
	case closed && ok && outer == "map":
		return MapOf(elem), unit, true
	}
	return Null, 0, false
}

func parseScalarType(text string) (Type, Unit, bool) {
	if unit, ok := unitsByName[text]; ok {
		return Timestamp, unit, true
	}
	for t := String; t.IsScalar(); t++ {
		if kindNames[t] == text {
			return t, 0, true
		}
	}
	return Null, 0, false
}
