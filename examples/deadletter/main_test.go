package main

import (
	"testing"

	"github.com/flowgo/flowgo/examples/deadletter/orders"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

// letter reads two columns of a flow.DeadLetter, with the message as a struct.
type letter struct {
	Message orders.Order `yson:"message"`
	Error   string       `yson:"error"`
}

func TestConfigIsDeployable(t *testing.T) { flowtest.Check(t, "pipeline.yson", orders.Pipeline) }

func TestBadOrderIsSetAsideAndUndone(t *testing.T) {
	p := flowtest.New(t, "pipeline.yson", orders.Pipeline)
	bad := orders.Order{Customer: "c1", Cents: "12.50"}
	flowtest.Push(p, "orders", orders.Order{Customer: "c1", Cents: "1200"}, bad, orders.Order{Customer: "c1", Cents: "800"})

	flowtest.Expect(p, "dead_letters", letter{bad, `"12.50" is not a number of cents`})
	flowtest.ExpectInOrder(p, "accounts",
		orders.Account{Customer: "c1", Orders: 1, Cents: 1200},
		orders.Account{Customer: "c1", Orders: 2, Cents: 2000},
	)
}

func TestBadFirstOrderLeavesNoAccount(t *testing.T) {
	p := flowtest.New(t, "pipeline.yson", orders.Pipeline, flowtest.Chaos(1))
	bad := orders.Order{Customer: "c3", Cents: "-5"}
	flowtest.Push(p, "orders", bad)

	flowtest.Expect(p, "dead_letters", letter{bad, `"-5" is not a number of cents`})
	flowtest.ExpectState(p, "account", map[string]orders.Account{})
}
