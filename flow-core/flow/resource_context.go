package flow

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"reflect"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
)

// ErrUnbound is matched by the error of [Dependency] when the spec binds nothing to the alias.
var ErrUnbound = errors.New("unbound alias")

// ResourceContext is what the Load and Reconfigure hooks of a [Resource] work from. It is an
// [Owner] of metrics. What it hands out stays valid until the instance unloads.
//
// A unit test may call a hook with a literal. That has no id and no dependencies, uses the default
// logger and HTTP client, and records no metrics.
type ResourceContext[S, D any] struct {
	// Static holds the resource's parameters in the spec. They never change for an instance.
	Static S
	// Dynamic holds the resource's parameters in the dynamic spec.
	Dynamic D
	// Revision is the version of outside data that the resource should serve, or nil if Flow names none.
	Revision *Revision

	rc driver.ResourceContext
}

func newResourceContext[S, D any](rc driver.ResourceContext) *ResourceContext[S, D] {
	c := &ResourceContext[S, D]{Static: typedParameters[S](rc.Static), Dynamic: typedParameters[D](rc.Dynamic), rc: rc}
	// Most resources never look at the revision, so one in a newer form must not fail them.
	if _, err := rc.Revision.Clone().Decode(&c.Revision); err != nil {
		c.Logger().Warn("a part of the resource's revision is not understood", "error", err)
	}
	return c
}

// ID returns the resource's id in the spec.
func (c *ResourceContext[S, D]) ID() string { return c.rc.ID }

// Dependencies returns the sorted aliases that [Dependency] takes.
func (c *ResourceContext[S, D]) Dependencies() []string {
	return slices.Sorted(maps.Keys(c.rc.Dependencies))
}

// Logger returns a logger that carries the resource's id.
func (c *ResourceContext[S, D]) Logger() *slog.Logger { return c.host().Logger() }

// HTTPClient returns the process's shared client for http URLs. It needs flowhttp.Module in main.
func (c *ResourceContext[S, D]) HTTPClient() *http.Client { return c.host().HTTPClient() }

// HTTPSClient returns the process's shared client for https URLs. It needs flowhttp.Module in main.
func (c *ResourceContext[S, D]) HTTPSClient() *http.Client { return c.host().HTTPSClient() }

func (c *ResourceContext[S, D]) host() driver.Host {
	if c.rc.Host == nil {
		return detachedHost{slog.Default()}
	}
	return c.rc.Host
}

// Dependency returns the resource that the spec's dependencies bind to this alias, or that has this
// id and no alias. T is its type, or an interface that it implements. The caller may keep it: a
// dependency unloads only after its dependents. For an optional one, test the error for [ErrUnbound].
func Dependency[T, S, D any](rc *ResourceContext[S, D], alias string) (T, error) {
	bound, ok := rc.rc.Dependencies[alias]
	typed, fits := bound.(T)
	switch {
	case !ok:
		return typed, fmt.Errorf("%w %q: the dependencies of resource %q are %q",
			ErrUnbound, alias, rc.ID(), rc.Dependencies())
	case !fits:
		return typed, fmt.Errorf("dependency %q of resource %q is a %T, not a %v", alias, rc.ID(), bound, reflect.TypeFor[T]())
	}
	return typed, nil
}

// detachedHost serves code that no runtime hosts. It is its own idle instrument.
type detachedHost struct{ logger *slog.Logger }

func (h detachedHost) Logger() *slog.Logger                       { return h.logger }
func (detachedHost) HTTPClient() *http.Client                     { return http.DefaultClient }
func (detachedHost) HTTPSClient() *http.Client                    { return http.DefaultClient }
func (h detachedHost) Instrument(driver.Metric) driver.Instrument { return h }
func (detachedHost) Add(float64)                                  {}
func (detachedHost) Record(float64)                               {}
