package flowtest

import (
	"hash/maphash"
	"math"
	"reflect"
	"time"

	"google.golang.org/protobuf/proto"
)

// outlineDepth ends the walk of a value that points to itself.
const outlineDepth = 12

var outlineSeed = maphash.MakeSeed()

// outlineOf hashes a row so that rows with the same data have the same hash, however they are
// spelled. Only those need the slow comparison, which for every pair of rows would take minutes.
func outlineOf(row any) uint64 { return outline(reflect.ValueOf(row), outlineDepth) }

// outline gives 0 for nothing, and for whatever it cannot judge.
func outline(v reflect.Value, depth int) (sum uint64) {
	if !v.IsValid() || depth == 0 {
		return 0
	}
	if v.Kind() == reflect.Interface || v.Kind() == reflect.Pointer {
		return outline(v.Elem(), depth-1)
	}
	if v.Type() == reflect.TypeFor[time.Time]() && v.CanInterface() {
		return hash(v.Interface().(time.Time).UnixNano())
	}
	if hasOwnEquality(v.Type()) {
		return 0
	}
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			sum = hash([2]uint64{sum, outline(v.Field(i), depth-1)})
		}
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			sum = hash([2]uint64{sum, outline(v.Index(i), depth-1)})
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			sum += hash([2]uint64{outline(key, depth-1), outline(value, depth-1)})
		}
	default:
		return scalarOutline(v)
	}
	return sum
}

func scalarOutline(v reflect.Value) uint64 {
	switch {
	case v.Kind() == reflect.String:
		return hash(v.String())
	case v.Kind() == reflect.Bool:
		return hash(v.Bool())
	case v.CanInt():
		return hash(v.Int())
	case v.CanUint():
		return hash(v.Uint())
	case v.CanFloat() && !math.IsNaN(v.Float()):
		return hash(v.Float())
	}
	return 0
}

// hasOwnEquality reports whether values of t can be equal although their fields differ.
func hasOwnEquality(t reflect.Type) bool {
	pointer := reflect.PointerTo(t)
	_, hasEqual := pointer.MethodByName("Equal")
	return hasEqual || pointer.Implements(reflect.TypeFor[proto.Message]())
}

func hash[T comparable](value T) uint64 { return maphash.Comparable(outlineSeed, value) }
