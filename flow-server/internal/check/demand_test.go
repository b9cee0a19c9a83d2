package check_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
)

type quota struct {
	Limit int `yson:"limit"`
}

func (q *quota) CheckDemand(demand driver.Demand) (string, error) {
	if q.Limit == 0 {
		return "", nil
	}
	return "limit", fmt.Errorf("%v", demand)
}

type limited struct{}

func (*limited) Load(context.Context, *flow.ResourceContext[struct{}, quota]) error { return nil }
func (*limited) Unload(context.Context) error                                       { return nil }

func TestDemandOnAResource(t *testing.T) {
	code := flow.Bundle(
		flow.FromQueue[refund]("refunds"),
		flow.ResourceClass("Limited", func() *limited { return new(limited) }),
		flow.Transform("each", func(job *flow.Job) error {
			flow.KeyBy[string](job, "customer")
			flow.Use[*limited](job, "api")
			reads[refund](job, "refunds")
			return nil
		}),
		flow.Transform("keys", func(job *flow.Job) error {
			flow.KeyBy[string](job, "customer")
			flow.Use[*limited](job, "api")
			flow.NewInput[refund](job, "refunds").OnKey(func(*flow.Context, []flow.Message[refund]) error { return nil })
			return nil
		}),
	)
	text := deployment("")
	expect(t, text, run(t, text, code))

	text = deployment("dynamic_spec = {resources = {api = {parameters = {limit = 5}}}}")
	expect(t, text, run(t, text, code), `5 | warning: resource "api": {[each keys] 6 6000 10s}`)

	text = edit(t, text, "pool = shop", "pool = shop; worker = {count = 2}",
		"dynamic_spec = {", `spec = {resources = {CompanionManager = {parameters = {timeout = "3s"}}}};
		dynamic_spec = {computations = {each = {max_rows_per_batch = 100}; keys = {max_keys_per_batch = 7}};`)
	expect(t, text, run(t, text, code), `5 | warning: resource "api": {[each keys] 4 214 3s}`)
}
