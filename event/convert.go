package event

import (
	"fmt"
	"math"
	"strconv"
)

// The methods in this file turn a Go scalar into a scalar of the field.

// maxExactInt is the size up to which a double holds every int.
const maxExactInt = 1 << 53

func (f *Field) fromString(s string) (Value, error) {
	if f.scalar() == String {
		return StringValue(s), nil
	}
	return f.Parse(s)
}

func (f *Field) fromInt(n int64) (Value, error) {
	switch f.scalar() {
	case Double:
		return DoubleValue(float64(n)), nil
	case Timestamp:
		return f.Unit.timestamp(n)
	default:
		return IntValue(n), nil
	}
}

func (f *Field) fromUnsigned(n uint64) (Value, error) {
	switch {
	case n <= math.MaxInt64:
		return f.fromInt(int64(n))
	case f.scalar() == Double:
		return DoubleValue(float64(n)), nil
	default:
		return Value{}, fmt.Errorf("%d does not fit in a 64-bit int", n)
	}
}

func (f *Field) fromFloat(x float64) (Value, error) {
	switch {
	case f.scalar() == Double || math.IsNaN(x) || math.IsInf(x, 0):
		return DoubleValue(x), nil
	case f.scalar() == Timestamp:
		// The shortest decimal is what the producer meant: 1.001 s is 1001 ms, not 1000.99….
		return f.Unit.parse(strconv.FormatFloat(x, 'f', -1, 64))
	case x != math.Trunc(x):
		return Value{}, fmt.Errorf("%v is not an int", x)
	case math.Abs(x) >= maxExactInt:
		return Value{}, fmt.Errorf("%v came as a float, which may have lost digits of the int", x)
	}
	return IntValue(int64(x)), nil
}
