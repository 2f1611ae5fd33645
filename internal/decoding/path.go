package decoding

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/sawtile/sawtile/event"
)

// Path is a tree of the dotted paths that a schema's fields name.
type Path struct {
	// Fields are the positions of those whose path ends here.
	Fields []int
	// Next has the paths that go on, by their next step.
	Next map[string]*Path
	// Keys has the same paths by all that is left of them, for maps whose keys have dots.
	Keys map[string]*Path
}

// Paths checks a schema, and returns the root of its paths.
func Paths(schema event.Schema) (*Path, error) {
	root := &Path{}
	for i, field := range schema {
		steps := strings.Split(Source(field), ".")
		err := CheckType(field.Type)
		if len(steps) > MaxDepth {
			err = ErrTooDeep
		}
		if err != nil {
			return nil, &event.FieldError{Field: field.Name, Err: err}
		}
		end := root.add(steps)
		end.Fields = append(end.Fields, i)
	}
	return root, nil
}

func (p *Path) add(steps []string) (end *Path) {
	if len(steps) == 0 {
		return p
	}
	if p.Next == nil {
		p.Next, p.Keys = map[string]*Path{}, map[string]*Path{}
	}
	if p.Next[steps[0]] == nil {
		p.Next[steps[0]] = &Path{}
		p.Keys[steps[0]] = p.Next[steps[0]]
	}
	end = p.Next[steps[0]].add(steps[1:])
	p.Keys[strings.Join(steps, ".")] = end
	return end
}

// Source returns the name or path under which a field arrives.
func Source(field event.Field) string { return cmp.Or(field.From, field.Name) }

// maxFlattened counts records too, since a few that each hold the next twice make billions.
const maxFlattened = 16384

// Flattener collects the fields of nested records as one schema.
type Flattener struct {
	fields event.Schema
	seen   int
}

// Add notes the member at path, and keeps it unless t is no field's type. It reports whether
// there is room to go on.
func (f *Flattener) Add(path []string, t event.Type) bool {
	if f.seen++; CheckType(t) == nil {
		f.fields = append(f.fields, event.Field{Name: strings.Join(path, "_"), Type: t})
		if len(path) > 1 {
			f.fields[len(f.fields)-1].From = strings.Join(path, ".")
		}
	}
	return f.seen <= maxFlattened && len(path) < MaxDepth
}

// Schema returns the fields. A nested one whose name is taken gets underscores after it.
func (f *Flattener) Schema() (event.Schema, error) {
	if f.seen > maxFlattened {
		return nil, fmt.Errorf("the schema has more than the limit of %d fields", maxFlattened)
	}
	taken := map[string]bool{}
	for _, field := range f.fields {
		taken[field.Name] = taken[field.Name] || field.From == ""
	}
	for i := range f.fields {
		field := &f.fields[i]
		for field.From != "" && taken[field.Name] {
			field.Name += "_"
		}
		taken[field.Name] = true
	}
	return f.fields, nil
}
