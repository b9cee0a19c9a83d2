package flowtest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-server/spec"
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
	if _, ok := known[name]; ok {
		return name, nil
	}
	all := slices.Sorted(maps.Keys(known))
	var matches, spellings []string
	for _, full := range all {
		_, short, _ := strings.Cut(full, "/")
		if short != "" && short == strings.TrimPrefix(name, "/") {
			matches = append(matches, full)
		}
		spellings = append(spellings, full, short)
	}
	switch len(matches) {
	case 1:
		return matches[0], nil
	case 0:
		return "", fmt.Errorf("no %s is named %q among %q%s", kind, name, all, spec.Suggest(name, spellings))
	}
	return "", fmt.Errorf("more than one %s is named %q; write one of %q", kind, name, matches)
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
