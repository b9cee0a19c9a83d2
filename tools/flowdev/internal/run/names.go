package run

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/flow-server/worker"
)

// role is the part that a named thing plays in the pipeline.
type role uint8

const (
	sourceRole role = 1 << iota
	streamRole
	externalRole // a table that is managed or joined
	internalRole
	sortedSinkRole

	tableRoles = externalRole | internalRole | sortedSinkRole
)

// target is something in the pipeline that a file can be given for.
type target struct {
	role        role
	computation string // empty for a stream
	local       string // as the spec spells it: external state has a leading slash
	path        string // of an external table; those who name the same path share the table
	key         *table.Schema
	copiedTo    string // the only output of a source's computation
}

func (t *target) shortName() string { return strings.TrimPrefix(t.local, "/") }

// String returns the full name, which is also the worker's.
func (t *target) String() string {
	if t.computation == "" {
		return t.local
	}
	return t.computation + "/" + t.shortName()
}

func (t *target) sharesTable(other *target) bool {
	return t == other || t.path != "" && t.path == other.path
}

type targets []*target

func targetsOf(config *spec.Config) targets {
	var all targets
	streams := map[string]bool{}
	for id, c := range config.Computations {
		for name := range c.Sources {
			all = append(all, &target{role: sourceRole, computation: id, local: name, copiedTo: only(c.Outputs)})
		}
		for _, name := range c.InternalStates {
			all = append(all, &target{role: internalRole, computation: id, local: name})
		}
		for name, t := range c.Tables {
			all = append(all, &target{role: externalRole, computation: id, local: name, path: t.Path, key: t.Key})
		}
		for _, name := range c.TableSinks {
			all = append(all, &target{role: sortedSinkRole, computation: id, local: name})
		}
		for _, name := range c.Outputs {
			streams[name] = true
		}
	}
	for name := range streams {
		all = append(all, &target{role: streamRole, local: name})
	}
	slices.SortFunc(all, func(a, b *target) int {
		return cmp.Or(cmp.Compare(a.String(), b.String()), cmp.Compare(a.role, b.role))
	})
	return all
}

func only(names []string) string {
	if len(names) != 1 {
		return ""
	}
	return names[0]
}

func (ts targets) where(keep func(*target) bool) targets {
	return slices.DeleteFunc(slices.Clone(ts), func(t *target) bool { return !keep(t) })
}

func (ts targets) playing(roles role) targets {
	return ts.where(func(t *target) bool { return t.role&roles != 0 })
}

// named returns the targets that a name stands for. The path of a table is one too, and no name fits all.
func (ts targets) named(name string) targets {
	matches, _ := worker.Resolve("", name, ts.names())
	return ts.where(func(t *target) bool {
		return name == "" || len(matches) == 0 && name == t.path || slices.Contains(matches, t.String())
	})
}

// areOne reports whether there are targets and they all stand for the same thing.
func (ts targets) areOne() bool {
	return len(ts) > 0 && !slices.ContainsFunc(ts, func(t *target) bool { return !t.sharesTable(ts[0]) })
}

// find returns the target that a user's name stands for. The noun says what they all are.
func (ts targets) find(noun, name string) (*target, error) {
	switch found := ts.named(name); {
	case found.areOne():
		return found[0], nil
	case len(ts) == 0:
		return nil, fmt.Errorf("the pipeline has no %s", noun)
	case name == "":
		return nil, fmt.Errorf("say which %s it is for, as NAME=FILE: %v", noun, ts)
	}
	_, err := worker.Resolve(noun, name, ts.names())
	return nil, err
}

func (ts targets) String() string { return strings.Join(ts.names(), ", ") }

func (ts targets) names() []string {
	names := make([]string, len(ts))
	for i, t := range ts {
		names[i] = t.String()
	}
	return names
}

// Names returns what --input, --table and --schema accept before the equals sign.
func Names(config *spec.Config) (sources, tables, schemas []string) {
	all := targetsOf(config)
	return all.playing(sourceRole).names(), all.playing(tableRoles).names(), all.playing(^internalRole).names()
}

// splitBinding splits NAME=FILE. An argument that is itself the path of a file has no name.
func splitBinding(arg string) (name, path string) {
	name, path, found := strings.Cut(arg, "=")
	if _, err := os.Stat(arg); !found || err == nil {
		return "", arg
	}
	// A shell does not expand the tilde in NAME=~/file when it is an argument.
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, "~/") {
		path = home + path[1:]
	}
	return name, path
}
