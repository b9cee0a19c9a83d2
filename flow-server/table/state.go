package table

import (
	"fmt"
	"reflect"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/statecodec"
)

// EncodeState returns the stored form of the value that a pointer points to, as flow.NewState
// describes it. The schema is that of the state's table, or nil if the state is not a row.
func EncodeState(schema *Schema, pointer any) ([]byte, error) {
	value, err := targetOf(pointer)
	if err != nil {
		return nil, err
	}
	if schema != nil {
		return schema.Encode(value.Interface())
	}
	codec, err := statecodec.Opaque(value.Type(), true)
	if err != nil {
		return nil, err
	}
	return codec.Encode(nil, raw.Of(value.Addr()), nil)
}

// DecodeState is the inverse of [EncodeState]. It replaces what the pointer points to.
func DecodeState(schema *Schema, data []byte, pointer any) error {
	value, err := targetOf(pointer)
	if err != nil {
		return err
	}
	if schema != nil {
		return schema.Decode(data, pointer)
	}
	codec, err := statecodec.Opaque(value.Type(), true)
	if err != nil {
		return err
	}
	value.SetZero()
	_, err = codec.Decode(data, raw.Of(value.Addr()), new(raw.Arena))
	return err
}

func targetOf(pointer any) (reflect.Value, error) {
	v := reflect.ValueOf(pointer)
	if v.Kind() != reflect.Pointer || v.IsNil() {
		return v, fmt.Errorf("a state needs a pointer that is not nil, not this %T", pointer)
	}
	return v.Elem(), nil
}
