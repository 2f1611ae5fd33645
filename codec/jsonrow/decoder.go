package jsonrow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sawtile/sawtile/event"
)

// Decoder decodes messages of one schema. It is safe for concurrent use.
type Decoder struct {
	schema event.Schema
	nulls  []string
	root   *node
}

// node stands for the start of one or more fields' paths.
type node struct {
	fields  []int            // those whose path ends here
	members map[string]*node // for the path a.b.c the root has a, a.b and a.b.c
}

// NewDecoder returns a decoder for schema. A string or number spelled as one of nulls is null.
func NewDecoder(schema event.Schema, nulls ...string) (*Decoder, error) {
	d := &Decoder{schema: slices.Clone(schema), nulls: slices.Clone(nulls), root: &node{}}
	nodes := make(map[string]*node)
	for i, field := range schema {
		steps := strings.Split(cmp.Or(field.From, field.Name), ".")
		err := checkType(field.Type)
		if len(steps) > MaxDepth {
			err = errTooDeep
		}
		if err != nil {
			return nil, &event.FieldError{Field: field.Name, Err: err}
		}
		leaf := d.root.addPath(steps, nodes)
		leaf.fields = append(leaf.fields, i)
	}
	return d, nil
}

func checkType(t event.Type) error {
	container := t.Kind() == event.List || t.Kind() == event.Map
	if t.IsScalar() || (container && t.Elem().IsScalar()) {
		return nil
	}
	return errFieldType
}

// addPath links every way to cut steps into members' names, and returns the path's end.
func (n *node) addPath(steps []string, nodes map[string]*node) *node {
	chain := []*node{n}
	for end := 1; end <= len(steps); end++ {
		path := strings.Join(steps[:end], ".")
		if nodes[path] == nil {
			nodes[path] = &node{}
		}
		for start, parent := range chain {
			if parent.members == nil {
				parent.members = make(map[string]*node)
			}
			parent.members[strings.Join(steps[start:end], ".")] = nodes[path]
		}
		chain = append(chain, nodes[path])
	}
	return chain[len(steps)]
}

// Decode sets row, which has one place for each field, from a message that is one JSON object. If
// one field is at fault the error is an [*event.FieldError]. After an error row is unspecified.
func (d *Decoder) Decode(message []byte, row event.Row) error {
	if len(row) != len(d.schema) {
		return fmt.Errorf("the row has %d places, but the schema has %d fields", len(row), len(d.schema))
	}
	s := newScanner()
	defer s.release()
	err := s.scan(message, func() error {
		s.found = append(s.found[:0], make([]member, len(row))...)
		if err := s.expectObject(); err != nil {
			return err
		}
		return s.findFields(d.root)
	})
	if err != nil {
		return err
	}
	for i := range d.schema {
		field := &d.schema[i]
		if row[i], err = s.typed(field, s.found[i].text, d.nulls); err != nil {
			return &event.FieldError{Field: field.Name, Err: err}
		}
	}
	return nil
}

// member is the JSON text of a field, and how deep it lay.
type member struct {
	text  []byte
	depth int
}

// findFields reads an object and notes the members that fields name. They are typed afterwards,
// since a later member with dots in its name can displace one.
func (s *scanner) findFields(parent *node) error {
	return s.eachMember(func(name []byte) error {
		n := parent.members[string(name)]
		if n == nil {
			return s.skip()
		}
		start, depth := s.json.InputOffset(), s.json.StackDepth()
		var err error
		if n.members != nil && s.json.PeekKind() == '{' {
			err = s.findFields(n)
		} else {
			err = s.skip()
		}
		if err != nil {
			return err
		}
		for _, i := range n.fields {
			if s.found[i].text == nil || depth < s.found[i].depth {
				s.found[i] = member{s.since(start), depth}
			}
		}
		return nil
	})
}

// DecodeValue decodes text, which is one JSON value, as a value of the field.
func DecodeValue(field *event.Field, text []byte) (event.Value, error) {
	if err := checkType(field.Type); err != nil {
		return event.Value{}, err
	}
	s := newScanner()
	defer s.release()
	if err := s.scan(text, s.skip); err != nil {
		return event.Value{}, err
	}
	return s.typed(field, s.since(0), nil)
}
