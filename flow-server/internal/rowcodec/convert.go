package rowcodec

import (
	"fmt"
	"reflect"
	"sync"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// Converter reads and writes the rows of one schema for Go types that are known only at the call.
// It plans each type on first use. It is safe for concurrent use, and its zero value has no columns.
type Converter struct {
	schema table.Schema

	decoders, encoders, columnDecoders sync.Map // by reflect.Type
}

// NewConverter returns a Converter for a schema, whose columns must not change afterwards.
func NewConverter(s *table.Schema) *Converter { return &Converter{schema: *s} }

// Schema returns the schema, which must not be changed.
func (c *Converter) Schema() *table.Schema { return &c.schema }

// Decode replaces what dst points to with a row, as a [Decoder] of that type would read it.
func (c *Converter) Decode(row []byte, dst any) error {
	return decodeInto(row, dst, func(t reflect.Type) (*Decoder, error) {
		return cached(&c.decoders, t, func() (*Decoder, error) { return NewDecoder(&c.schema, t) })
	})
}

// DecodeColumn replaces what dst points to with one column of a row. Null gives the zero value.
func (c *Converter) DecodeColumn(row []byte, name string, dst any) error {
	return decodeInto(row, dst, func(t reflect.Type) (*Decoder, error) {
		plans, _ := cached(&c.columnDecoders, t, func() (columnPlans, error) { return c.planColumns(t), nil })
		if plan := plans[name]; plan != nil {
			return plan()
		}
		return nil, noColumn(&c.schema, field{name: name})
	})
}

// columnPlans has a function for each column name, which plans the reading of that column on its first call.
type columnPlans map[string]func() (*Decoder, error)

func (c *Converter) planColumns(t reflect.Type) columnPlans {
	plans := columnPlans{}
	for _, name := range c.schema.Names() {
		plans[name] = sync.OnceValues(func() (*Decoder, error) { return newDecoder(&c.schema, []field{{name: name, goType: t}}) })
	}
	return plans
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
	s := BorrowScratch()
	defer s.Release()
	return d.Decode(row, raw.Of(v), &s.Arena)
}

// Encode returns v, or the struct that v points to, as an [Encoder] of that type would write it.
func (c *Converter) Encode(v any) ([]byte, error) {
	value := reflect.ValueOf(v)
	if value.Kind() == reflect.Pointer && !value.IsNil() && value.Elem().Kind() == reflect.Struct {
		value = value.Elem()
	}
	if !value.IsValid() {
		value = reflect.Zero(anyType)
	}
	t := value.Type()
	e, err := cached(&c.encoders, t, func() (*Encoder, error) { return NewEncoder(&c.schema, t) })
	if err != nil {
		return nil, err
	}
	p := reflect.New(t)
	p.Elem().Set(value)
	return e.Append(nil, raw.Of(p))
}
