package flowtest

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/server"
	"github.com/flowgo/flowgo/flow-server/spec"
)

// configure loads the config, if there is one, and changes it and the code as the options say.
func (p *Pipeline) configure(file string, s *settings) (err error) {
	if p.alone == nil && (s.keyBy != nil || s.swift) {
		return errors.New("KeyBy and Swift are for flowtest.Alone; change a config with flowtest.Spec")
	}
	p.config, err = spec.Load(slices.DeleteFunc(append([]string{file}, s.overlays...), func(name string) bool { return name == "" })...)
	if err != nil {
		return err
	}
	if s.flowVersion != "" {
		p.config, err = p.config.WithFlowVersion(s.flowVersion)
		if err != nil {
			return err
		}
	}
	if err := p.applyEdits(s.edits); err != nil {
		return err
	}
	whole, root := p.sketch(), p.config.Root.Clone()
	for _, id := range s.only {
		if _, err := resolve("computation", id, whole.Computations); err != nil {
			return err
		}
	}
	if s.handler != nil {
		fakeHTTP(p.code, s.handler)
	}
	err = errors.Join(fakeResources(whole, root, p.code, s.fakes), p.placeSchemas(whole, root, s.schemas))
	p.config, p.only = spec.FromNode(p.config.File, root), s.only
	return err
}

// sketch returns as much of the complete config as can be derived yet. The options need its names,
// and may be what it lacks.
func (p *Pipeline) sketch() *spec.Config {
	if p.alone == nil && len(p.code.Sources)+len(p.code.Sinks) == 0 {
		return p.config
	}
	return server.Check(p.config, spec.CheckOptions{Local: true, Alone: p.alone}, p.code).Config
}

// applyEdits changes computations first, since their parameters may decide which resources there are.
func (p *Pipeline) applyEdits(edits []edit) (err error) {
	for _, ofComputations := range []bool{true, false} {
		whole := p.sketch()
		for _, edit := range edits {
			if _, isComputation := whole.Computations[edit.id]; isComputation != ofComputations {
				continue
			}
			p.config, err = edit.apply(p.config, whole)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// computations returns those that run.
func (p *Pipeline) computations() map[string]spec.Computation {
	running := maps.Clone(p.config.Computations)
	maps.DeleteFunc(running, func(id string, _ spec.Computation) bool { return !p.runs(id) })
	return running
}

func (p *Pipeline) runs(id string) bool { return p.only == nil || slices.Contains(p.only, id) }

// running returns a config without the computations that do not run.
func (p *Pipeline) running(config *spec.Config) *spec.Config {
	root := config.Root.Clone()
	for id := range config.Computations {
		if !p.runs(id) {
			root.MapAt("spec", "computations").Delete(id)
			root.MapAt("dynamic_spec", "computations").Delete(id)
		}
	}
	return spec.FromNode(config.File, root)
}

// edit is a change to one computation or resource.
type edit struct {
	id      string
	dynamic bool
	// parameters is set if text holds parameters, each of which replaces the old one whole.
	parameters bool
	text       string
}

// apply returns a changed copy of a config, whose computations and resources are those of whole.
func (e edit) apply(config, whole *spec.Config) (*spec.Config, error) {
	sections := map[string]string{}
	for id := range whole.Resources {
		sections[id] = "resources"
	}
	for id := range whole.Computations {
		sections[id] = "computations"
	}
	if _, err := resolve("computation or resource", e.id, sections); err != nil {
		return nil, err
	}
	root, part := config.Root.Clone(), "spec"
	if e.dynamic {
		part = "dynamic_spec"
	}
	if err := e.applyTo(root.MapAt(part, sections[e.id], e.id)); err != nil {
		return nil, err
	}
	return spec.FromNode(config.File, root), nil
}

func (e edit) applyTo(entry *yson.Node) error {
	change, err := yson.Parse([]byte(e.text))
	if err == nil && change.Kind != yson.KindMap {
		err = errors.New("want a YSON map, such as {limit = 10}")
	}
	if err != nil {
		return fmt.Errorf("changing %q with %#q: %w", e.id, e.text, err)
	}
	relocate(change, entry.Pos)
	if !e.parameters {
		merge(entry, change)
		return nil
	}
	for _, pair := range change.Pairs {
		// A function's own parameters would hide the change.
		section := "processing_function_parameters"
		if entry.Get(section, pair.Key) == nil {
			section = "parameters"
		}
		entry.MapAt(section).Set(pair.Key, pair.Value)
	}
	return nil
}

func merge(dst, src *yson.Node) {
	for _, pair := range src.Pairs {
		if pair.Value.Kind == yson.KindMap {
			merge(dst.MapAt(pair.Key), pair.Value)
		} else {
			dst.Set(pair.Key, pair.Value)
		}
	}
}

// relocate makes findings about a tree point to a place in the config file.
func relocate(n *yson.Node, pos yson.Position) {
	n.Pos = pos
	for _, item := range n.Items {
		relocate(item, pos)
	}
	for i := range n.Pairs {
		n.Pairs[i].Pos = pos
		relocate(n.Pairs[i].Value, pos)
	}
}
