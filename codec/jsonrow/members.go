package jsonrow

import (
	"strconv"

	"github.com/sawtile/sawtile/event"
)

// Members returns all the members of a message in its own order, typed by their JSON. A number is
// an int if it is written as one and else a double; one too large for that is kept as a string. A
// list or map may mix types.
func Members(message []byte) ([]event.Entry, error) {
	s := newScanner()
	defer s.release()
	var members []event.Entry
	err := s.scan(message, func() (err error) {
		if err = s.expectObject(); err == nil {
			members, err = s.entries(s.untyped)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return members, nil
}

func (s *scanner) untyped() (event.Value, error) {
	kind := s.json.PeekKind()
	switch kind {
	case '{':
		return s.sortedMap(s.untyped)
	case '[':
		return s.list(s.untyped)
	}
	text, err := s.json.ReadValue()
	switch {
	case err != nil || kind == 'n':
		return event.Value{}, err
	case kind == '"':
		return event.StringValue(string(s.unquote(text))), nil
	case kind == '0':
		return untypedNumber(text), nil
	default:
		return event.BoolValue(kind == 't'), nil
	}
}

func untypedNumber(text []byte) event.Value {
	if isWhole(text) {
		if n, err := strconv.ParseInt(string(text), 10, 64); err == nil {
			return event.IntValue(n)
		}
	} else if f, err := strconv.ParseFloat(string(text), 64); err == nil {
		return event.DoubleValue(f)
	}
	return event.StringValue(string(text))
}
