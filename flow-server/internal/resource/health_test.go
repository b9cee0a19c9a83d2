package resource_test

import (
	"context"
	"errors"
	"os"
	"testing"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
)

type talkativeParameters struct {
	Variable string `yson:"variable"`
}

func (p *talkativeParameters) LocalInputs() driver.LocalInputs {
	return driver.LocalInputs{Secrets: map[string]string{"variable": p.Variable}}
}

// talkative quotes its secret in its health, and panics there if it has none.
type talkative struct{ secret string }

func (r *talkative) Load(_ context.Context, rc *flow.ResourceContext[talkativeParameters, struct{}]) error {
	r.secret = os.Getenv(rc.Static.Variable)
	return nil
}

func (*talkative) Unload(context.Context) error { return nil }

func (r *talkative) Health() driver.Health {
	if r.secret == "" {
		panic("speechless")
	}
	return driver.Health{Facts: map[string]string{"as": "me and " + r.secret}, Problem: errors.New("refused " + r.secret)}
}

func TestStatusShowsHealthWithoutSecrets(t *testing.T) {
	t.Setenv("SHOP", "hunter2")
	w := newWorld(t, flow.ResourceClassOf(func() *talkative { return new(talkative) }))
	a, b := named("a"), named("b")
	a.class, a.static, b.class = "talkative", "variable=SHOP", "talkative"
	w.load(a, b)
	status := w.store.Status()
	if status[0].Facts["as"] != "me and xxxxx" || status[0].Problem != "refused xxxxx" {
		t.Errorf("got %+v", status[0])
	}
	w.mentions(status[1].Problem, "panic: speechless")
}
