package statecodec

import (
	"fmt"
	"reflect"
	"sync"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
)

// Marshal returns the stored form of what a pointer points to, as an opaque state of that type has it.
func Marshal(pointer any) ([]byte, error) {
	c, value, err := codecOf(pointer)
	if err != nil {
		return nil, err
	}
	return c.Encode(nil, value, nil)
}

// Unmarshal is the inverse of [Marshal]. It replaces what the pointer points to.
func Unmarshal(data []byte, pointer any) error {
	c, value, err := codecOf(pointer)
	if err != nil {
		return err
	}
	reflect.ValueOf(pointer).Elem().SetZero()
	_, err = c.Decode(data, value, new(raw.Arena))
	return err
}

func codecOf(pointer any) (*Codec, raw.Pointer, error) {
	v := reflect.ValueOf(pointer)
	if v.Kind() != reflect.Pointer || v.IsNil() {
		return nil, raw.Pointer{}, fmt.Errorf("a state needs a pointer that is not nil, not this %T", pointer)
	}
	c, ok := opaqueCodecs.Load(v.Type())
	if !ok {
		made, err := Opaque(v.Type().Elem(), true)
		if err != nil {
			return nil, raw.Pointer{}, err
		}
		c, _ = opaqueCodecs.LoadOrStore(v.Type(), made)
	}
	return c.(*Codec), raw.Of(v), nil
}

var opaqueCodecs sync.Map // by the type of the pointer
