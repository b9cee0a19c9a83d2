package resource

import (
	"errors"
	"fmt"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/guid"
)

// desired is the argument of an init: the whole state that the worker wants a resource to be in.
type desired struct {
	incarnation           guid.GUID
	incarnationGeneration uint64
	generation            uint64
	spec, dynamicSpec     *yson.Node
	revision              *yson.Node // nil if there is none
	dependencies          []Reference
}

func parseInit(id string, argument []byte) (*desired, error) {
	f, err := parseArgument(argument)
	if err != nil {
		return nil, err
	}
	want := &desired{
		spec:                  f.required("spec", yson.KindMap),
		dynamicSpec:           f.required("dynamic_spec", yson.KindMap),
		incarnation:           f.incarnation(),
		incarnationGeneration: f.generation("incarnation_generation"),
		generation:            f.generation("configuration_generation"),
		revision:              f.optional("resource_revision", yson.KindMap),
	}
	if list := f.optional("dependencies", yson.KindList); list != nil && f.err == nil {
		want.dependencies, f.err = parseDependencies(id, list.Items)
	}
	return want, f.err
}

func parseUnload(argument []byte) (guid.GUID, error) {
	f, err := parseArgument(argument)
	if err != nil {
		return guid.GUID{}, err
	}
	incarnation := f.incarnation()
	return incarnation, f.err
}

func parseArgument(argument []byte) (*fields, error) {
	if len(argument) == 0 {
		return nil, errors.New("there is none")
	}
	root, err := yson.Parse(argument)
	if err != nil {
		return nil, err
	}
	return newFields(root), nil
}

func parseDependencies(id string, items []*yson.Node) ([]Reference, error) {
	refs := make([]Reference, len(items))
	aliases := make(map[string]bool, len(items))
	for i, item := range items {
		f := newFields(item)
		ref := Reference{
			ID:          f.required("resource_id", yson.KindString).Text,
			Incarnation: f.incarnation(),
			Generation:  f.generation("configuration_generation"),
		}
		ref.Alias = ref.ID
		if alias := f.optional("alias", yson.KindString); alias != nil {
			ref.Alias = alias.Text
		}
		switch {
		case f.err != nil:
			return nil, fmt.Errorf("dependencies[%d]: %w", i, f.err)
		case ref.ID == id:
			return nil, errors.New("the resource depends on itself")
		case aliases[ref.Alias]:
			return nil, fmt.Errorf("two dependencies have the alias %q", ref.Alias)
		}
		refs[i], aliases[ref.Alias] = ref, true
	}
	return refs, nil
}

// fields reads a map's keys and keeps the first fault. Other keys are ignored, as newer workers add some.
type fields struct {
	node *yson.Node
	err  error
}

func newFields(node *yson.Node) *fields {
	f := &fields{node: node}
	if node.Kind != yson.KindMap {
		f.fail("want a map, got %v", node.Kind)
	}
	return f
}

func (f *fields) fail(format string, args ...any) {
	if f.err == nil {
		f.err = fmt.Errorf(format, args...)
	}
}

func (f *fields) optional(key string, kind yson.Kind) *yson.Node {
	n := f.node.Get(key)
	if n == nil || n.Kind == yson.KindEntity {
		return nil
	}
	if n.Kind != kind {
		f.fail("%s: want %v, got %v", key, kind, n.Kind)
		return nil
	}
	return n
}

// required returns an empty node after a fault.
func (f *fields) required(key string, kind yson.Kind) *yson.Node {
	if n := f.optional(key, kind); n != nil {
		return n
	}
	f.fail("%s is missing", key)
	return &yson.Node{}
}

func (f *fields) incarnation() guid.GUID {
	id, err := guid.Parse(f.required("incarnation_id", yson.KindString).Text)
	if err != nil {
		f.fail("incarnation_id: %w", err)
	}
	return id
}

func (f *fields) generation(key string) uint64 {
	if n := f.node.Get(key); n != nil && n.Kind == yson.KindInt && n.Int >= 0 {
		return uint64(n.Int)
	}
	if n := f.optional(key, yson.KindUint); n != nil {
		return n.Uint
	}
	return 0
}
