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
	// declared is the name in the code of a source that a derived reader copies to the stream of that name.
	declared string
}

func (t *target) shortName() string { return strings.TrimPrefix(t.local, "/") }

// String returns the name that the user knows.
func (t *target) String() string { return cmp.Or(t.declared, t.fullName()) }

// fullName returns the worker's name for the target.
func (t *target) fullName() string {
	if t.computation == "" {
		return t.local
	}
	return t.computation + "/" + t.shortName()
}

func (t *target) sharesTable(other *target) bool {
	return t == other || t.path != "" && t.path == other.path
}

type targets []*target

func targetsOf(report spec.Report) targets {
	var all targets
	streams := map[string]bool{}
	for id, c := range report.Config.Computations {
		for name := range c.Sources {
			all = append(all, &target{role: sourceRole, computation: id, local: name, declared: report.Readers[id]})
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
	// A derived spec has the schema of every stream, so a file is of no use to one.
	if !report.Derived {
		for name := range streams {
			all = append(all, &target{role: streamRole, local: name})
		}
	}
	slices.SortFunc(all, func(a, b *target) int {
		return cmp.Or(cmp.Compare(a.fullName(), b.fullName()), cmp.Compare(a.role, b.role))
	})
	return all
}

func (ts targets) where(keep func(*target) bool) targets {
	return slices.DeleteFunc(slices.Clone(ts), func(t *target) bool { return !keep(t) })
}

func (ts targets) playing(roles role) targets {
	return ts.where(func(t *target) bool { return t.role&roles != 0 })
}

// named returns the targets that a name stands for. The path of a table is one too, and no name fits all.
func (ts targets) named(name string) targets {
	if declared := ts.where(func(t *target) bool { return t.declared == name }); name != "" && len(declared) > 0 {
		return declared
	}
	matches, _ := worker.Resolve("", name, ts.spelled((*target).fullName))
	return ts.where(func(t *target) bool {
		return name == "" || len(matches) == 0 && name == t.path || slices.Contains(matches, t.fullName())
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
	case len(found) > 1:
		return nil, fmt.Errorf("more than one %s is named %q; write one of %q", noun, name, found.names())
	}
	_, err := worker.Resolve(noun, name, ts.names())
	return nil, err
}

func (ts targets) String() string { return strings.Join(ts.names(), ", ") }

func (ts targets) names() []string { return ts.spelled((*target).String) }

func (ts targets) spelled(spell func(*target) string) []string {
	names := make([]string, len(ts))
	for i, t := range ts {
		names[i] = spell(t)
	}
	return names
}

// Names returns what --input, --table and --schema accept before the equals sign.
func Names(report spec.Report) (sources, tables, schemas []string) {
	all := targetsOf(report)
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
