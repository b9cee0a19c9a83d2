package resource

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/monitor"
	"github.com/flowgo/flowgo/flow-server/internal/suggest"
)

// instance is one object from a factory, with what it was given.
type instance struct {
	store        *Store
	id           string
	class        *driver.ResourceClass
	value        any // nil unless the factory gave an object that is ours to unload
	context      driver.ResourceContext
	dependencies holds
	leases       *monitor.Leases

	holders atomic.Int64
	// finished is needed because an acquisition that loses a race lifts holders from zero for a moment.
	finished atomic.Bool
	progress atomic.Pointer[progress]
}

// prepare does all of a build that can be refused without disturbing the instance in service. The
// caller holds the result.
func (e *entry) prepare(want *desired) (*instance, error) {
	s := e.store
	class, err := s.classOf(want.spec)
	if err != nil {
		return nil, err
	}
	next := &instance{store: s, id: e.id, class: class, context: driver.ResourceContext{ID: e.id, Revision: want.revision}}
	decoded := DecodeStatic(class, want.spec.Get("parameters"))
	for _, variable := range LocalInputs(decoded).Secrets {
		s.services.Secrets.LearnVariable(variable)
	}
	static, staticErr := next.accept("static", decoded)
	dynamic, dynamicErr := next.accept("dynamic", DecodeDynamic(class, want.dynamicSpec.Get("parameters")))
	if err := errors.Join(staticErr, dynamicErr); err != nil {
		return nil, err
	}
	var dependencies Lease
	if miss := s.acquire(&dependencies, want.dependencies); miss != nil {
		return nil, fmt.Errorf("%w: dependency %q is not in service as incarnation %v at configuration %d",
			errNotInitialized, miss.ID, miss.Incarnation, miss.Generation)
	}
	next.dependencies = dependencies.held
	next.context.Static, next.context.Dynamic = static, dynamic
	next.context.Dependencies = make(map[string]any, len(want.dependencies))
	for i, ref := range want.dependencies {
		next.context.Dependencies[ref.Alias] = dependencies.Value(i)
	}
	next.leases = s.services.Metrics.Leases(e.id)
	next.holders.Store(1)
	next.progress.Store(&progress{loading, want})
	s.work.Add(1)
	s.live.Store(next, nil)
	return next, nil
}

func (s *Store) classOf(resourceSpec *yson.Node) (*driver.ResourceClass, error) {
	name := resourceSpec.Get("parameters", classKey)
	if name == nil || name.Kind != yson.KindString {
		return nil, fmt.Errorf("the parameters need a string %s", classKey)
	}
	class := s.classes[name.Text]
	if class == nil {
		known := slices.Sorted(maps.Keys(s.classes))
		return nil, fmt.Errorf("%w %.256q: this companion registers %q%s", errNoClass, name.Text, known, suggest.Hint(name.Text, known))
	}
	return class, nil
}

// accept logs the unknown keys of decoded parameters, and returns the parameters if they are valid.
func (i *instance) accept(kind string, decoded driver.Parameters) (any, error) {
	for _, key := range decoded.Unknown {
		i.logger().Warn("ignoring an unknown "+kind+" parameter", "parameter", strings.Join(key.Path, "/"))
	}
	if decoded.Err != nil {
		return nil, fmt.Errorf("%s parameters: %w", kind, decoded.Err)
	}
	return decoded.Value, nil
}

func (i *instance) logger() *slog.Logger {
	return i.store.services.ForResource(i.id, i.class.Name).Logger()
}

func (i *instance) load(metadata driver.Metadata) error {
	return i.configure("load", metadata, func(ctx context.Context, rc driver.ResourceContext) error {
		err := i.adopt(i.class.New())
		if err != nil || i.class.Load == nil {
			return err
		}
		return i.class.Load(ctx, i.value, rc)
	})
}

func (i *instance) reconfigure(dynamic any, revision *yson.Node, metadata driver.Metadata) error {
	i.context.Dynamic, i.context.Revision = dynamic, revision
	return i.configure("reconfigure", metadata, func(ctx context.Context, rc driver.ResourceContext) error {
		if i.class.Reconfigure == nil {
			return nil
		}
		return i.class.Reconfigure(ctx, i.value, rc)
	})
}

// configure runs a hook that has a context, and fails it if it asked the host for what it cannot have.
func (i *instance) configure(name string, metadata driver.Metadata, hook func(context.Context, driver.ResourceContext) error) error {
	owner := i.store.services.ForResource(i.id, i.class.Name)
	rc := i.context
	rc.Host = owner
	return i.run(i.store.serving, name, metadata, func(ctx context.Context) error {
		err := hook(ctx, rc)
		return errors.Join(append(owner.Faults(), err)...)
	})
}

func (i *instance) run(ctx context.Context, name string, metadata driver.Metadata, hook func(context.Context) error) error {
	subject := driver.Hook{Name: name, ResourceID: i.id, Class: i.class.Name, Metadata: metadata}
	if err := i.store.services.RunHook(ctx, subject, hook); err != nil {
		return fmt.Errorf("%s of class %q: %w", name, i.class.Name, err)
	}
	if !i.store.services.Quiet {
		i.logger().Info("resource hook done", "hook", name)
	}
	return nil
}

// adopt takes the factory's result, unless that is nothing or belongs to another instance.
func (i *instance) adopt(value any) error {
	v := reflect.ValueOf(value)
	if !v.IsValid() || isReference(v) && v.IsNil() {
		return errors.New("the factory returned nil")
	}
	if key, ok := i.identify(v); ok {
		if owner, taken := i.store.objects.LoadOrStore(key, i); taken {
			return fmt.Errorf("the factory returned the %T that is already in service as resource %q; it must make a new "+
				"object on every call, because each instance is loaded and unloaded on its own (share what the factory closes over instead)",
				value, owner.(*instance).id)
		}
	}
	i.value = value
	return nil
}

// identity tells one live object from another.
type identity struct {
	t       reflect.Type
	address uintptr
}

// identify returns false where sharing is harmless: for copies, for empty structs, which all have
// one address, and for a class with nothing to unload.
func (i *instance) identify(v reflect.Value) (identity, bool) {
	if i.class.Unload == nil || !isReference(v) || v.Kind() == reflect.Pointer && v.Type().Elem().Size() == 0 {
		return identity{}, false
	}
	return identity{v.Type(), v.Pointer()}, true
}

func isReference(v reflect.Value) bool {
	return v.Kind() == reflect.Pointer || v.Kind() == reflect.Map || v.Kind() == reflect.Chan
}
