package operator

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/gotypes"
	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/internal/declared"
)

// version is that of the layout of everything that this package stores.
const version = 1

// header starts every stored value.
type header struct {
	Version int64 `yson:"v"`
}

// headerOf relies on the check in newStore.
func headerOf[T any](value *T) *header { return raw.As[header](raw.To(value)) }

// store is an operator's state. It refuses a value of another layout.
type store[T any] struct {
	*flow.State[T]
	declared *driver.State
	label    string
	zero     *T // what read gives for no value
}

// newStore tells the lock the operator's kind. One operator's fields may look like another's, and none can migrate.
func newStore[T any](c *common) store[T] {
	if t := reflect.TypeFor[T](); t.Field(0).Type != reflect.TypeFor[header]() {
		panic(fmt.Sprintf("operator: %v does not start with a header", t))
	}
	state := flow.NewState[T](c.job, c.name)
	if c.kind != "" {
		state.ShapedBy("flowgo_operator", c.kind)
	}
	return store[T]{state, declared.Of(state), c.label, new(T)}
}

// canShare reports whether a copy of a value can share memory with it that either could change.
func canShare[T any]() bool {
	sharing := []reflect.Kind{reflect.Slice, reflect.Map, reflect.Pointer, reflect.Interface}
	return gotypes.Contains(reflect.TypeFor[T](), func(t reflect.Type) bool { return slices.Contains(sharing, t.Kind()) })
}

// read returns the key's value, or a zero value if it has none or the handler has been made to fail.
// It is not a copy: it must not be changed, and it shows what edit and Clear do later.
func (s *store[T]) read(ctx *flow.Context) (value *T, ok bool) {
	value = raw.As[T](s.declared.Handle.Get((*driver.Call)(ctx)))
	if value == nil {
		return s.zero, false
	}
	if found := headerOf(value).Version; found != version {
		refuseVersion(ctx, s.label, found)
		return s.zero, false
	}
	return value, true
}

// edit returns the key's value for changing in place. A key without one gets an empty one.
func (s *store[T]) edit(ctx *flow.Context) *T {
	value := s.Mutate(ctx)
	if found := headerOf(value).Version; found != version {
		if found != 0 {
			refuseVersion(ctx, s.label, found)
		}
		*value = *s.zero
		headerOf(value).Version = version
	}
	return value
}

func refuseVersion(ctx *flow.Context, label string, stored int64) {
	refuseState(ctx, label, "the key's state has version %d of the layout, and this release reads version %d; "+
		"was it written by a later release, or by other code under this name?", stored, version)
}

// refuseState fails the batch for state that does not fit the code.
func refuseState(ctx *flow.Context, label, format string, args ...any) {
	ctx.Fail(&flow.StateError{Err: fmt.Errorf("%s: %s", label, fmt.Sprintf(format, args...))})
}
