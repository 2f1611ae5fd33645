package event

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"
)

// structShape finds the field in the struct type t, or in the struct that t points to.
func structShape(t reflect.Type, field *Field) (*shape, error) {
	source := cmp.Or(field.From, field.Name)
	for _, path := range [][]string{{source}, strings.Split(source, "."), {field.Name}} {
		index, err := findPath(t, path)
		if err != nil {
			return nil, err
		}
		if index != nil {
			return followIndex(t, index, field)
		}
	}
	return nil, fmt.Errorf("no exported struct field matches; add the tag `sawtile:%q` or an accessor", field.Name)
}

func pointee(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// findPath returns the field numbers that lead along path, or nil.
func findPath(t reflect.Type, path []string) ([]int, error) {
	var index []int
	for _, name := range path {
		if t = pointee(t); t.Kind() != reflect.Struct {
			return nil, nil
		}
		found := findMembers(t, name)
		if len(found) == 0 {
			return nil, nil
		}
		if len(found) > 1 {
			return nil, fmt.Errorf("both %s and %s match; settle it with a sawtile tag", found[0].Name, found[1].Name)
		}
		index, t = append(index, found[0].Index...), found[0].Type
	}
	return index, nil
}

// findMembers returns the struct fields that match name by the strongest rule that any does.
func findMembers(t reflect.Type, name string) []reflect.StructField {
	var tagged, jsonTagged, named []reflect.StructField
	for _, member := range reflect.VisibleFields(t) {
		tag, hasTag := member.Tag.Lookup("sawtile")
		jsonName, _, _ := strings.Cut(member.Tag.Get("json"), ",")
		switch {
		case !member.IsExported():
		case hasTag && tag == name:
			tagged = append(tagged, member)
		case hasTag:
		case jsonName == name:
			jsonTagged = append(jsonTagged, member)
		case strings.EqualFold(strings.ReplaceAll(member.Name, "_", ""), strings.ReplaceAll(name, "_", "")):
			named = append(named, member)
		}
	}
	if tagged != nil {
		return tagged
	}
	if jsonTagged != nil {
		return jsonTagged
	}
	return named
}

func followIndex(t reflect.Type, index []int, field *Field) (*shape, error) {
	if len(index) == 0 {
		return shapeOf(t, field, field.Type)
	}
	member := pointee(t).Field(index[0])
	inner, err := followIndex(member.Type, index[1:], field)
	if err != nil {
		return nil, err
	}
	inner.offset += member.Offset
	if t.Kind() == reflect.Pointer {
		return &shape{form: pointerForm, inner: inner}, nil
	}
	return inner, nil
}
