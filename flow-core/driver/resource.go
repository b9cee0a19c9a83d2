package driver

import (
	"context"
	"reflect"
)

// ResourceClass is a named factory of resources, with its types erased. Name, Type and New are
// enough for a class that stands in for another with a ready value.
type ResourceClass struct {
	Name string
	// Site is the file and line of the declaration.
	Site string
	// Err says what is wrong with the declaration. A runtime refuses such a class.
	Err error
	// Type is the type that New is declared to return. It may be an interface.
	Type reflect.Type
	// New is the factory. If the class has an Unload hook, it must not return an object that is in service.
	New func() any
	// NewStatic and NewDynamic return a pointer to fresh parameters that hold their defaults, for the
	// runtime to decode into and validate. Where one is nil, any parameters are accepted and ignored.
	NewStatic, NewDynamic func() any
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
	// Static and Dynamic are the pointers from the class's NewStatic and NewDynamic.
	Static, Dynamic any
	// Dependencies are loaded resources by alias. Nobody changes the map.
	Dependencies map[string]any
}
