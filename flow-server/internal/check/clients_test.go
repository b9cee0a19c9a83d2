package check_test

import (
	"fmt"
	"testing"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
)

func TestDerivedConnectionPools(t *testing.T) {
	clients := driver.Module{Name: "clients", SuppliesClients: true}
	const own = "node_config = {companion = {http_client_config = {max_idle_connections = 0}}};"
	for _, c := range []struct {
		config string
		module flow.Component
		want   string
	}{
		{deployment(""), flow.Bundle(), "<nil> <nil> <nil>"},
		{deployment(""), clients, "256 256 <nil>"},
		{edit(t, deployment(""), "pool =", own+"pool ="), clients, "0 256 <nil>"},
		{edit(t, deployment(""), "%true", "%false"), clients, "256 256 256"},
		{edit(t, deployment(""), "vanilla = {enable = %true; pool = shop};", ""), clients, "<nil> <nil> 256"},
		{edit(t, deployment(""), "vanilla =", `flow_version = "2026-08"; vanilla =`), clients, "<nil> <nil> 256"},
	} {
		root := run(t, c.config, flow.Bundle(flow.Bundle(ledger...), c.module)).Config.Root
		var plain, secure, variable any
		companion := root.Get("vanilla", "node_config", "companion")
		_, _ = companion.Get("http_client_config", "max_idle_connections").Decode(&plain)
		_, _ = companion.Get("https_client_config", "max_idle_connections").Decode(&secure)
		if node := root.Get("spec", "resources", "CompanionManager", "parameters", "entrypoint", "env", driver.PoolVariable); node != nil {
			variable = node.Text
		}
		if got := fmt.Sprintf("%v %v %v", plain, secure, variable); got != c.want {
			t.Errorf("%s: got %s, want %s", c.config, got, c.want)
		}
	}
}
