package batch

import (
	"context"
	"fmt"
	"reflect"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/internal/plan"
)

// use is the handle of flow.Binding.
type use struct {
	plan.Use
	runner *Runner
	fits   reflect.Type // the latest type that was found to fit
}

// check makes sure that the leased instance has the declared type.
func (u *use) check() error {
	lease := u.runner.options.Lease
	t := reflect.TypeOf(lease.Value(u.Reference))
	if t != u.fits && !u.Accepts(t) {
		return fmt.Errorf("the resource under the alias %q has the class %q and the type %v, but the code uses it as %v", u.Alias, lease.Class(u.Reference), t, u.Type)
	}
	u.fits = t
	return nil
}

func (u *use) Get(ctx context.Context) any {
	if own, ok := ctx.(*flow.Context); ok {
		u.runner.enter((*driver.Call)(own))
	} else if batch, _ := ctx.Value(batchContextKey{}).(*batchContext); batch == nil || batch.runner != u.runner || batch.ended.Load() {
		panic(fmt.Sprintf("flow: the resource %q was asked for with a context that does not derive from a running handler of its job", u.Alias))
	}
	return u.runner.options.Lease.Value(u.Reference)
}
