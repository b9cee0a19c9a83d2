package rowcodec

import (
	"bytes"
	"errors"
	"reflect"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// errEntity comes with the entity already written, which an optional around the value accepts as null.
var errEntity = errors.New("a yson value that is not optional cannot be null")

// anyCodec plans a value of the type any, which follows the rules of package yson.
func (d direction) anyCodec(g reflect.Type) (*codec, error) {
	plan := yson.WriteCodecFor
	if d == reading {
		plan = yson.ReadCodecFor
	}
	inner, err := plan(g)
	if err != nil {
		return nil, err
	}
	return &codec{
		whole: true,
		any:   inner,
		read: func(_ *cursor, v table.Value, dst raw.Pointer, arena *raw.Arena) error {
			return inner.Decode(v.Bytes, dst, arena)
		},
		write: func(dst []byte, src raw.Pointer) ([]byte, error) {
			start := len(dst)
			dst, err := inner.Append(dst, src)
			switch {
			case err != nil:
				return dst, err
			case dst[start] == '<':
				return dst, logical.ErrAttributes
			case dst[start] == logical.Entity:
				return dst, errEntity
			}
			return dst, nil
		},
	}, nil
}

// rawCodec passes an any or a composite value through in its stored form.
func rawCodec(t *table.Type) (*codec, error) {
	inner, err := yson.WriteCodecFor(rawValueType)
	if err != nil {
		return nil, err
	}
	opaque := t.IsOpaque()
	return &codec{
		whole: true,
		unset: isEmptyBytes,
		read: func(_ *cursor, v table.Value, dst raw.Pointer, _ *raw.Arena) error {
			*raw.As[[]byte](dst) = bytes.Clone(v.Bytes)
			return nil
		},
		write: func(dst []byte, src raw.Pointer) ([]byte, error) {
			if isEmptyBytes(src) {
				return logical.AppendNull(t, dst)
			}
			start := len(dst)
			dst, err := inner.Append(dst, src)
			if err != nil || opaque && dst[start] != '<' && dst[start] != logical.Entity {
				return dst, err
			}
			return dst, logical.CheckYSON(t, dst[start:])
		},
	}, nil
}
