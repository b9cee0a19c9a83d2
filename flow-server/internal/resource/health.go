package resource

import (
	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-server/internal/host"
)

// maxHealthBytes bounds each text of a resource on the status page.
const maxHealthBytes = 1024

// health returns what a loaded instance says about itself, with its secrets hidden.
func (i *instance) health() (facts map[string]string, problem string) {
	reporter, ok := i.value.(driver.HealthReporter)
	if !ok {
		return nil, ""
	}
	health, secrets := askHealth(reporter), i.store.services.Secrets
	facts = map[string]string{}
	for name, value := range health.Facts {
		facts[name] = host.Truncate(secrets.Named(name, value), maxHealthBytes)
	}
	if health.Problem != nil {
		problem = host.Abridge(secrets.Error(health.Problem).Error(), maxHealthBytes)
	}
	return facts, problem
}

func askHealth(reporter driver.HealthReporter) (health driver.Health) {
	defer host.Recover(&health.Problem)
	return reporter.Health()
}
