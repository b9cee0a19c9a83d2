package flowtest

import (
	"maps"
	"slices"

	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-server/worker"
)

// find is how a call on a pipeline begins: it reports an earlier failure, then resolves a name.
func find[V any](p *Pipeline, kind, name string, known map[string]V) (string, V) {
	p.t.Helper()
	p.reportFailure()
	full, err := resolve(kind, name, known)
	must(p.t, err)
	return full, known[full]
}

// resolve returns the known name that equals name, or the only one that is name after a computation's id.
func resolve[V any](kind, name string, known map[string]V) (string, error) {
	matches, err := worker.Resolve(kind, name, slices.Collect(maps.Keys(known)))
	if err != nil {
		return "", err
	}
	return matches[0], nil
}

// qualify gathers the names of one sort of the computations' parts as "computation/name".
func qualify(computations map[string]spec.Computation, parts func(spec.Computation) []string) map[string]bool {
	all := map[string]bool{}
	for id, computation := range computations {
		for _, name := range parts(computation) {
			all[id+"/"+name] = true
		}
	}
	return all
}
