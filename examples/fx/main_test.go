package main

import (
	"net"
	"testing"

	"go.uber.org/fx"
	"go.uber.org/fx/fxtest"

	"github.com/flowgo/flowgo/examples/fx/moderate"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/server"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

func TestMasksWithInjectedFilters(t *testing.T) {
	var code flow.Component
	fxtest.New(t, pipeline, fx.Populate(&code), fx.NopLogger)
	flowtest.Check(t, "pipeline.yson", code)

	p := flowtest.New(t, "pipeline.yson", code)
	flowtest.Push(p, "comments", moderate.Comment{Text: "Großes Gewinnspiel: JACKPOT!"})
	flowtest.Expect(p, "clean", moderate.Comment{Text: "Großes ***********: *******!"})
}

// A container hands out singletons, which makes it easy to return one from a factory.
func TestInjectedResourceIsRefused(t *testing.T) {
	var filter *moderate.Filter
	fxtest.New(t, pipeline, fx.Provide(moderate.NewFilter), fx.Populate(&filter), fx.NopLogger)
	class := flow.ResourceClassOf(func() *moderate.Filter { return filter })

	p := flowtest.New(t, "pipeline.yson", flow.Bundle(moderate.NewPipeline(), class))
	p.ExpectFailure("already in service")
}

func TestServerFollowsTheApplication(t *testing.T) {
	spare, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	spare.Close()
	listening := func() bool {
		conn, err := net.Dial("tcp", spare.Addr().String())
		return err == nil && conn.Close() == nil
	}

	app := fxtest.New(t, pipeline, fx.Supply(server.Config{Port: spare.Addr().(*net.TCPAddr).Port}), fx.Invoke(serve), fx.NopLogger)
	before := listening()
	app.RequireStart()
	during := listening()
	app.RequireStop()
	if after := listening(); before || !during || after {
		t.Errorf("listening before, during and after: %v, %v, %v", before, during, after)
	}
}
