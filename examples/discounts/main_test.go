package main

import (
	"testing"

	"github.com/flowgo/flowgo/examples/discounts/discounts"
	"github.com/flowgo/flowgo/flow-core/refdata"
	"github.com/flowgo/flowgo/flow-core/sqldb"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

func TestConfigIsDeployable(t *testing.T) { flowtest.Check(t, "pipeline.yson", discounts.Pipeline) }

func TestAPlanTakesItsPercentOff(t *testing.T) {
	p := flowtest.New(t, "pipeline.yson", discounts.Pipeline,
		flowtest.Fake("plans", refdata.Fixed(discounts.Plans{"gold": 20})),
		flowtest.Fake("db", sqldb.Fake(func(string, []any) ([][]any, error) { return [][]any{{"gold"}}, nil })),
	)
	flowtest.Push(p, "orders", discounts.Order{ID: 1, Customer: "ann", Cents: 1000})
	flowtest.Expect(p, "bills", discounts.Order{ID: 1, Customer: "ann", Cents: 800})
}
