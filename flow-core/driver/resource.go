package driver

import (
	"context"
	"reflect"

	"github.com/flowgo/flowgo/flow-core/yson"
)

// ResourceClass is a named factory of resources, with its types erased. Name, Type and New are
// enough for a class that stands in for another with a ready value.
type ResourceClass struct {
	Name string
	// Site is the file and line of the declaration.
	Site string
	// Needs are the aliases of its dependencies, for a spec that is derived.
	Needs []string `driver:"hint"`
	// Err says what is wrong with the declaration. A runtime refuses such a class.
	Err error
	// Type is the type that New is declared to return. It may be an interface.
	Type reflect.Type
	// New is the factory. If the class has an Unload hook, it must not return an object that is in service.
	New func() any
	// ReadStatic and ReadDynamic decode and validate a map of parameters, which may be nil. They run
	// user code. Where one is nil, any parameters are accepted and ignored.
	ReadStatic, ReadDynamic func(*yson.Node) Parameters
	// The hooks get what New returned. A nil hook succeeds.
	Load, Reconfigure func(ctx context.Context, resource any, rc ResourceContext) error
	Unload            func(ctx context.Context, resource any) error
}

// Register makes a ResourceClass a component.
func (c ResourceClass) Register(r *Registry) { r.ResourceClasses = append(r.ResourceClasses, c) }

// ResourceContext is what a runtime gives the Load and Reconfigure hooks.
type ResourceContext struct {
	Host Host
	ID   string
	// Static and Dynamic are the values from the class's ReadStatic and ReadDynamic.
	Static, Dynamic any
	// Revision is the worker's resource_revision, or nil.
	Revision *yson.Node
	// Dependencies are loaded resources by alias. Nobody changes the map.
	Dependencies map[string]any
}
