package resource

import (
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/host"
)

const classKey = "companion_resource_class"

// proxyKeys are the worker's own settings, which share a map with the user's static parameters.
var proxyKeys = []string{classKey, "keep_alive_interval", "init_backoff"}

// DecodeStatic reads the parameters map of a resource's spec. It runs no factory and no hook.
func DecodeStatic(class *driver.ResourceClass, parameters *yson.Node) driver.Parameters {
	decoded := decode(class.ReadStatic, parameters)
	decoded.Unknown = slices.DeleteFunc(decoded.Unknown, func(key yson.UnknownKey) bool {
		return len(key.Path) == 1 && slices.Contains(proxyKeys, key.Path[0])
	})
	return decoded
}

// DecodeDynamic is [DecodeStatic] for the dynamic spec.
func DecodeDynamic(class *driver.ResourceClass, parameters *yson.Node) driver.Parameters {
	return decode(class.ReadDynamic, parameters)
}

// LocalInputs returns what decoded static parameters name on the companion's machine. It is empty if they are not valid.
func LocalInputs(static driver.Parameters) driver.LocalInputs {
	reader, ok := static.Value.(driver.LocalReader)
	if !ok || static.Err != nil {
		return driver.LocalInputs{}
	}
	return reader.LocalInputs()
}

func decode(read func(*yson.Node) driver.Parameters, parameters *yson.Node) (decoded driver.Parameters) {
	if read == nil {
		return decoded
	}
	defer host.Recover(&decoded.Err)
	return read(parameters)
}
