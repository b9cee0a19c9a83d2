package resource

import (
	"reflect"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/host"
)

const classKey = "companion_resource_class"

// proxyKeys are the worker's own settings, which share a map with the user's static parameters.
var proxyKeys = []string{classKey, "keep_alive_interval", "init_backoff"}

// Parameters is the outcome of decoding one map of parameters.
type Parameters struct {
	// Unknown lists the keys that neither the class nor the worker knows.
	Unknown []yson.UnknownKey
	// Err is what [yson.Node.Decode] returned, or else the error or panic of the user's methods.
	Err error

	value any
}

// DecodeStatic decodes and validates the parameters map of a resource's spec. It runs no factory
// and no hook. A node that is nil, or not a map, counts as empty.
func DecodeStatic(class *driver.ResourceClass, parameters *yson.Node) Parameters {
	decoded := decode(class.NewStatic, parameters)
	decoded.Unknown = slices.DeleteFunc(decoded.Unknown, func(key yson.UnknownKey) bool {
		return len(key.Path) == 1 && slices.Contains(proxyKeys, key.Path[0])
	})
	return decoded
}

// DecodeDynamic is [DecodeStatic] for the dynamic spec.
func DecodeDynamic(class *driver.ResourceClass, parameters *yson.Node) Parameters {
	return decode(class.NewDynamic, parameters)
}

func decode(defaults func() any, parameters *yson.Node) (decoded Parameters) {
	if defaults == nil {
		return decoded
	}
	defer host.Recover(&decoded.Err)
	decoded.value = defaults()
	if parameters != nil && parameters.Kind == yson.KindMap {
		// User code may get parts of the tree, and the original is compared with later inits.
		decoded.Unknown, decoded.Err = parameters.Clone().Decode(decoded.value)
	}
	if v, ok := decoded.value.(interface{ Validate() error }); ok && decoded.Err == nil {
		decoded.Err = v.Validate()
	}
	return decoded
}

// Type returns the type that the parameters were decoded into, or nil.
func (p Parameters) Type() reflect.Type { return reflect.TypeOf(p.value) }
