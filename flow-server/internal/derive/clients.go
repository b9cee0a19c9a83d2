package derive

import (
	"slices"
	"strconv"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

// poolSize covers a few jobs that each have dozens of keys waiting for a service.
const poolSize = 256

// addConnectionPools gives the shared HTTP clients a pool. Flow's default is none, which costs a
// handshake for each request.
func (d *deriver) addConnectionPools() {
	if !slices.ContainsFunc(d.catalog.Modules, func(module driver.Module) bool { return module.SuppliesClients }) {
		return
	}
	var launchesWorkers bool
	if d.root.has("vanilla") && d.version.Has(spec.HTTPClientConfigs) {
		for _, client := range []string{"http_client_config", "https_client_config"} {
			d.root.at("vanilla", "node_config", "companion", client).fill("max_idle_connections", poolSize)
		}
		_, _ = d.root.get("vanilla", "enable").Decode(&launchesWorkers) // Reading the finished config reports a bad value.
	}
	if launchesWorkers {
		return
	}
	// Workers that run on their own have their own node config, and old ones keep it to themselves.
	// So only the spec reaches their companions.
	for _, id := range d.root.keys("spec", "resources") {
		if d.root.text("spec", "resources", id, "resource_class_name") == spec.CompanionManager {
			d.root.named("spec", "resource", id).at("parameters", "entrypoint", "env").fill(driver.PoolVariable, strconv.Itoa(poolSize))
		}
	}
}
