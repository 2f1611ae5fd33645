package expr

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/google/cel-go/common/overloads"

	"github.com/sawtile/sawtile/event"
)

// These read as cel-go's do.
var (
	errOverflow     = errors.New("integer overflow")
	errDivideByZero = errors.New("division by zero")
	errModuloByZero = errors.New("modulus by zero")
)

type value = event.Value

var unaryOverloads = map[string]unaryFunc{
	overloads.NegateInt64:  func(a value) (value, error) { return subtractInts(event.IntValue(0), a) },
	overloads.NegateDouble: func(a value) (value, error) { return double(-a.Float()) },

	overloads.IntToDouble:    func(a value) (value, error) { return double(a.Float()) },
	overloads.DoubleToInt:    truncate,
	overloads.IntToString:    func(a value) (value, error) { return text(strconv.FormatInt(a.Int(), 10)) },
	overloads.DoubleToString: func(a value) (value, error) { return text(strconv.FormatFloat(a.Float(), 'g', -1, 64)) },
	overloads.BoolToString:   func(a value) (value, error) { return text(strconv.FormatBool(a.Bool())) },
	overloads.StringToInt:    parsing("int", func(s string) (int64, error) { return strconv.ParseInt(s, 10, 64) }, event.IntValue),
	overloads.StringToDouble: parsing("double", func(s string) (float64, error) { return strconv.ParseFloat(s, 64) }, event.DoubleValue),
	overloads.StringToBool:   parsing("bool", strconv.ParseBool, event.BoolValue),

	overloads.StringToDuration:  func(a value) (value, error) { return parseDuration(a.Text()) },
	overloads.StringToTimestamp: func(a value) (value, error) { return parseTimestamp(a.Text()) },
	overloads.IntToTimestamp:    fromUnixSeconds,
	overloads.TimestampToInt:    func(a value) (value, error) { return event.IntValue(a.Time().Unix()), nil },
	durationToDouble:            durationSeconds,
}

var binaryOverloads = map[string]binaryFunc{
	overloads.AddInt64:      addInts,
	overloads.SubtractInt64: subtractInts,
	overloads.MultiplyInt64: multiplyInts,
	overloads.DivideInt64:   divideInts,
	overloads.ModuloInt64:   moduloInts,

	overloads.AddDouble:      func(a, b value) (value, error) { return double(a.Float() + b.Float()) },
	overloads.SubtractDouble: func(a, b value) (value, error) { return double(a.Float() - b.Float()) },
	overloads.MultiplyDouble: func(a, b value) (value, error) { return double(a.Float() * b.Float()) },
	overloads.DivideDouble:   func(a, b value) (value, error) { return double(a.Float() / b.Float()) },

	overloads.AddString:        func(a, b value) (value, error) { return text(a.Text() + b.Text()) },
	overloads.ContainsString:   textTest(strings.Contains),
	overloads.StartsWithString: textTest(strings.HasPrefix),
	overloads.EndsWithString:   textTest(strings.HasSuffix),

	overloads.AddTimestampDuration:       addToTime,
	overloads.AddDurationTimestamp:       func(d, t value) (value, error) { return addToTime(t, d) },
	overloads.SubtractTimestampDuration:  subtractFromTime,
	overloads.SubtractTimestampTimestamp: timeBetween,
	overloads.AddDurationDuration:        func(a, b value) (value, error) { return asDuration(addInts(a, b)) },
	overloads.SubtractDurationDuration:   func(a, b value) (value, error) { return asDuration(subtractInts(a, b)) },
}

func double(f float64) (value, error) { return event.DoubleValue(f), nil }

func text(s string) (value, error) { return event.StringValue(s), nil }

func intUnless(overflowed bool, n int64) (value, error) {
	if overflowed {
		return null, errOverflow
	}
	return event.IntValue(n), nil
}

func addInts(a, b value) (value, error) {
	sum := a.Int() + b.Int()
	return intUnless((sum < a.Int()) != (b.Int() < 0), sum)
}

func subtractInts(a, b value) (value, error) {
	difference := a.Int() - b.Int()
	return intUnless((difference > a.Int()) != (b.Int() < 0), difference)
}

func multiplyInts(a, b value) (value, error) {
	x, y := a.Int(), b.Int()
	return intUnless(y != 0 && (x*y/y != x || (x == math.MinInt64 && y == -1)), x*y)
}

func divideInts(a, b value) (value, error) {
	if b.Int() == 0 {
		return null, errDivideByZero
	}
	return intUnless(a.Int() == math.MinInt64 && b.Int() == -1, a.Int()/b.Int())
}

func moduloInts(a, b value) (value, error) {
	if b.Int() == 0 {
		return null, errModuloByZero
	}
	return intUnless(a.Int() == math.MinInt64 && b.Int() == -1, a.Int()%b.Int())
}

func truncate(a value) (value, error) {
	return intUnless(math.Abs(a.Float()) >= 1<<63, int64(a.Float()))
}

func parsing[T any](target string, parse func(string) (T, error), wrap func(T) value) unaryFunc {
	return func(a value) (value, error) {
		parsed, err := parse(a.Text())
		if err != nil {
			return null, conversionError(a.Text(), target)
		}
		return wrap(parsed), nil
	}
}

func conversionError(s, target string) error {
	return fmt.Errorf("cannot convert %.60q to %s", s, target)
}

func textTest(test func(s, part string) bool) binaryFunc {
	return func(a, b value) (value, error) { return event.BoolValue(test(a.Text(), b.Text())), nil }
}

func matches(pattern *node) binaryFunc {
	re := fixedPattern(pattern)
	if re == nil {
		return nil
	}
	return func(a, _ value) (value, error) { return event.BoolValue(re.MatchString(a.Text())), nil }
}

func size(a value) (value, error) {
	if a.Kind() == event.String {
		return event.IntValue(int64(utf8.RuneCountInString(a.Text()))), nil
	}
	// The accessors of the other kinds give nothing.
	return event.IntValue(int64(len(a.Text()) + len(a.List()) + len(a.Map()))), nil
}
