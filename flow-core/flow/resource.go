package flow

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/driver"
)

// Resource is an object that all jobs of a companion share, such as a client or reference data.
// Flow creates, configures and disposes of it. Many goroutines use one instance at once.
//
// S and D are the types of its static and dynamic parameters; struct{} stands for none. Either may
// be a [Defaulter] and a [Validator]. No hook sees parameters that failed. A resource may also be a
// [Reconfigurer] and a [ClassNamer].
//
// A panic in a hook counts as that hook's error.
type Resource[S, D any] interface {
	// Load prepares a new instance. After a failure it is tried again on another. ctx is cancelled
	// only when the companion shuts down.
	Load(ctx context.Context, rc *ResourceContext[S, D]) error
	// Unload frees everything. It runs exactly once, also after a failed Load, when no batch and no
	// dependent holds the instance any more. Its error is logged.
	Unload(ctx context.Context) error
}

// Reconfigurer is a [Resource] that takes new dynamic parameters, or a new [Revision], while it is in
// service. For any other, such changes are accepted and have no effect on the instance.
type Reconfigurer[S, D any] interface {
	// Reconfigure runs while batches that began earlier still use the instance. If it fails, the
	// instance is unloaded and a new one is loaded.
	Reconfigure(ctx context.Context, rc *ResourceContext[S, D]) error
}

// ClassNamer is a [Resource] that states the name which [ResourceClassOf] registers it under, so
// that renaming the type does not change the spec.
type ClassNamer interface {
	// ResourceClassName is called on a zero value.
	ResourceClassName() string
}

// ResourceClass registers a factory under a name, which is the spec's companion_resource_class.
// The factory runs each time Flow needs an instance, and must return a new object each time.
func ResourceClass[S, D any, R Resource[S, D]](name string, factory func() R, options ...ResourceOption) Component {
	return eraseClass[S, D](name, factory, driver.CallSite(), options)
}

// ResourceClassOf is [ResourceClass] named after the factory's result, without its package: a
// factory of *geo.Cities registers "Cities". A [ClassNamer] gives its own name.
func ResourceClassOf[S, D any, R Resource[S, D]](factory func() R, options ...ResourceOption) Component {
	named := reflect.TypeFor[R]()
	if named.Kind() == reflect.Pointer {
		named = named.Elem()
	}
	class := eraseClass[S, D](named.Name(), factory, driver.CallSite(), options)
	if namer, ok := reflect.New(named).Interface().(ClassNamer); ok {
		class.Name = namer.ResourceClassName()
	} else if class.Name == "" || strings.Contains(class.Name, "[") {
		class.Name = named.String()
		class.Err = errors.New("the type has no plain name; give it one with flow.ResourceClass")
	}
	return class
}

// ResourceOption says more about a resource class.
type ResourceOption struct{ needs []string }

// Needs lists the aliases that the class gives to [Dependency], so that a derived spec has them. Each is
// a resource with that id, of the class that is named like it: "stop_words" is a StopWords.
func Needs(aliases ...string) ResourceOption { return ResourceOption{slices.Clone(aliases)} }

func eraseClass[S, D any, R Resource[S, D]](name string, factory func() R, site string, options []ResourceOption) driver.ResourceClass {
	class := driver.ResourceClass{
		Name:        name,
		Site:        site,
		Err:         checkReconfigure[S, D](reflect.TypeFor[R]()),
		Type:        reflect.TypeFor[R](),
		New:         func() any { return factory() },
		ReadStatic:  readResourceParameters[S],
		ReadDynamic: readResourceParameters[D],
		Load: func(ctx context.Context, resource any, rc driver.ResourceContext) error {
			// If R is an interface, only now is the type behind it known.
			if err := checkReconfigure[S, D](reflect.TypeOf(resource)); err != nil {
				return err
			}
			return resource.(R).Load(ctx, newResourceContext[S, D](rc))
		},
		Reconfigure: func(ctx context.Context, resource any, rc driver.ResourceContext) error {
			if r, ok := resource.(Reconfigurer[S, D]); ok {
				return r.Reconfigure(ctx, newResourceContext[S, D](rc))
			}
			return nil
		},
		Unload: func(ctx context.Context, resource any) error { return resource.(R).Unload(ctx) },
	}
	for _, option := range options {
		class.Needs = append(class.Needs, option.needs...)
	}
	if factory == nil {
		class.Err = errors.New("the factory is nil")
	}
	return class
}

// checkReconfigure refuses a Reconfigure method that would never be called.
func checkReconfigure[S, D any](t reflect.Type) error {
	want := reflect.TypeFor[Reconfigurer[S, D]]()
	if t.Implements(want) {
		return nil
	}
	if _, ok := t.MethodByName("Reconfigure"); ok {
		return fmt.Errorf("the Reconfigure method of %v must be shaped as its Load: func(context.Context, *flow.ResourceContext[%v, %v]) error",
			t, reflect.TypeFor[S](), reflect.TypeFor[D]())
	}
	if _, ok := reflect.PointerTo(t).MethodByName("Reconfigure"); ok {
		return fmt.Errorf("the Reconfigure method of %v has a pointer receiver, so the factory must return *%[1]v", t)
	}
	return nil
}
