package job

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
)

// parameters are a computation's static or dynamic parameters, and what its code made of them.
type parameters struct {
	merged     *yson.Node
	workersOwn []string
	// leftOver has, for each struct that was decoded, the keys that it did not know.
	leftOver [][]yson.UnknownKey
}

func newParameters(computation *yson.Node, workersOwn []string) parameters {
	p := parameters{merged: &yson.Node{Kind: yson.KindMap}, workersOwn: workersOwn}
	if base := computation.Get("parameters"); base != nil {
		p.merged.Pos, p.merged.Pairs = base.Pos, slices.Clone(base.Pairs)
	}
	if overlay := computation.Get("processing_function_parameters"); overlay != nil {
		overlaid := map[string]bool{}
		for _, pair := range overlay.Pairs {
			overlaid[pair.Key] = true
		}
		p.merged.Pairs = slices.DeleteFunc(p.merged.Pairs, func(pair yson.Pair) bool { return overlaid[pair.Key] })
		p.merged.Pairs = append(p.merged.Pairs, overlay.Pairs...)
	}
	return p
}

func (s *setup) Parameters(dst any) error        { return s.decode(&s.static, dst, false) }
func (s *setup) DynamicParameters(dst any) error { return s.decode(&s.dynamic, dst, true) }

// decode also records its error, so that a set-up which ignores it does not run on half its parameters.
func (s *setup) decode(p *parameters, dst any, dynamic bool) error {
	s.declaring()
	s.parameterTypes = append(s.parameterTypes, reflect.TypeOf(dst))
	unknown, err := p.merged.Decode(dst)
	p.leftOver = append(p.leftOver, unknown)
	if validator, ok := dst.(interface{ Validate() error }); ok && err == nil {
		err = validator.Validate()
	}
	if err == nil {
		return nil
	}
	if dynamic {
		err = fmt.Errorf("dynamic parameters: %w", err)
	} else {
		err = fmt.Errorf("parameters: %w", err)
	}
	s.faults = append(s.faults, &finding.Fault{Path: []string{"parameters"}, Dynamic: dynamic, Err: err})
	return err
}

// unknown lists the keys that neither the worker nor any of the decoded structs knows.
func (p *parameters) unknown() (keys []yson.UnknownKey) {
	misses, known := map[string]int{}, map[string][]string{}
	for _, leftOver := range p.leftOver {
		for _, key := range leftOver {
			if name := key.Path[0]; len(key.Path) == 1 {
				misses[name], known[name] = misses[name]+1, append(known[name], key.Known...)
			} else {
				keys = append(keys, key)
			}
		}
	}
	for _, pair := range p.merged.Pairs {
		if misses[pair.Key] == len(p.leftOver) && !slices.Contains(p.workersOwn, pair.Key) {
			keys = append(keys, yson.UnknownKey{Path: []string{pair.Key}, Pos: pair.Pos, Known: known[pair.Key]})
		}
	}
	return keys
}
