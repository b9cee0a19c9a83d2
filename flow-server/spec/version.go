package spec

import model "github.com/flowgo/flowgo/flow-server/internal/spec"

// FlowVersions returns the values that a config's flow_version may have, oldest first.
func FlowVersions() []string { return model.FlowVersions() }

// WithFlowVersion returns a copy of the config whose flow_version is one of [FlowVersions]. The check and
// the embedded worker go by that key, and by the latest release where it is absent.
func (c *Config) WithFlowVersion(name string) (*Config, error) {
	version, err := model.ParseFlowVersion(name)
	if err != nil {
		return nil, err
	}
	root := c.Root.Clone()
	model.SetFlowVersion(root, version)
	return FromNode(c.File, root), nil
}
