package resource

import (
	"cmp"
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

// identified is the part of an argument that names an incarnation. Arguments may have other keys, as newer workers add some.
type identified struct {
	Incarnation *guid.GUID `yson:"incarnation_id"`
}

type initArgument struct {
	identified
	Spec                  *yson.Node      `yson:"spec"`
	DynamicSpec           *yson.Node      `yson:"dynamic_spec"`
	IncarnationGeneration *uint64         `yson:"incarnation_generation"`
	Generation            *uint64         `yson:"configuration_generation"`
	Revision              *yson.Node      `yson:"resource_revision"`
	Dependencies          []dependencyKey `yson:"dependencies"`
}

type dependencyKey struct {
	identified
	ID         *string `yson:"resource_id"`
	Generation *uint64 `yson:"configuration_generation"`
	Alias      *string `yson:"alias"`
}

func parseInit(id string, argument []byte) (*desired, error) {
	var a initArgument
	if err := decodeArgument(argument, &a); err != nil {
		return nil, err
	}
	if a.Revision != nil && a.Revision.Kind == yson.KindEntity {
		a.Revision = nil
	}
	err := cmp.Or(checkMap("spec", a.Spec), checkMap("dynamic_spec", a.DynamicSpec), a.check())
	if err == nil && a.Revision != nil {
		err = checkMap("resource_revision", a.Revision)
	}
	if err != nil {
		return nil, err
	}
	want := &desired{
		incarnation: *a.Incarnation, incarnationGeneration: orZero(a.IncarnationGeneration), generation: orZero(a.Generation),
		spec: a.Spec, dynamicSpec: a.DynamicSpec, revision: a.Revision,
	}
	want.dependencies, err = references(id, a.Dependencies)
	return want, err
}

func parseUnload(argument []byte) (guid.GUID, error) {
	var a identified
	err := cmp.Or(decodeArgument(argument, &a), a.check())
	return orZero(a.Incarnation), err
}

func decodeArgument[T any](argument []byte, dst *T) error {
	if len(argument) == 0 {
		return errors.New("there is none")
	}
	root, err := yson.Parse(argument)
	if err == nil {
		_, err = root.Decode(dst)
	}
	return err
}

func (a *identified) check() error {
	if a.Incarnation == nil {
		return errors.New("incarnation_id is missing")
	}
	return nil
}

func checkMap(key string, n *yson.Node) error {
	switch {
	case n == nil || n.Kind == yson.KindEntity:
		return fmt.Errorf("%s is missing", key)
	case n.Kind != yson.KindMap:
		return fmt.Errorf("%s: expected a map, found %v", key, n.Kind)
	}
	return nil
}

func references(id string, keys []dependencyKey) ([]Reference, error) {
	refs, aliases := make([]Reference, len(keys)), map[string]bool{}
	for i, key := range keys {
		alias := orZero(cmp.Or(key.Alias, key.ID))
		switch {
		case key.ID == nil:
			return nil, fmt.Errorf("dependencies/%d: resource_id is missing", i)
		case key.Incarnation == nil:
			return nil, fmt.Errorf("dependencies/%d: %w", i, key.check())
		case *key.ID == id:
			return nil, errors.New("the resource depends on itself")
		case aliases[alias]:
			return nil, fmt.Errorf("two dependencies have the alias %q", alias)
		}
		refs[i] = Reference{ID: *key.ID, Incarnation: *key.Incarnation, Generation: orZero(key.Generation), Alias: alias}
		aliases[alias] = true
	}
	return refs, nil
}

// orZero reads a key that may be absent or #.
func orZero[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}
