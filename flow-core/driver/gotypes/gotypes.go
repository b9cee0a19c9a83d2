// Package gotypes holds the rules that keep a codec from passing over a Go type's data in silence.
// It is for runtimes and codecs; business code has no use for it.
//
// A codec takes a struct in one of two ways. If it goes field by field, it calls [Format.CheckFields].
// If it calls a marshaling method, it calls [Format.CheckMethod]. Each error names the field at
// fault and the cure.
package gotypes

import (
	"reflect"
)

// Format is the key of the struct tags that a codec reads.
type Format string

// The formats.
const (
	YSON Format = "yson"
	JSON Format = "json"
)

// Contains reports whether t or a type that it is made of matches. It follows pointers, keys,
// elements, and the fields that a codec can reach.
func Contains(t reflect.Type, matches func(reflect.Type) bool) bool {
	return contains(t, matches, map[reflect.Type]bool{})
}

func contains(t reflect.Type, matches func(reflect.Type) bool, seen map[reflect.Type]bool) bool {
	if seen[t] {
		return false
	}
	seen[t] = true
	if matches(t) {
		return true
	}
	switch t.Kind() {
	case reflect.Map:
		return contains(t.Key(), matches, seen) || contains(t.Elem(), matches, seen)
	case reflect.Pointer, reflect.Slice, reflect.Array:
		return contains(t.Elem(), matches, seen)
	case reflect.Struct:
		for field := range t.Fields() {
			if isReachable(field) && contains(field.Type, matches, seen) {
				return true
			}
		}
	}
	return false
}

// isReachable reports whether a codec can see a field. The exported fields of an embedded struct
// count even if its type is not exported.
func isReachable(field reflect.StructField) bool {
	return field.IsExported() || field.Anonymous && indirect(field.Type).Kind() == reflect.Struct
}

func indirect(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}
