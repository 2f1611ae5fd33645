package jsonrow

import (
	"slices"
	"strings"

	"github.com/sawtile/sawtile/event"
	"github.com/sawtile/sawtile/internal/decoding"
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
	// shortcuts has most members of a small object, and spares hashing their names.
	shortcuts *[64]shortcut
}

type shortcut struct {
	name string
	node *node
}

func (n *node) shortcutFor(name string) *shortcut {
	if name == "" {
		return &n.shortcuts[0]
	}
	return &n.shortcuts[(len(name)*7+int(name[0])+int(name[len(name)-1])*3)%len(n.shortcuts)]
}

func (n *node) link(name string, member *node) {
	if n.members == nil {
		n.members, n.shortcuts = make(map[string]*node), new([64]shortcut)
	}
	n.members[name], *n.shortcutFor(name) = member, shortcut{name, member}
}

func (n *node) member(name string) *node {
	if n.members == nil {
		return nil
	}
	if s := n.shortcutFor(name); s.node == nil || s.name == name {
		return s.node
	}
	return n.members[name]
}

// NewDecoder returns a decoder for schema. A string or number spelled as one of nulls is null.
func NewDecoder(schema event.Schema, nulls ...string) (*Decoder, error) {
	d := &Decoder{schema: slices.Clone(schema), nulls: slices.Clone(nulls), root: &node{}}
	nodes := make(map[string]*node)
	for i, field := range schema {
		steps := strings.Split(decoding.Source(field), ".")
		err := decoding.CheckType(field.Type)
		if len(steps) > MaxDepth {
			err = decoding.ErrTooDeep
		}
		if err != nil {
			return nil, &event.FieldError{Field: field.Name, Err: err}
		}
		leaf := d.root.addPath(steps, nodes)
		leaf.fields = append(leaf.fields, i)
	}
	return d, nil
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
			parent.link(strings.Join(steps[start:end], "."), nodes[path])
		}
		chain = append(chain, nodes[path])
	}
	return chain[len(steps)]
}

// Decode sets row, which has one place for each field, from a message that is one JSON object. If
// only fields are at fault they are null, the others are set, and the error wraps an
// [*event.FieldError] for each. After any other error row is unspecified.
func (d *Decoder) Decode(message []byte, row event.Row) error {
	if err := decoding.CheckRow(d.schema, row); err != nil {
		return err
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
	var faults decoding.Faults
	for i := range d.schema {
		if row[i], err = s.typed(&d.schema[i], s.found[i].text, d.nulls); err != nil {
			faults.Set(d.schema, row, i, err)
		}
	}
	return faults.Err()
}

// member is the JSON text of a field, and how deep it lay.
type member struct {
	text  []byte
	depth int
}

// findFields reads an object and notes the members that fields name. They are typed afterwards,
// since a later member with dots in its name can displace one.
func (s *scanner) findFields(parent *node) error {
	depth := s.json.StackDepth()
	return s.eachMember(func(name []byte) error {
		n := parent.member(decoding.Borrow(name))
		if n == nil {
			return s.skip()
		}
		text, err := s.findWithin(n)
		for _, i := range n.fields {
			if s.found[i].text == nil || depth < s.found[i].depth {
				s.found[i] = member{text, depth}
			}
		}
		return err
	})
}

// findWithin reads a member's value, notes the fields inside it, and returns its text.
func (s *scanner) findWithin(n *node) (text []byte, err error) {
	kind := s.json.PeekKind()
	if kind != '{' && kind != '[' {
		text, err = s.json.ReadValue()
		end := int(s.json.InputOffset())
		return s.text[end-len(text) : end], err
	}
	start := s.json.InputOffset()
	if kind == '{' && n.members != nil {
		err = s.findFields(n)
	} else {
		err = s.skip()
	}
	if err != nil {
		return nil, err
	}
	return s.since(start), nil
}

// DecodeValue decodes text, which is one JSON value, as a value of the field.
func DecodeValue(field *event.Field, text []byte) (event.Value, error) {
	if err := decoding.CheckType(field.Type); err != nil {
		return event.Value{}, err
	}
	s := newScanner()
	defer s.release()
	if err := s.scan(text, s.skip); err != nil {
		return event.Value{}, err
	}
	return s.typed(field, s.since(0), nil)
}
