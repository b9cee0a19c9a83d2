package operator

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver/gotypes"
	"github.com/flowgo/flowgo/flow-core/flow"
)

// version is that of the layout of everything that this package stores.
const version = 1

// header starts every stored value.
type header struct {
	Version int64 `yson:"v"`
}

func (h header) layout() int64 { return h.Version }

// store is an operator's state. It refuses a value of another layout.
type store[T interface{ layout() int64 }] struct {
	*flow.State[T]
	label string
}

func newStore[T interface{ layout() int64 }](c *common) store[T] {
	return store[T]{newState[T](c), c.label}
}

// newState tells the lock the operator's kind. One operator's fields may look like another's, and none can migrate.
func newState[T any](c *common) *flow.State[T] {
	state := flow.NewState[T](c.job, c.name)
	if c.kind != "" {
		state.ShapedBy("flowgo_operator", c.kind)
	}
	return state
}

// canShare reports whether a copy of a value can share memory with it that either could change.
func canShare[T any]() bool {
	sharing := []reflect.Kind{reflect.Slice, reflect.Map, reflect.Pointer, reflect.Interface}
	return gotypes.Contains(reflect.TypeFor[T](), func(t reflect.Type) bool { return slices.Contains(sharing, t.Kind()) })
}

// read returns the key's value, or a zero value if it has none or the handler has been made to fail.
func (s store[T]) read(ctx *flow.Context) (value T, ok bool) {
	value, ok = s.Get(ctx)
	if ok && value.layout() != version {
		refuseVersion(ctx, s.label, value.layout())
		return *new(T), false
	}
	return value, ok
}

// edit returns the key's value for changing in place. A key without one starts from empty.
func (s store[T]) edit(ctx *flow.Context, empty T) *T {
	value := s.Mutate(ctx)
	if stored := (*value).layout(); stored != version {
		if stored != 0 {
			refuseVersion(ctx, s.label, stored)
		}
		*value = empty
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
