package avrorow

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/hamba/avro/v2"

	"github.com/sawtile/sawtile/internal/decoding"
)

// Schema is a parsed Avro schema. It is safe for concurrent use.
type Schema struct{ root *node }

type kind uint8

const (
	kindNull kind = iota
	kindBoolean
	kindInt
	kindLong
	kindFloat
	kindDouble
	kindString
	kindBytes
	kindFixed
	kindEnum
	kindArray
	kindMap
	kindUnion
	kindRecord
)

var kindNames = []avro.Type{
	avro.Null, avro.Boolean, avro.Int, avro.Long, avro.Float, avro.Double, avro.String, avro.Bytes,
	avro.Fixed, avro.Enum, avro.Array, avro.Map, avro.Union, avro.Record,
}

// node is one type of a schema. A record may lead back to itself.
type node struct {
	kind    kind
	logical logical
	name    string
	size    int      // of a fixed
	labels  []string // a record's field names, or an enum's symbols
	parts   []*node  // a record's fields, a union's branches, or a container's one element type
	// solid has a record's fields that take bytes, so that skipping costs no more than the input's length.
	solid []*node
	empty bool // it takes no bytes
}

// ParseSchema parses a schema's JSON. The references are the schemas of named types that it uses
// without defining them, each after those that it needs.
func ParseSchema(text string, references ...string) (*Schema, error) {
	cache := &avro.SchemaCache{}
	var parsed avro.Schema
	for _, text := range append(slices.Clone(references), text) {
		plain, err := withoutDefaults(text)
		if err == nil {
			parsed, err = avro.ParseBytesWithCache(plain, "", cache)
		}
		if err != nil {
			return nil, fmt.Errorf("invalid Avro schema: %w", err)
		}
	}
	return &Schema{root: records{}.node(parsed)}, nil
}

// withoutDefaults drops what only a reader's schema needs. The parser refuses defaults that
// producers accept, and allocates whatever size a fixed with a default claims.
func withoutDefaults(text string) ([]byte, error) {
	if len(text) > MaxBytes {
		return nil, fmt.Errorf("it is longer than the limit of %d bytes", MaxBytes)
	}
	var tree any
	if err := json.Unmarshal([]byte(text), &tree); err != nil {
		return nil, err
	}
	// A level of records is an object, its array of fields, a field and perhaps a union.
	if !dropDefaults(tree, 4*MaxDepth) {
		return nil, decoding.ErrTooDeep
	}
	return json.Marshal(tree)
}

func dropDefaults(tree any, depth int) (ok bool) {
	children, _ := tree.([]any)
	if object, isObject := tree.(map[string]any); isObject {
		delete(object, "default")
		for _, child := range object {
			children = append(children, child)
		}
	}
	return depth >= 0 && !slices.ContainsFunc(children, func(child any) bool { return !dropDefaults(child, depth-1) })
}

// records has the nodes made so far, for the references to them.
type records map[*avro.RecordSchema]*node

func (known records) node(schema avro.Schema) *node {
	if ref, ok := schema.(*avro.RefSchema); ok {
		schema = ref.Schema()
	}
	n := &node{kind: kind(slices.Index(kindNames, schema.Type())), logical: logicalOf(schema)}
	if named, ok := schema.(avro.NamedSchema); ok {
		n.name = named.FullName()
	}
	switch s := schema.(type) {
	case *avro.RecordSchema:
		if known[s] == nil {
			known[s] = n
			known.addFields(n, s)
		}
		return known[s]
	case *avro.UnionSchema:
		for _, branch := range s.Types() {
			n.parts = append(n.parts, known.node(branch))
		}
	case *avro.ArraySchema:
		n.parts = []*node{known.node(s.Items())}
	case *avro.MapSchema:
		n.parts = []*node{known.node(s.Values())}
	case *avro.EnumSchema:
		n.labels = s.Symbols()
	case *avro.FixedSchema:
		n.size, n.empty = s.Size(), s.Size() == 0
	default:
		n.empty = n.kind == kindNull
	}
	return n
}

func (known records) addFields(n *node, record *avro.RecordSchema) {
	for _, field := range record.Fields() {
		part := known.node(field.Type())
		n.labels, n.parts = append(n.labels, field.Name()), append(n.parts, part)
		if !part.empty {
			n.solid = append(n.solid, part)
		}
	}
	n.empty = n.solid == nil
}

// top returns the root as something that has members.
func (s *Schema) top() *node {
	hasMembers := func(n *node) bool { return n.kind == kindRecord || n.kind == kindMap }
	if hasMembers(s.root) || (s.root.kind == kindUnion && slices.ContainsFunc(s.root.parts, hasMembers)) {
		return s.root
	}
	value := []*node{s.root}
	return &node{kind: kindRecord, labels: []string{"value"}, parts: value, solid: value}
}
