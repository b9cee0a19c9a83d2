package launch

import (
	"path"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// workerPorts gives the worker and its companion a port each for calls and for monitoring.
const workerPorts = 4

// withSchemas returns a copy of the config's tree with the schemas that it lacks.
func withSchemas(config *spec.Config, streams map[string]*table.Schema) *yson.Node {
	root := config.Root.Clone()
	for _, name := range order.Keys(streams) {
		root.MapAt("spec", "streams", name).Set("schema", streams[name].Node())
	}
	return root
}

// addCompanion adds what vanilla jobs need to run the companion at the given path. That is empty if nothing is shipped.
func addCompanion(root *yson.Node, config *spec.Config, companion string) {
	if !config.Vanilla {
		return
	}
	for _, id := range managersToServe(config) {
		root.MapAt("spec", "resources", id, "parameters", "entrypoint").Set("executable", text("./"+spec.ShippedCompanion))
	}
	worker := root.MapAt("vanilla", "worker")
	if companion != "" {
		worker.MapAt("local_files").Set(spec.ShippedCompanion, text(companion))
	}
	if lacksPorts(root.Get("vanilla")) {
		worker.Set("port_count", &yson.Node{Kind: yson.KindInt, Int: workerPorts})
	}
}

// managersToServe lists the companion managers that run what the launcher ships.
func managersToServe(config *spec.Config) (ids []string) {
	for id, r := range config.Resources {
		if !config.Vanilla || r.Class != spec.CompanionManager {
			continue
		}
		if name := strings.TrimSpace(r.Process.Executable); name == "" || path.Clean(name) == spec.ShippedCompanion {
			ids = append(ids, id)
		}
	}
	return ids
}

// lacksPorts reports whether the workers would get too few ports. A count of 0, and none under a
// network project, both select fixed ports, of which there are enough.
func lacksPorts(vanilla *yson.Node) bool {
	given := vanilla.Get("worker", "port_count")
	if isAbsent(given) {
		return isAbsent(vanilla.Get("network_project"))
	}
	var count int
	_, err := given.Decode(&count)
	return err == nil && count > 0 && count < workerPorts
}

func isAbsent(n *yson.Node) bool { return n == nil || n.Kind == yson.KindEntity }

func text(s string) *yson.Node { return &yson.Node{Kind: yson.KindString, Text: s} }
