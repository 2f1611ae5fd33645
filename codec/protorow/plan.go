package protorow

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/sawtile/sawtile/internal/decoding"
)

// plan says what to take from one message.
type plan struct {
	members []member
	// The members' positions plus one, by field number.
	low  [lowNumbers]uint32
	high map[protowire.Number]uint32
}

const lowNumbers = 128

// member is a field of the writer's that a path names, or that can displace one in a oneof.
type member struct {
	number  protowire.Number
	element *element // of a map, its values'
	key     *element // a map's
	list    bool
	zeroed  bool  // absent means zero or empty, and not null
	rivals  []int // the other members of its oneof

	fields  []int              // those that take the value
	nested  *plan              // the paths that lead into a message
	entries map[string]*member // those that lead into a map
	beneath []int              // the fields at the end of either
	unknown error              // why no path can lead into it
}

func newPlan(message protoreflect.MessageDescriptor, path *decoding.Path) *plan {
	p := &plan{high: map[protowire.Number]uint32{}}
	var named []protoreflect.FieldDescriptor
	for i := range message.Fields().Len() {
		field := message.Fields().Get(i)
		if next := path.Next[string(field.Name())]; next != nil {
			p.add(newMember(field, next))
			named = append(named, field)
		}
	}
	for i, field := range named {
		if oneof := field.ContainingOneof(); oneof != nil {
			p.addRivals(i, oneof.Fields())
		}
	}
	return p
}

func (p *plan) add(m member) {
	if p.members = append(p.members, m); m.number < lowNumbers {
		p.low[m.number] = uint32(len(p.members))
	} else {
		p.high[m.number] = uint32(len(p.members))
	}
}

// addRivals makes each other field of a oneof displace the i-th member.
func (p *plan) addRivals(i int, oneof protoreflect.FieldDescriptors) {
	for j := range oneof.Len() {
		rival := oneof.Get(j)
		if p.find(rival.Number()) < 0 {
			p.add(newMember(rival, &decoding.Path{}))
		}
		if at := p.find(rival.Number()); at != i {
			p.members[at].rivals = append(p.members[at].rivals, i)
		}
	}
}

// find returns the position of a member, or -1.
func (p *plan) find(number protowire.Number) int {
	if number < lowNumbers {
		return int(p.low[number]) - 1
	}
	return int(p.high[number]) - 1
}

func newMember(field protoreflect.FieldDescriptor, path *decoding.Path) member {
	m := member{number: field.Number(), element: elementOf(field), list: field.IsList(), zeroed: !field.HasPresence(), fields: path.Fields}
	switch {
	case field.IsMap():
		m.key, m.element, m.entries = elementOf(field.MapKey()), elementOf(field.MapValue()), map[string]*member{}
		for key, rest := range path.Keys {
			entry := newMember(field.MapValue(), rest)
			m.entries[key], m.beneath = &entry, append(m.beneath, fieldsAt(rest)...)
		}
	case path.Next != nil && field.Message() != nil && !m.list:
		m.nested = newPlan(field.Message(), path)
		if field.Message().IsPlaceholder() {
			m.unknown = fmt.Errorf("the type %s is not known: its file is not among the schema's references", strings.TrimPrefix(string(field.Message().FullName()), "*."))
		}
		for _, next := range path.Next {
			m.beneath = append(m.beneath, fieldsAt(next)...)
		}
	}
	return m
}

// fieldsAt returns the fields whose paths end at path or beyond it.
func fieldsAt(path *decoding.Path) (fields []int) {
	for _, next := range path.Next {
		fields = append(fields, fieldsAt(next)...)
	}
	return append(fields, path.Fields...)
}
