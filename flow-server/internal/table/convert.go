package table

import (
	"fmt"
	"reflect"
	"sync/atomic"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
)

// Decode replaces what dst points to with a row, as a [Decoder] of that type would read it.
// The plan is made on first use and kept with the schema.
func (s *Schema) Decode(row []byte, dst any) error {
	return decodeInto(row, dst, func(t reflect.Type) (*Decoder, error) {
		return cached(&s.decoders, t, func() (*Decoder, error) { return NewDecoder(s, t) })
	})
}

// DecodeColumn replaces what dst points to with one column of a row. Null gives the zero value.
func (s *Schema) DecodeColumn(row []byte, name string, dst any) error {
	return decodeInto(row, dst, func(t reflect.Type) (*Decoder, error) {
		i, err := s.find(name)
		if err != nil {
			return nil, err
		}
		decoders, _ := cached(&s.columnDecoders, t, func() ([]atomic.Pointer[Decoder], error) {
			return make([]atomic.Pointer[Decoder], len(s.Columns)), nil
		})
		if d := decoders[i].Load(); d != nil {
			return d, nil
		}
		d, err := newDecoder(s, []field{{name: name, goType: t}})
		decoders[i].Store(d)
		return d, err
	})
}

func decodeInto(row []byte, dst any, plan func(reflect.Type) (*Decoder, error)) error {
	v := reflect.ValueOf(dst)
	if v.Kind() != reflect.Pointer || v.IsNil() {
		return fmt.Errorf("decoding needs a pointer that is not nil, not this %T", dst)
	}
	d, err := plan(v.Type().Elem())
	if err != nil {
		return err
	}
	v.Elem().SetZero()
	s := borrowScratch()
	defer s.release()
	return d.Decode(row, raw.Of(v), &s.arena)
}

// Encode returns v, or the struct that v points to, as an [Encoder] of that type would write it.
// The plan is made on first use and kept with the schema.
func (s *Schema) Encode(v any) ([]byte, error) {
	value := reflect.ValueOf(v)
	if value.Kind() == reflect.Pointer && !value.IsNil() && value.Elem().Kind() == reflect.Struct {
		value = value.Elem()
	}
	if !value.IsValid() {
		value = reflect.Zero(anyType)
	}
	t := value.Type()
	e, err := cached(&s.encoders, t, func() (*Encoder, error) { return NewEncoder(s, t) })
	if err != nil {
		return nil, err
	}
	p := reflect.New(t)
	p.Elem().Set(value)
	return e.Append(nil, raw.Of(p))
}
