package rules

import (
	"path"
	"regexp"
	"strings"

	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/startup"
)

// memoryLimit matches the values of GOMEMLIMIT that the Go runtime starts with.
var memoryLimit = regexp.MustCompile(`^(|off|\d+(B|[KMGT]iB)?)$`)

// checkCompanionStart reports what would stop the companion of the manager at p from starting. The worker would then
// respawn it for ever. A config alone may be for another SDK, so there what only ours refuses is a warning.
func (c *checker) checkCompanionStart(p *place.Place, process *spec.Process) {
	severity := finding.Warning
	if c.options.WithCode || path.Clean(process.Executable) == spec.ShippedCompanion {
		severity = finding.Error
	}
	if c.Vanilla {
		checkCompanionConfig(c.places.CompanionConfig(), severity)
	}
	for name, at := range p.At("parameters", "entrypoint", "env").ForCluster().Entries("") {
		switch value := process.Env[name]; {
		case name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(value, "\x00"):
			at.Errorf("entrypoint.env: a variable needs a name without \"=\", and neither that nor its value can hold a zero byte")
		case name == startup.ModeVariable && startup.CheckMode(value) != nil:
			at.Reportf(severity, "entrypoint.env: %v; the worker passes its own on, so remove it", startup.CheckMode(value))
		case name == startup.ConfigVariable:
			at.Warnf("entrypoint.env: the worker sets %s itself; write these settings in the node config's companion block", name)
		case name == "GOMEMLIMIT" && !memoryLimit.MatchString(value):
			at.Reportf(severity, "entrypoint.env: a Go program starts only if GOMEMLIMIT is off, or a whole number of B, KiB, MiB, GiB or TiB, such as 1500MiB")
		}
	}
}

func checkCompanionConfig(p *place.Place, severity finding.Severity) {
	if p.Map() == nil {
		return
	}
	const prefix = "node_config.companion: "
	settings, err := startup.Read(p.Node)
	p.Fail(prefix, err)
	for key, fault := range settings.Faults(false) {
		if key == "companion_process_count" && settings.ProcessCount > 1 {
			p.At(key).Reportf(severity, "%s%v", prefix+"for a flowgo companion, ", fault)
		} else {
			p.At(key).Errorf("%s%v", prefix, fault)
		}
	}
}
