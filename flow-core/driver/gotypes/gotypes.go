// Package gotypes owns the rules about Go types that all of flowgo's codecs share. It is for runtimes
// and codecs; business code has no use for it.
//
// A codec takes a struct in one of two ways. If it goes field by field, it gets the fields from
// [Format.Fields] and calls [Format.CheckFields]. If it calls a marshaling method, it calls
// [Format.CheckMethod]. The checks keep a codec from passing over data in silence, and each error
// names the field at fault and the cure.
package gotypes

import (
	"reflect"
	"time"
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

// IsTime reports whether t is time.Time, or is defined as it, as yson.Time is.
func IsTime(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.ConvertibleTo(reflect.TypeFor[time.Time]())
}

// IsRecord reports whether t is a struct that is taken field by field, as time.Time and big.Rat are not.
func IsRecord(t reflect.Type) bool {
	if t.Kind() != reflect.Struct {
		return false
	}
	fields := YSON.resolved(t)
	return t.NumField() == 0 || len(fields.visible) > 0 || fields.clash != nil
}
