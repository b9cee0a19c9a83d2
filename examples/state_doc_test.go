package examples_test

import (
	"os"
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

// annotate has the mistake that docs/state.md opens with.
func annotate(job *flow.Job) error {
	flow.KeyBy[string](job, "customer")
	notes := flow.NewState[map[string]any](job, "notes")
	flow.NewInput[Order](job, "orders").OnMessage(func(ctx *flow.Context, _ Order) error {
		notes.Set(ctx, map[string]any{"items": 1}) // An int now, but an int64 once it has been stored.
		return nil
	})
	return nil
}

func TestTheManualQuotesTheAudit(t *testing.T) {
	const failure = `state "notes": the entry ["items"] holds a value of type int, which reads back as int64; store that type, or give the field a concrete one`
	p := flowtest.Alone(t, flow.Transform("annotate", annotate))
	flowtest.Push(p, "orders", Order{Customer: "c01"})
	p.ExpectFailure(failure)

	page, err := os.ReadFile("../docs/state.md")
	if err != nil || !strings.Contains(string(page), failure) {
		t.Errorf("the page lacks the failure (%v)", err)
	}
}
