// Package raw is the one place in flowgo that uses unsafe. It lets codecs that were planned with
// reflect reach fields by offset. It is for runtimes and codecs; business code has no use for it.
package raw

import (
	"reflect"
	"unsafe"
)

// Pointer is the address of a value whose type its holder knows.
type Pointer struct{ p unsafe.Pointer }

// To erases the type of a pointer.
func To[T any](p *T) Pointer { return Pointer{unsafe.Pointer(p)} }

// As restores the type of a pointer. T must have the layout of the value that p points to.
func As[T any](p Pointer) *T { return (*T)(p.p) }

// Of returns the target of a reflected pointer, or the first element of a reflected slice.
func Of(v reflect.Value) Pointer { return Pointer{v.UnsafePointer()} }

// New allocates a zero value of type t.
func New(t reflect.Type) Pointer { return Of(reflect.New(t)) }

// Add returns the address of a field or element that lies inside the same allocation.
func (p Pointer) Add(offset uintptr) Pointer { return Pointer{unsafe.Add(p.p, offset)} }

// IsNil reports whether p points nowhere.
func (p Pointer) IsNil() bool { return p.p == nil }

// Value returns the addressable value of type t at p.
func (p Pointer) Value(t reflect.Type) reflect.Value { return reflect.NewAt(t, p.p).Elem() }

// Interface returns p as a *t in an interface.
func (p Pointer) Interface(t reflect.Type) any { return reflect.NewAt(t, p.p).Interface() }

// String undoes [View]. Nothing may ever write to b.
func String(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// View returns the bytes of s without a copy. They must not be written to.
func View(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
