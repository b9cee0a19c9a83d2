package server

import (
	"context"
	"errors"
	"log/slog"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
)

// Option changes the [Config] that [Main] has read from the worker. Give it among the components,
// but not inside a flow.Bundle. Any function of a Config can be one.
type Option func(*Config)

// WithLogger sends the companion's log, and that of jobs and resources, to a logger. The default is slog.Default().
func WithLogger(logger *slog.Logger) Option {
	return func(config *Config) { config.Logger = logger }
}

// Register makes an Option a component. It is called only for one that was bundled, where it could not take effect.
func (Option) Register(r *driver.Registry) {
	refuse := func(context.Context, driver.Process) (driver.Extension, error) {
		return driver.Extension{}, errors.New("give a server.Option to server.Main itself, not inside a flow.Bundle")
	}
	driver.Module{Name: "server.Option", Site: "flow.Bundle", Start: refuse}.Register(r)
}

// applyOptions applies the options among the components, and returns the rest.
func applyOptions(config *Config, components []flow.Component) (rest []flow.Component) {
	for _, component := range components {
		if option, ok := component.(Option); ok && option != nil {
			option(config)
		} else {
			rest = append(rest, component)
		}
	}
	return rest
}
