package main

import (
	"testing"

	"github.com/flowgo/flowgo/examples/discounts/discounts"
	"github.com/flowgo/flowgo/flow-core/refdata"
	"github.com/flowgo/flowgo/flow-core/sqldb"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

func TestTwoRunsGiveTheRowsOfOne(t *testing.T) {
	plans := flowtest.Fake("plans", refdata.Fixed(discounts.Plans{"gold": 20}))
	db := flowtest.Fake("db", sqldb.Fake(func(string, []any) ([][]any, error) { return [][]any{{"gold"}}, nil }))
	orders := []discounts.Order{{ID: 1, Customer: "c1", Cents: 1000}, {ID: 2, Customer: "c2", Cents: 50}, {ID: 3, Customer: "c1", Cents: 700}}
	whole := flowtest.New(t, "pipeline.yson", discounts.Pipeline, plans, db)
	flowtest.Push(whole, "orders", orders...)
	want := flowtest.Take[discounts.Order](whole, "bills")

	for cut := range len(orders) + 1 {
		p := flowtest.New(t, "pipeline.yson", discounts.Pipeline, plans, db)
		flowtest.Push(p, "orders", orders[:cut]...)
		p.Upgrade(discounts.Pipeline)
		flowtest.Push(p, "orders", orders[cut:]...)
		flowtest.Expect(p, "bills", want...)
	}
}
