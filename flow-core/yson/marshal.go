package yson

import (
	"bytes"
	"fmt"
	"reflect"
	"sync"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
)

// maxPooledBuffer keeps one huge document from holding on to its memory.
const maxPooledBuffer = 1 << 20

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// Marshal returns v as text YSON.
func Marshal(v any) ([]byte, error) { return MarshalFormat(v, FormatText) }

// MarshalFormat returns v as YSON in format f.
func MarshalFormat(v any, f Format) ([]byte, error) {
	var e encoder
	if f == FormatText {
		e.format = f
	}
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	out := e.dynamic((*buffer)[:0], v)
	pooled := cap(out) <= maxPooledBuffer
	if pooled {
		*buffer = out
	}
	switch {
	case e.err != nil:
		return nil, e.result()
	case f != e.format:
		return f.respell(nil, out, 0)
	case pooled:
		return bytes.Clone(out), nil
	}
	return out, nil
}

// Unmarshal reads the one node in data, text or binary, into what the pointer v points to.
//
// Unknown keys are skipped, absent fields stay as they were, and of a repeated key the last value
// counts. Slices, maps and the targets of pointers are replaced, never written into. A # clears a
// pointer, a string, a []byte or an interface, leaves other slices, arrays, maps and structs alone,
// and is an error for a bool or a number. Integers of either kind fill any number that can hold
// them. The error is a [*SyntaxError] or a [*DecodeError].
func Unmarshal(data []byte, v any) error {
	p, target, err := destination(v)
	if err != nil {
		return err
	}
	return (&Codec{plan: p}).Decode(data, target, nil)
}

func destination(v any) (*plan, raw.Pointer, error) {
	pointer := reflect.ValueOf(v)
	if pointer.Kind() != reflect.Pointer || pointer.IsNil() {
		return nil, raw.Pointer{}, fmt.Errorf("cannot decode YSON into %T: it takes a pointer that is not nil", v)
	}
	return planFor(pointer.Type()).elem, raw.Of(pointer), nil
}
