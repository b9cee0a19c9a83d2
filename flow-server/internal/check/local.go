package check

import (
	"fmt"
	"maps"
	"path"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/resource"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/suggest"
)

// checkLocalInputs reports the files and variables that a resource reads, and that a launch would not bring to its workers.
func (c *checker) checkLocalInputs(parameters *place.Place, static driver.Parameters) {
	c.checkNeeds(resource.LocalInputs(static), func(parameter string) *place.Place { return parameters.At(parameter) })
}

// checkNeeds does so for any inputs. The function finds the setting that names one.
func (c *checker) checkNeeds(inputs driver.LocalInputs, at func(string) *place.Place) {
	for parameter, file := range order.ByKey(inputs.Files) {
		if file != "" {
			c.checkShipped(at(parameter).ForCluster(), path.Clean(file))
		}
	}
	for parameter, variable := range order.ByKey(inputs.Secrets) {
		// The name is not quoted: it may be the secret itself, written there by mistake.
		if variable != "" && c.config.Vanilla && !c.passesVariable(variable) {
			at(parameter).ForCluster().Warnf("%s names a variable that the launch would not pass on; list it in vanilla.secret_env", parameter)
		}
	}
}

func (c *checker) checkShipped(at *place.Place, file string) {
	worker := c.places.Root.At("vanilla", "worker")
	shipped := map[string]*place.Place{}
	for _, list := range []string{"local_files", "cypress_files"} {
		for name, entry := range worker.At(list).Entries("") {
			shipped[path.Clean(name)] = entry
		}
	}
	hasImage := worker.At("docker_image").HasContent() || worker.At("layers").HasContent()
	switch {
	case path.IsAbs(file) && (!c.config.Vanilla || hasImage):
		// The user has built the workers' file system.
	case path.IsAbs(file):
		at.Warnf("the launch would not ship %q, so it must be on every node; to ship it, give a relative name and list that in vanilla.worker.local_files", file)
	case !c.config.Vanilla:
		at.Warnf("the launch would not ship %q, since vanilla is not enabled; put it on the workers, and give its absolute path", file)
	case shipped[file] == nil:
		at.Errorf("the launch would not ship %q%s", file, shippingHint(file, shipped))
	}
}

func shippingHint(file string, shipped map[string]*place.Place) string {
	for name, entry := range order.ByKey(shipped) {
		if entry.Node != nil && path.Clean(entry.Node.Text) == file {
			return fmt.Sprintf(" under that name; in the job it is %q", name)
		}
	}
	if hint := suggest.Hint(file, order.Keys(shipped)); hint != "" {
		return hint
	}
	return fmt.Sprintf("; add vanilla.worker.local_files = {%q = %[1]q}", file)
}

// passesVariable reports whether the companion of a vanilla job gets an environment variable.
func (c *checker) passesVariable(name string) bool {
	passed := maps.Collect(c.places.Root.At("vanilla", "secret_env").Names())
	if name == "YT_TOKEN" || passed[name] != nil {
		return true
	}
	for _, r := range c.config.Resources {
		if r.Class == spec.CompanionManager && r.Process.Env[name] != "" {
			return true
		}
	}
	return false
}
