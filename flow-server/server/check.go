package server

import (
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/internal/check"
	"github.com/flowgo/flowgo/flow-server/internal/derive"
	"github.com/flowgo/flowgo/flow-server/internal/opaque"
	model "github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/spec"
)

// Check holds a config against the code, without a cluster. It applies the rules of [spec.Check] and
// runs the set-up function of each hosted computation; no module starts and no factory runs.
// Unless the check is local, the code is also held against the lock beside the config's file, if there is one.
// The report also has the complete config, and the schemas that the code implies.
func Check(config *spec.Config, options spec.CheckOptions, components ...flow.Component) spec.Report {
	given := derive.Options{Sources: opaque.UnwrapAll(options.Sources), Alone: (*derive.Alone)(options.Alone)}
	report := check.Run(model.FromNode(config.File, config.Root), check.Options{Local: options.Local, Options: given}, components)
	if !options.Local {
		report.JudgeLock(nil, false)
	}
	return report.Public()
}
