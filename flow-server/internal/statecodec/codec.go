// Package statecodec chooses the stored form of a state from its Go type, and encodes and decodes it.
//
// [Opaque] gives the forms that are plain bytes to the worker: the type's own, protobuf, raw bytes
// and YSON, in that order of choice. [Rows] gives the form of a table's row.
//
// Stored bytes are canonical if they are just what the codec writes for the value that they read
// as. Any others come from other code, and may hold what this program does not know. A value that
// replaces those goes to EncodeOver, which is slower and keeps that.
package statecodec

import (
	"bytes"
	"fmt"
	"reflect"

	"google.golang.org/protobuf/proto"

	"github.com/flowgo/flowgo/flow-core/driver/gotypes"
	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/rowcodec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// EncodeFunc appends the stored form of a value that replaces stored.
type EncodeFunc func(dst []byte, value raw.Pointer, stored []byte) ([]byte, error)

// Codec is the stored form of a state's values.
type Codec struct {
	// Decode fills a zero value, and keeps no pointer into data. It reports canonical only if it is sure.
	Decode func(data []byte, value raw.Pointer, arena *raw.Arena) (canonical bool, err error)
	// Encode takes from stored only the columns of a row that the value lacks. It is nil for a joined row.
	Encode EncodeFunc
	// EncodeOver appends stored itself if the value has not changed.
	EncodeOver EncodeFunc
	// IsBlank is a quick test that holds for the values which might encode to no value. It is nil if none does.
	IsBlank func(value raw.Pointer) bool
	// ReadsBack is set if every value is sure to come back the same.
	ReadsBack bool
	IsRow     bool
	IsYSON    bool
	ProtoType string
}

// Opaque returns the codec that a type asks for, else YSON for internal state, else nil.
func Opaque(t reflect.Type, internal bool) (*Codec, error) {
	switch reflect.New(t).Interface().(type) {
	case flow.StateCodec:
		return ownCodec(t)
	case proto.Message:
		return protoCodec(t)
	case *[]byte:
		return bytesCodec(), nil
	}
	if t.Kind() == reflect.Pointer && (t.Implements(reflect.TypeFor[proto.Message]()) || t.Implements(reflect.TypeFor[flow.StateCodec]())) {
		return nil, fmt.Errorf("declare it with the type %v, not with a pointer to that", t.Elem())
	}
	if err := RefuseRowInside(t); err != nil || !internal {
		return nil, err
	}
	return ysonCodec(t)
}

func ysonCodec(t reflect.Type) (*Codec, error) {
	inner, err := yson.CodecFor(t)
	if err != nil {
		return nil, err
	}
	return &Codec{
		IsYSON:     true,
		ReadsBack:  alwaysReadsBack(t),
		EncodeOver: inner.AppendOver,
		Encode:     func(dst []byte, value raw.Pointer, _ []byte) ([]byte, error) { return inner.Append(dst, value) },
		Decode: func(data []byte, value raw.Pointer, arena *raw.Arena) (bool, error) {
			if string(data) == "#" {
				return false, nil // null is a zero value of any type
			}
			return inner.Load(data, value, arena)
		},
	}, nil
}

func ownCodec(t reflect.Type) (*Codec, error) {
	for _, method := range []string{"MarshalState", "UnmarshalState"} {
		if err := gotypes.YSON.CheckMethod(t, method); err != nil {
			return nil, err
		}
	}
	of := func(value raw.Pointer) flow.StateCodec { return value.Interface(t).(flow.StateCodec) }
	c := &Codec{
		IsBlank: blankTest(t),
		Decode: func(data []byte, value raw.Pointer, _ *raw.Arena) (bool, error) {
			return false, of(value).UnmarshalState(bytes.Clone(data))
		},
		Encode: func(dst []byte, value raw.Pointer, _ []byte) ([]byte, error) {
			data, err := of(value).MarshalState()
			return append(dst, data...), err
		},
	}
	c.EncodeOver = c.merging(t, func(dst, _, _, after []byte) ([]byte, error) { return append(dst, after...), nil })
	return c, nil
}

func bytesCodec() *Codec {
	return &Codec{
		ReadsBack: true,
		IsBlank:   func(value raw.Pointer) bool { return len(*raw.As[[]byte](value)) == 0 },
		Decode: func(data []byte, value raw.Pointer, _ *raw.Arena) (bool, error) {
			*raw.As[[]byte](value) = bytes.Clone(data)
			return true, nil
		},
		Encode: func(dst []byte, value raw.Pointer, _ []byte) ([]byte, error) {
			return append(dst, *raw.As[[]byte](value)...), nil
		},
	}
}

// Rows returns the codec of a table's rows, which have these columns.
func Rows(t reflect.Type, schema *table.Schema, written bool) (*Codec, error) {
	decoder, err := rowcodec.NewDecoder(schema, t)
	if err != nil {
		return nil, err
	}
	exact := written && fitsRowExactly(t, schema)
	c := &Codec{IsRow: true, Decode: func(data []byte, value raw.Pointer, arena *raw.Arena) (bool, error) {
		return exact && !table.HasNull(data), decoder.Decode(data, value, arena)
	}}
	if !written {
		return c, nil
	}
	encoder, err := rowcodec.NewPartialEncoder(schema, t)
	if err != nil {
		return nil, err
	}
	c.Encode, c.EncodeOver = encoder.AppendOver, c.merging(t, schema.Merge)
	if t.ConvertibleTo(reflect.TypeFor[map[string]any]()) {
		// A map was given every column, so one that it lacks now has been removed.
		c.Encode = func(dst []byte, value raw.Pointer, _ []byte) ([]byte, error) { return encoder.Append(dst, value) }
		c.IsBlank = hasOnlyBlankColumns
	} else if mayBeAllNull(t) {
		c.IsBlank = blankTest(t)
	}
	return c, nil
}

// merging returns an EncodeOver that leaves a changed value to merge. That gets the stored bytes,
// the bytes of the value that they read as, and those of the new value.
func (c *Codec) merging(t reflect.Type, merge func(dst, stored, before, after []byte) ([]byte, error)) EncodeFunc {
	return func(dst []byte, value raw.Pointer, stored []byte) ([]byte, error) {
		s := rowcodec.BorrowScratch()
		defer s.Release()
		old := raw.New(t)
		if _, err := c.Decode(stored, old, &s.Arena); err != nil {
			return dst, err
		}
		after, err := c.Encode(s.Bytes, value, stored)
		if err != nil {
			return dst, err
		}
		both, err := c.Encode(after, old, stored)
		if err != nil {
			return append(dst, after...), nil // the new value may well be the cure for the old one
		}
		s.Bytes = both
		after, before := both[:len(after)], both[len(after):]
		if bytes.Equal(before, after) {
			return append(dst, stored...), nil
		}
		return merge(dst, stored, before, after)
	}
}
