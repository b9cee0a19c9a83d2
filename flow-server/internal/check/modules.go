package check

import (
	"strings"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/host"
	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

// checkModules asks each module whether it could start with what a cluster's worker would give the companion.
func (c *checker) checkModules() {
	block, launch := c.places.CompanionConfig(), driver.Launch{Config: []byte("{}")}
	if c.config.Vanilla && block.Node != nil && block.Node.Kind == yson.KindMap {
		launch.Config, _ = yson.Marshal(block.Node) // Any tree can be written.
	}
	for manager, r := range place.Each(c.places.Static.At("resources").ForCluster(), "", c.config.Resources) {
		if r.Class != spec.CompanionManager {
			continue
		}
		launch.Env = r.Process.Env
		for _, module := range c.catalog.Modules {
			verdict, err := askModule(module, launch)
			prefix := "module " + module.Name + " would not start: "
			c.places.Root.Fail(prefix, err)
			block.Fail(prefix+"node_config.companion: ", verdict.ConfigErr)
			manager.At("parameters", "entrypoint", "env").Fail(prefix+"entrypoint.env: ", verdict.EnvErr)
			c.checkNeeds(verdict.Needs, func(key string) *place.Place { return block.At(strings.Split(key, ".")...) })
		}
	}
}

func askModule(module driver.Module, launch driver.Launch) (verdict driver.Verdict, err error) {
	if module.Check == nil {
		return verdict, nil
	}
	defer host.Recover(&err)
	return module.Check(launch), nil
}
