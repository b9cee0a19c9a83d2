package server

import (
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/internal/check"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

// Check holds a config against the code, without a cluster. It applies the rules of [spec.Check] and
// runs the set-up function of each hosted computation; no module starts and no factory runs.
// The report also has the schemas that the code implies. Schemas in the options count as declared.
func Check(config *spec.Config, options spec.CheckOptions, components ...flow.Component) spec.Report {
	return check.Run(config, options, components)
}
