// Package opaque converts between the schema model and the opaque Schema that other modules see.
// The public packages use it at their boundary. A nil schema stays nil.
package opaque

import (
	"github.com/flowgo/flowgo/flow-server/internal/rowcodec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	public "github.com/flowgo/flowgo/flow-server/table"
)

// Wrap returns the public form of a schema, whose columns must not change afterwards.
func Wrap(s *table.Schema) *public.Schema {
	if s == nil {
		return nil
	}
	return (*public.Schema)(rowcodec.NewConverter(s))
}

// WrapAll is [Wrap] for the values of a map. The result is never nil.
func WrapAll(schemas map[string]*table.Schema) map[string]*public.Schema {
	return mapValues(schemas, Wrap)
}

// Unwrap returns the model behind a public schema, which must not be changed.
func Unwrap(s *public.Schema) *table.Schema {
	if s == nil {
		return nil
	}
	return (*rowcodec.Converter)(s).Schema()
}

// UnwrapAll is [Unwrap] for the values of a map. The result is never nil.
func UnwrapAll(schemas map[string]*public.Schema) map[string]*table.Schema {
	return mapValues(schemas, Unwrap)
}

func mapValues[From, To any](m map[string]From, convert func(From) To) map[string]To {
	converted := make(map[string]To, len(m))
	for name, value := range m {
		converted[name] = convert(value)
	}
	return converted
}
